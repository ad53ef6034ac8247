# PPO lands on the moon, with the settings of rl-baselines3-zoo. It needs the box2d extra: pip install '.[box2d]'
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: lunar-lander}
spec:
  environment: {id: LunarLander-v3}
  agent: {ppo: {stepsPerUpdate: 16384, epochs: 4, discount: 0.999, gaeLambda: 0.98, entropyCoefficient: 0.01}}
  workers: {replicas: 2, envsPerWorker: 8}
  stop: {steps: 1000000}
