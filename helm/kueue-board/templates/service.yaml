apiVersion: v1
kind: Service
{{ include "kueue-board.metadata" (dict "root" . "of" .Values.service) }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "kueue-board.selectorLabels" . | nindent 4 }}
  ports:
    - name: {{ include "kueue-board.scheme" . }}
      appProtocol: {{ include "kueue-board.scheme" . }}
      port: {{ .Values.service.port }}
      targetPort: http
