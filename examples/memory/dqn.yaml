# A task that needs memory: without network.recurrent the return stays near 0, and with it it reaches 1.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: recall-dqn}
spec:
  environment: {entryPoint: "recall:Recall"}
  agent: {dqn: {batchSize: 16, learningRate: 2e-3, replayRatio: 0.125, replay: {capacity: 20000}}}
  network: {hidden: [32], recurrent: {lstm: {size: 32}}}
  workers: {replicas: 2}
  stop: {steps: 20000}
