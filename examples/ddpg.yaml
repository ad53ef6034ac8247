# DDPG is TD3 with one critic, no delay and no noise on the target.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: ddpg}
spec:
  environment: {id: Pendulum-v1}
  agent:
    td3:
      critics: 1
      policyDelay: 1
      targetNoise: 0
      exploration: {ornsteinUhlenbeck: {}}
      discount: 0.98
      warmupSteps: 5000
  network: {hidden: [128, 128]}
  workers: {envsPerWorker: 4}
  stop: {steps: 20000}
