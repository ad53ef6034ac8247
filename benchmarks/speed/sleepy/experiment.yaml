apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: sleepy}
spec:
  environment: {entryPoint: "sleepy:Sleepy", maxEpisodeSteps: 100}
  agent: {ppo: {}}
  rollouts: {mode: Pipelined}
  workers: {envsPerWorker: 1}
  evaluation: {episodes: 1, every: {steps: 1000000000}}
  summaries: {every: {updates: 1}}
  stop: {steps: 100000}
