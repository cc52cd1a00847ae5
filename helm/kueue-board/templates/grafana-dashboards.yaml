{{- if .Values.grafana.dashboards.enabled }}
{{- $values := .Values.grafana.dashboards }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := base $path | trimSuffix ".json" | replace "_" "-" }}
{{- $object := dict "root" $ "suffix" (printf "dashboard-%s" $name) "of" (deepCopy $values) }}
---
{{- if eq $.Values.grafana.provisioner "sidecar" }}
{{- with $values.folder }}
{{- $_ := set $object.of "annotations" (merge dict ($values.annotations | default dict) (dict "grafana_folder" .)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "kueue-board.metadata" $object }}
data:
  {{- /* The sidecar writes every key into one folder, which other charts share. */}}
  kueue-board-{{ $name }}.json: | {{- $.Files.Get $path | trim | nindent 4 }}
{{- else }}
{{- include "kueue-board.checkImmutable" (dict "root" $ "kind" "GrafanaDashboard" "name" (printf "%s-%s" (include "kueue-board.fullname" $) $object.suffix) "of" $values) }}
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
{{ include "kueue-board.metadata" $object }}
spec:
  {{- pick $.Values.grafana.operator "instanceSelector" "allowCrossNamespaceImport" | toYaml | nindent 2 }}
  {{- with $values.folder }}
  folder: {{ quote . }}
  {{- end }}
  json: | {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- else }}
{{- fail "files/dashboards holds no dashboard. It is a symbolic link to dashboards/json: use the chart inside the repository, or the archive from `helm package`." }}
{{- end }}
{{- end }}
