# Tree search in a copy of the simulator, guided by a value and a prior that it learns as it plays.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: mcts}
spec:
  environment: {id: CartPole-v1}
  agent: {mcts: {passes: 20, deterministic: {avoidLoops: false}}}
  workers: {replicas: 2}
  evaluation: {every: {steps: 5000}, episodes: 8}
  stop: {steps: 49920, evaluationReturn: 500}
