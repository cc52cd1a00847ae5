{{- if .Values.rbac.create }}
{{- $rules := include "kueue-board.rules" . | fromYaml }}
{{- $service := dict "root" . "account" (include "kueue-board.serviceAccountName" .) "accountNamespace" .Release.Namespace }}
{{- $clusterWide := list }}
{{- if eq .Values.rbac.scope "cluster" }}
{{- $clusterWide = concat $rules.namespaced (get $rules "cluster-objects") (get $rules "all-positions") }}
{{- else if ne .Values.rbac.scope "namespaces" }}
{{- $clusterWide = get $rules .Values.rbac.scope }}
{{- else if .Values.rbac.clusterObjects }}
{{- $clusterWide = get $rules "cluster-objects" }}
{{- end }}
{{- with $clusterWide }}
{{- include "kueue-board.grant" (merge (dict "role" "reader" "rules" .) $service) }}
{{- end }}
{{- range include "kueue-board.namespaces" . | splitList "," | compact }}
{{- include "kueue-board.grant" (merge (dict "role" "reader" "rules" $rules.namespaced "namespace" .) $service) }}
{{- end }}
{{- if eq .Values.auth.mode "kubernetes" }}
{{- include "kueue-board.grant" (merge (dict "role" "auth" "rules" $rules.auth) $service) }}
{{- end }}
{{- end }}
