# TD3 swings up a pendulum, with the settings of rl-baselines3-zoo. A good policy scores about -150.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: td3}
spec:
  environment: {id: Pendulum-v1}
  agent: {td3: {discount: 0.98, warmupSteps: 10000}}
  workers: {replicas: 2, envsPerWorker: 2}
  evaluation: {episodes: 50}
  stop: {steps: 20000}
