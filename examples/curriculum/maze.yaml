# PPO never finds the maze's exit from its entrance, 30 steps away. So it starts near the exit, and moves back in stages.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata:
  name: maze
spec:
  environment:
    entryPoint: "maze:Maze"
    maxEpisodeSteps: 45
    resetOptions: {distance: 30}
  curriculum:
    - {resetOptions: {distance: 3}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 6}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 9}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 12}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 15}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 18}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 21}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 24}, until: {meanReturn: 0.9}}
    - {resetOptions: {distance: 27}, until: {meanReturn: 0.9}}
  agent:
    ppo: {stepsPerUpdate: 1024, entropyCoefficient: 0.06}
  stop: {steps: 150000, evaluationReturn: 1}
