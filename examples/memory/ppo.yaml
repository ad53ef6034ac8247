# A task that needs memory: without network.recurrent the return stays near 0, and with it it reaches 1.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: recall-ppo}
spec:
  environment: {entryPoint: "recall:Recall"}
  agent: {ppo: {stepsPerUpdate: 512, minibatchSize: 128, epochs: 4, learningRate: 3e-3}}
  network: {hidden: [32], recurrent: {lstm: {size: 32}}}
  workers: {replicas: 2}
  stop: {steps: 30000}
