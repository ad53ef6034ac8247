# When to order stock, and how much. The environment and a filter are in inventory.py, beside this file.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: inventory}
spec:
  environment:
    entryPoint: inventory:Inventory
    kwargs: {lead_days: 2}
    maxEpisodeSteps: 91
    actionMask: {method: action_masks}
    infoKeys: [fill_rate]
  filters:
    observation:
      - custom: {entryPoint: "inventory:AddPosition"}
      - normalize: {}
    reward: [{normalize: {}}]
  agent: {ppo: {discount: 0.95, minibatchSize: 256, learningRate: 1e-3, schedules: {learningRate: {to: 0}}}}
  workers: {replicas: 2}
  stop: {steps: 300000}
