# An agent learns to walk to the right. kustomization.yaml puts its code into the ConfigMap.
apiVersion: kuberl.dev/v1alpha1
kind: RLExperiment
metadata: {name: walk}
spec:
  environment: {entryPoint: "walk:Walk", maxEpisodeSteps: 50}
  code: {configMap: walk}
  agent: {ppo: {}}
  stop: {steps: 10000}
