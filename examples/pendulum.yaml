# PPO swings up a pendulum, with continuous actions. Random actions score about -1200, a good policy about -150.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: pendulum}
spec:
  environment: {id: Pendulum-v1}
  agent:
    ppo: {stepsPerUpdate: 4096, learningRate: 1e-3, discount: 0.9, schedules: {learningRate: {to: 0}}}
  rollouts: {mode: Pipelined}
  evaluation: {episodes: 50}
  stop: {steps: 200000}
