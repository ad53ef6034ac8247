{{- /* Whoever may view or edit a namespace's Jobs may do the same with its experiments. The status is the operator's.
The roles outlive the release, as the experiments do. */}}
{{- if .Values.crds.install }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kuberl-view
  annotations: {helm.sh/resource-policy: keep}
  labels:
    {{- include "kuberl.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kuberl.dev]
    resources: [rlexperiments, rlexperiments/status, rlexperiments/scale, rlsweeps, rlsweeps/status]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kuberl-edit
  annotations: {helm.sh/resource-policy: keep}
  labels:
    {{- include "kuberl.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules: {{- include "kuberl.editRules" . | nindent 2 }}
---
{{- /* All that the manual tells a researcher to do. It has no shell in a pod, no Jobs, and no reading of Secrets. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kuberl-researcher
  annotations: {helm.sh/resource-policy: keep}
  labels: {{- include "kuberl.labels" . | nindent 4 }}
rules: {{- include "kuberl.editRules" . | nindent 2 }}
  # These hold the code and the results.
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims]
    verbs: [get, list, watch, create, update, patch, delete]
  # These tell why a run does not start, and what it has logged.
  - apiGroups: [""]
    resources: [pods, pods/log, events, limitranges, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues]
    verbs: [get, list, watch]
  # Results are read, and large data is uploaded, through a port on a pod's loopback address.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  # The keys of a data store or of a tracker can be given, but not read back.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
{{- end }}
