# A hook from wandb_hook.py, beside this file, logs the run to Weights & Biases.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: cartpole-wandb}
spec:
  environment: {id: CartPole-v1}
  agent: {ppo: {}}
  evaluation: {every: {steps: 10000}}
  code: {requirements: [wandb]}
  hooks:
    - {entryPoint: "wandb_hook:WeightsAndBiases", kwargs: {project: cartpole}, every: {steps: 2000}}
  stop: {steps: 50000}
