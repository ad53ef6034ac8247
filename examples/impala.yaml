# IMPALA balances CartPole with workers that never wait for each other.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: impala}
spec:
  environment: {id: CartPole-v1}
  filters: {reward: [{rescale: {factor: 0.1}}]}
  agent: {impala: {learningRate: 2e-3, schedules: {learningRate: {to: 0}}}}
  rollouts: {mode: Async}
  workers: {replicas: 2, envsPerWorker: 4}
  stop: {steps: 500000}
