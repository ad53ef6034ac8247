{{- $name := include "kuberl.operatorName" . }}
{{- if and .Values.watchNamespaces .Values.nfs.allowedShares }}
{{- fail "nfs.allowedShares needs a ClusterRole, and watchNamespaces grants none. Make the claims yourself, and name them in volume.claimName" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kuberl.labels" . | nindent 4 }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "kuberl.roleMetadata" (list $ $name $namespace) }}
rules:
  # It deletes these only for ttlSecondsAfterFinished, and a store session once its pod has ended.
  - apiGroups: [kuberl.dev]
    resources: [rlexperiments, rlsweeps, rlstoresessions]
    verbs: [get, list, watch, delete]
  # A sweep makes experiments, and suspends them.
  - apiGroups: [kuberl.dev]
    resources: [rlexperiments]
    verbs: [create, patch]
  # Some clusters ask for `finalizers` before an owner reference may block a deletion. The operator adds none.
  - apiGroups: [kuberl.dev]
    resources:
      - rlexperiments/status
      - rlexperiments/finalizers
      - rlsweeps/status
      - rlsweeps/finalizers
      - rlstoresessions/status
      - rlstoresessions/finalizers
    verbs: [update]
  # The only claims that it deletes are those of a sweep's beaten trials, and those on which nothing was stored.
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create]
  # It fits the default requests and limits to these.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
  # It makes each experiment's credential, and can read no Secret, not even those.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # A sweep keeps a copy of its code, and a trainer gets a very long manifest as a file.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create]
  # After a crash in native code, only the log has the whole Python stack.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Only an event says why a volume cannot be mounted.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, list]
  {{- if empty $namespace }}
  # A node's Lease shows sooner than its status that the node of a silent trainer is lost.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
  {{- end }}
  {{- if $.Values.networkPolicy.enabled }}
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create]
  {{- if $.Values.allowSeveralLearners }}
  # It closes the trainer's other ports when an edit gives a run more learners.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [patch]
  {{- end }}
  {{- end }}
  {{- if $.Values.nfs.allowedShares }}
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, create, delete]
  {{- end }}
---
{{ include "kuberl.binding" (list $ $name $namespace $kind) }}
{{- end }}
{{- $election := printf "%s-election" $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "kuberl.roleMetadata" (list . $election .Release.Namespace) }}
rules:
  # A right to create cannot be limited to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
---
{{ include "kuberl.binding" (list . $election .Release.Namespace "Role") }}
{{- with .Values.operator.leaseReaderGroups }}
{{- $readers := printf "%s-lease-reader" $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "kuberl.roleMetadata" (list $ $readers $.Release.Namespace) }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "kuberl.roleMetadata" (list $ $readers $.Release.Namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $readers }}}
subjects:
  {{- range . }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
{{- end }}
