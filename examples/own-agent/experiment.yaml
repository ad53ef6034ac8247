# An agent of your own, from a2c.py beside this file.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: own-agent}
spec:
  environment: {id: CartPole-v1}
  agent: {custom: {entryPoint: "a2c:A2c", kwargs: {learning_rate: 2e-3}}}
  filters: {reward: [{rescale: {factor: 0.1}}]}
  workers: {replicas: 2, envsPerWorker: 4}
  evaluation: {every: {steps: 10000}}
  stop: {steps: 300000, evaluationReturn: 475}
