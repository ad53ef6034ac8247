apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: sokoban}
spec:
  environment:
    entryPoint: sokoban:Sokoban
    maxEpisodeSteps: 60
    actionMask: {method: action_masks}
    infoKeys: [solved]
  agent: {mcts: {passes: 50, temperature: 0.25, discount: 0.97, deterministic: {deadEndValue: -2}}}
  network: {convolutions: [], hidden: [128, 128], activation: relu}
  rollouts: {mode: Pipelined}
  workers: {replicas: 2, envsPerWorker: 16}
  evaluation: {episodes: 20}
  stop: {steps: 50000}
