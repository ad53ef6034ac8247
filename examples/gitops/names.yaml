# Kustomize adds a hash of the code to the ConfigMap's name. These fields hold that name, and get the hash too.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: RLExperiment, path: spec/code/configMap}
      - {kind: RLExperiment, path: metadata/name}
      - {kind: RLSweep, path: spec/template/code/configMap}
      - {kind: RLSweep, path: metadata/name}
