# A hook from plateau.py, beside this file, ends the run long before its step limit.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: early-stop}
spec:
  environment: {id: CartPole-v1, maxEpisodeSteps: 100}
  agent: {ppo: {}}
  hooks:
    - {entryPoint: "plateau:StopOnPlateau", kwargs: {patience: 3}, every: {steps: 5000}}
  stop: {steps: 10000000}
