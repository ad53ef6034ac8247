# PPO balances CartPole, with the settings of rl-baselines3-zoo. The best possible return is 500.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: cartpole}
spec:
  environment: {id: CartPole-v1}
  agent:
    ppo:
      stepsPerUpdate: 256
      minibatchSize: 256
      epochs: 20
      learningRate: 1e-3
      discount: 0.98
      gaeLambda: 0.8
      schedules: {learningRate: {to: 0}, clipRange: {to: 0}}
  workers: {replicas: 2, envsPerWorker: 4}
  stop: {steps: 100000}
