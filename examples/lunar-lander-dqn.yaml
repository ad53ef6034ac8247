# DQN lands on the moon, with the settings of rl-baselines3-zoo. It needs the box2d extra: pip install '.[box2d]'
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: lunar-lander-dqn}
spec:
  environment: {id: LunarLander-v3}
  agent:
    dqn:
      learningRate: 6.3e-4
      batchSize: 128
      warmupSteps: 0
      stepsPerUpdate: 16
      replayRatio: 1
      targetUpdate: {every: {steps: 250}}
      exploration: {epsilonGreedy: {end: 0.1, overSteps: 12000}}
      replay: {capacity: 50000}
  workers: {envsPerWorker: 1}
  stop: {steps: 100000}
