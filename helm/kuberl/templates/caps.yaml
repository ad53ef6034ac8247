{{- /* Each check is a cap's name, the resource, and the field's path below `spec`. */}}
{{- $checks := list
  (list "workers" "rlexperiments" "workers.replicas")
  (list "workers" "rlexperiments" "workers.autoscale.max")
  (list "workers" "rlexperiments/scale" "replicas")
  (list "workers" "rlsweeps" "template.workers.replicas")
  (list "workers" "rlsweeps" "template.workers.autoscale.max")
  (list "learners" "rlexperiments" "trainer.replicas")
  (list "learners" "rlsweeps" "template.trainer.replicas")
  (list "sweepParallelism" "rlsweeps" "parallelism") }}
{{- $caps := .Values.caps | default dict }}
{{- range $resource := list "rlexperiments" "rlexperiments/scale" "rlsweeps" }}
{{- $own := list }}
{{- range $checks }}
{{- if and (eq (index . 1) $resource) (index $caps (first .)) }}{{ $own = append $own . }}{{ end }}
{{- end }}
{{- if $own }}
{{- if semverCompare "<1.30.0-0" $.Capabilities.KubeVersion.Version }}
{{- fail "caps need Kubernetes 1.30 or newer, which has ValidatingAdmissionPolicy. Use a ResourceQuota instead" }}
{{- end }}
{{- $name := printf "%s-%s-caps-%s" $.Release.Namespace $.Release.Name (base $resource) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "kuberl.roleMetadata" (list $ $name "") }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [kuberl.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [{{ $resource }}]}
  validations:
    {{- range $own }}
    {{- $cap := index $caps (first .) | int }}
    {{- $field := printf "?spec.?%s.orValue(0)" (last . | replace "." ".?") }}
    # What was above the cap before it was set can still be edited, as long as the number does not grow.
    - expression: object.{{ $field }} <= {{ $cap }} || oldObject != null && object.{{ $field }} <= oldObject.{{ $field }}
      reason: Forbidden
      message: >-
        spec.{{ last . }} may be at most {{ $cap }} on this cluster.
        Lower it, or ask an administrator to raise caps.{{ first . }} in KubeRL's chart
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "kuberl.roleMetadata" (list $ $name "") }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  {{- with $.Values.watchNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
  {{- end }}
{{- end }}
{{- end }}
