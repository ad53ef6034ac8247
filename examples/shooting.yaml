# Tries random rollouts from each first action. With `model: {learned: {}}` it needs no simulator.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: shooting}
spec:
  environment: {id: CartPole-v1}
  agent: {shooting: {rollouts: 20, depth: 10}}
  evaluation: {every: {steps: 5000}, episodes: 8}
  stop: {steps: 49920, evaluationReturn: 500}
