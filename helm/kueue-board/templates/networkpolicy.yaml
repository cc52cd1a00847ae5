{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "kueue-board.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels: {{- include "kueue-board.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - port: http
      from:
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list .Release.Namespace .Values.grafana.datasource.namespace .Values.serviceMonitor.namespace .Values.networkPolicy.prometheusNamespace | compact | uniq }}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ quote . }}
        {{- end }}
        {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
