# PPO plays Pong, with the settings of rl-baselines3-zoo. It needs the atari extra: pip install '.[atari]'
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: pong}
spec:
  environment: {id: ALE/Pong-v5, atari: {}}
  agent:
    ppo:
      stepsPerUpdate: 1024
      minibatchSize: 256
      epochs: 4
      learningRate: 2.5e-4
      clipRange: 0.1
      entropyCoefficient: 0.01
      schedules: {learningRate: {to: 0}, clipRange: {to: 0}}
  rollouts: {mode: Pipelined, compression: lz4}
  workers: {replicas: 2, envsPerWorker: 4}
  evaluation: {every: {steps: 500000}}
  stop: {steps: 10000000}
