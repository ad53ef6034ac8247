operator:
  # Required. The whole reference of an image built with `--target operator`.
  image: ""
  # Secrets in the release's namespace with which to pull it, such as [{name: registry}].
  imagePullSecrets: []
  # One works, and the others stand by.
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  # More variables for the operator's container, as in a pod, such as [{name: TZ, value: Europe/Paris}].
  env: []
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # Who may read the operator's Lease, from which `kuberl list` and `kuberl watch` learn that no operator runs.
  leaseReaderGroups: [system:authenticated]

trainer:
  # Required. The whole reference of an image built with `--target trainer`. It serves experiments that
  # name no image of their own; a change reaches only those that are made afterwards.
  image: ""

# The namespaces to serve, each through a Role; they must exist. Empty means all, through a ClusterRole.
watchNamespaces: []

defaults:
  # The store of experiments that name none, spelt as spec.dataStore; empty means a new claim for each.
  # Its Secrets are looked for in each experiment's namespace. A change reaches only new experiments.
  dataStore: {}
  # For each resource of which an experiment sets neither a request nor a limit. A change reaches only new pods.
  requests:
    trainer: {cpu: 500m, memory: 1Gi}
    worker: {cpu: 250m, memory: 256Mi}
  # For each resource of which an experiment sets no limit, such as {memory: 4Gi}. A change reaches only new pods.
  limits:
    trainer: {}
    worker: {}
  # For every pod, below the experiment's own template, such as {spec: {nodeSelector: {pool: training}}}.
  # It cannot have containers. A change reaches only new pods.
  podTemplate: {}
  # For new experiments and sweeps that set none, unless a GitOps tool manages them.
  # Their results stay, unless the volume has `retention: Delete`.
  ttlSecondsAfterFinished: null
  # Set to true on OpenShift, which chooses each pod's user and groups itself. Otherwise pods run as 10001.
  platformAssignsUser: false

# The most that one experiment or sweep may ask for. The API server refuses more. It needs Kubernetes 1.30.
caps:
  workers: null
  learners: null
  sweepParallelism: null

networkPolicy:
  # Whether each experiment gets a policy that admits only its own workers to the trainer's gRPC port.
  # It allows every other port of the trainer, so turn it off where your own policies deny by default.
  # With several learners, it allows only the metrics port, and the traffic among the run's learners.
  enabled: true

# Whether an experiment may set trainer.replicas above 1. Learners neither authenticate each other nor encrypt their
# traffic, so only the NetworkPolicy keeps other pods out. Set this only if your network plugin enforces policies.
allowSeveralLearners: false

monitoring:
  # prometheus.io/scrape and prometheus.io/port, on the operator's pods and on trainers that start from now on.
  scrapeAnnotations: true
  # These two need the Prometheus operator's CRDs.
  podMonitor:
    enabled: false
    interval: 15s
    # Whether to scrape the workers too. Each one is a target with 7 series.
    workers: false
  prometheusRule:
    enabled: false
  # For both, so that your Prometheus selects them, such as {release: kube-prometheus-stack}.
  labels: {}
  # A ConfigMap for each dashboard, which Grafana's sidecar finds by these labels.
  dashboards:
    enabled: true
    labels: {grafana_dashboard: "1"}
    # Such as {grafana_folder: KubeRL}.
    annotations: {}
    # Where the sidecar looks, if not in the release's namespace.
    namespace: ""

nfs:
  # The only shares that experiments may name, such as [{server: nas.example.com, path: /exports/runs}].
  # With any, the operator gets the right to make and delete PersistentVolumes.
  allowedShares: []

crds:
  # The CRDs, and the ClusterRoles for users: kuberl-researcher, and additions to view, edit and admin.
  # Set to false if they are managed apart from this release. An uninstall never removes the CRDs.
  install: true
