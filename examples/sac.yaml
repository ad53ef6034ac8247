# SAC swings up a pendulum, with the settings of rl-baselines3-zoo. A good policy scores about -150.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: sac}
spec:
  environment: {id: Pendulum-v1}
  agent: {sac: {learningRate: 1e-3}}
  workers: {replicas: 2, envsPerWorker: 2}
  evaluation: {episodes: 50}
  stop: {steps: 20000}
