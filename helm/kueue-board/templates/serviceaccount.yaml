{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "kueue-board.metadata" (dict "root" . "name" (include "kueue-board.serviceAccountName" .) "of" .Values.serviceAccount) }}
{{- end }}
