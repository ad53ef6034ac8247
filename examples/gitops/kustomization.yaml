# `kubectl apply -k examples/gitops` sends the experiment with its code. Each edit of the code makes a new experiment.
resources: [experiment.yaml]
configMapGenerator:
  - {name: walk, files: [walk.py]}
configurations: [names.yaml]
