# PPO teaches MuJoCo's Hopper to hop, with CleanRL's settings. It needs the mujoco extra: pip install '.[mujoco]'
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: hopper}
spec:
  environment: {id: Hopper-v5}
  filters:
    observation: [{normalize: {}}]
    reward: [{normalize: {}}]
  agent: {ppo: {schedules: {learningRate: {to: 0}}}}
  workers: {replicas: 2, envsPerWorker: 2}
  stop: {steps: 1000000}
