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
rules:
  - apiGroups: [kuberl.dev]
    resources: [rlexperiments, rlsweeps]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [kuberl.dev]
    resources: [rlexperiments/scale]
    verbs: [get, update, patch]
{{- end }}
