{{- $storage := (include "kueue-board.history" . | fromYaml).storage }}
{{- $values := .Values.history | default dict }}
{{- $volume := $values.volume | default dict }}
{{- if and (eq $storage "volume") (not $volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
{{- /* The record outlives an uninstall, and a change to another storage. */}}
{{ include "kueue-board.metadata" (dict "root" . "suffix" "history" "of" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $volume.size | default "5Gi" | quote }}
{{- else if and (eq $storage "postgresql") (not $values.postgresql.existingSecret) }}
apiVersion: v1
kind: Secret
{{ include "kueue-board.metadata" (dict "root" . "suffix" "history") }}
data:
  url: {{ $values.postgresql.url | b64enc | quote }}
{{- end }}
