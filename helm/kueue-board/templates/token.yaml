{{- if include "kueue-board.ownsToken" . }}
{{- /* Grafana and Prometheus can refer only to a Secret in their own object's namespace. */}}
{{- range include "kueue-board.callers" . | fromYaml | values | concat (list .Release.Namespace) | uniq | sortAlpha }}
---
apiVersion: v1
kind: Secret
{{ include "kueue-board.metadata" (dict "root" $ "suffix" "token" "of" (dict "namespace" . "labels" (include "kueue-board.operatorLabels" $ | fromYaml))) }}
data:
  token: {{ include "kueue-board.token" $ | b64enc | quote }}
{{- end }}
{{- end }}
