operator:
  # Required. The whole reference of an image built with `--target operator`.
  image: ""
  # Secrets in the release's namespace with which to pull it, such as [{name: registry}].
  imagePullSecrets: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

trainer:
  # Required. The whole reference of an image built with `--target trainer`. It serves experiments that
  # name no image of their own; a change reaches only those that are made afterwards.
  image: ""

defaults:
  # The store of experiments that name none, spelt as spec.dataStore; empty means a new claim for each.
  # Its Secrets are looked for in each experiment's namespace. A change reaches only new experiments.
  dataStore: {}

nfs:
  # The only shares that experiments may name, such as [{server: nas.example.com, path: /exports/runs}].
  # With any, the operator gets the right to make and delete PersistentVolumes.
  allowedShares: []

crds:
  # Set to false if the CRD is managed apart from this release. An uninstall never removes it.
  install: true
