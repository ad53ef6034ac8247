{{- $name := include "kuberl.operatorName" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kuberl.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "kuberl.labels" . | nindent 4 }}
rules:
  - apiGroups: [kuberl.dev]
    resources: [rlexperiments]
    verbs: [list, watch]
  # Some clusters ask for `finalizers` before an owner reference may block a deletion. The operator adds none.
  - apiGroups: [kuberl.dev]
    resources: [rlexperiments/status, rlexperiments/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  # Claims hold results, so the operator cannot delete them.
  - apiGroups: [""]
    resources: [services, persistentvolumeclaims]
    verbs: [get, list, watch, create]
  # It makes each experiment's credential, and can read no Secret, not even those.
  - apiGroups: [""]
    resources: [secrets, events]
    verbs: [create]
  {{- if .Values.nfs.allowedShares }}
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, create, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "kuberl.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
