{{- if .Values.serviceMonitor.enabled }}
{{- $values := .Values.serviceMonitor }}
{{- $privateCA := and .Values.tls.existingSecret .Values.tls.caCert -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "kueue-board.metadata" (dict "root" . "of" $values) }}
spec:
  # The job is kueue-board under any release name.
  jobLabel: app.kubernetes.io/name
  namespaceSelector:
    matchNames: [{{ quote .Release.Namespace }}]
  selector:
    matchLabels: {{- include "kueue-board.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: {{ include "kueue-board.scheme" . }}
      scheme: {{ include "kueue-board.scheme" . }}
      path: /metrics
      # `namespace` on our series is the Job's, and must not become the Pod's.
      honorLabels: true
      {{- range $key, $value := pick $values "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if ne .Values.auth.mode "none" }}
      authorization:
        type: Bearer
        credentials: {{- include "kueue-board.callerSecret" (dict "root" . "caller" "prometheus" "of" $values) | nindent 10 }}
      {{- end }}
      {{- if .Values.tls.existingSecret }}
      tlsConfig:
        serverName: {{ include "kueue-board.host" . }}
        {{- if $privateCA }}
        ca:
          configMap: {name: {{ include "kueue-board.fullname" . }}-ca, key: ca.crt}
        {{- end }}
      {{- end }}
{{- if $privateCA }}
---
apiVersion: v1
kind: ConfigMap
{{ include "kueue-board.metadata" (dict "root" . "suffix" "ca" "of" (pick $values "namespace")) }}
data:
  ca.crt: {{ quote .Values.tls.caCert }}
{{- end }}
{{- end }}
