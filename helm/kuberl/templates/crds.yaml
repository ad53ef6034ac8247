{{- /* A template, because Helm never upgrades a crds/ folder. Kept, because deleting it deletes every experiment. */}}
{{- if .Values.crds.install }}
{{- range list "rlexperiments" "rlstoresessions" "rlsweeps" }}
{{- $crd := $.Files.Get (printf "files/%s.yaml" .) | fromYaml }}
{{- $kept := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ merge $crd $kept | toYaml }}
{{- end }}
{{- end }}
