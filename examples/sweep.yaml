# Two learning rates, each with three seeds.
apiVersion: kuberl.dev/v1alpha1
kind: RLSweep
metadata: {name: rates}
spec:
  template: {environment: {id: CartPole-v1}, agent: {ppo: {}}, stop: {steps: 50000}}
  parameters:
    - {path: agent.ppo.learningRate, values: [1e-5, 1e-3]}
  search: {grid: {}}
  seeds: [0, 1, 2]
  parallelism: 2
