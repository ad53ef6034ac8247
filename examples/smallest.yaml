apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: smallest}
spec:
  environment: {id: CartPole-v1}
  agent: {ppo: {}}
  stop: {steps: 100000}
