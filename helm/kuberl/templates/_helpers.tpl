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

{{- /* What kuberl_operator.settings reads. */}}
{{- define "kuberl.settings" -}}
{{- $image := required "Set trainer.image to an image built with --target trainer" .Values.trainer.image }}
{{- $settings := dict "image" $image "allowedShares" .Values.nfs.allowedShares }}
{{- with .Values.defaults.dataStore }}{{ $_ := set $settings "dataStore" . }}{{ end }}
{{- toJson $settings }}
{{- end }}
