# Logs to the MLflow server that MLFLOW_TRACKING_URI names.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: cartpole-tracked}
spec:
  environment: {id: CartPole-v1}
  agent: {ppo: {}}
  evaluation: {every: {steps: 10000}}
  tracking: {mlflow: {experiment: cartpole}}
  stop: {steps: 50000}
