{{- define "kuberl.operatorName" -}}
{{ .Release.Name }}-operator
{{- end }}

{{- define "kuberl.selector" -}}
app.kubernetes.io/name: kuberl-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kuberl.labels" -}}
{{ include "kuberl.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
