apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "kuberl.operatorName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kuberl.labels" . | nindent 4 }}
spec:
  # There is no leader election, so two operators must not overlap. Training goes on without one.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "kuberl.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kuberl.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "kuberl.operatorName" . }}
      {{- with .Values.operator.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ required "Set operator.image to an image built with --target operator" .Values.operator.image | quote }}
          env:
            - name: KUBERL_SETTINGS
              value: {{ include "kuberl.settings" . | quote }}
          ports:
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
