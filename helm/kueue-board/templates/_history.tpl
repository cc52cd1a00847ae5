{{/*
Where the record of past runs is kept, as YAML: `storage` is postgresql, volume, emptyDir or none; `days`; and for an emptyDir
that was not asked for, a `notice`. After `helm upgrade --reuse-values` the values may lack `history` altogether.
*/}}
{{- define "kueue-board.history" -}}
{{- $values := .Values.history | default dict }}
{{- $volume := $values.volume | default dict }}
{{- $postgresql := $values.postgresql | default dict }}
{{- $storage := $values.storage | default "auto" }}
{{- $notice := "" }}
{{- if and (ne $storage "none") (or $postgresql.url $postgresql.existingSecret) }}
{{- $storage = "postgresql" }}
{{- else if and (eq $storage "volume") (gt (int .Values.replicaCount) 1) }}
{{- fail "history.storage=volume is for one replica; for several, set history.postgresql.existingSecret" }}
{{- else if eq $storage "auto" }}
{{- $storage = "emptyDir" }}
{{- if gt (int .Values.replicaCount) 1 }}
{{- $notice = "Each replica has its own record, which ends with its Pod. To share a lasting one, set the chart's history.postgresql.existingSecret." }}
{{- else if or $volume.existingClaim $volume.storageClassName (include "kueue-board.canClaim" .) }}
{{- $storage = "volume" }}
{{- else }}
{{- $notice = "The record ends with its Pod, since the chart saw no default StorageClass. To keep it, set the chart's history.volume.storageClassName." }}
{{- end }}
{{- end }}
{{- dict "storage" $storage "notice" $notice "days" ($values.days | default 400 | int) | toYaml }}
{{- end }}

{{/*
Not empty if a claim without a StorageClass is known to get a volume. A refused lookup would fail the install, so it is
made only where the installer must have cluster-wide rights anyway.
*/}}
{{- define "kueue-board.canClaim" -}}
{{- if and .Values.rbac.create (or (ne .Values.rbac.scope "namespaces") .Values.rbac.clusterObjects) }}
{{- if lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "kueue-board.historyName" .) }}yes{{ end }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- if eq (dig "metadata" "annotations" "storageclass.kubernetes.io/is-default-class" "" .) "true" }}yes{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The name of the chart's own claim, and of its own Secret for PostgreSQL. */}}
{{- define "kueue-board.historyName" -}}
{{- include "kueue-board.fullname" . }}-history
{{- end }}
