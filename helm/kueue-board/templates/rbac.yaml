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
{{- if or (eq .Values.rbac.scope "cluster") (and (eq .Values.rbac.scope "namespaces") .Values.rbac.clusterObjects) }}
{{- /* A Role in a namespace that does not exist would stop the install, so there is one only where it is named. */}}
{{- with .Values.config.kueueNamespace }}
{{- include "kueue-board.grant" (merge (dict "role" "configuration" "rules" $rules.configuration "namespace" .) $service) }}
{{- else }}
{{- $clusterWide = concat $clusterWide $rules.configuration }}
{{- end }}
{{- $health := get $rules "kueue-lease" }}
{{- with .Values.config.kueueNamespace | default (ternary "kueue-system" "" (eq .Release.Namespace "kueue-system")) }}
{{- if ne $.Values.rbac.scope "cluster" }}{{ $health = concat $health (get $rules "kueue-pods") }}{{ end }}
{{- include "kueue-board.grant" (merge (dict "role" "health" "rules" $health "namespace" .) $service) }}
{{- else }}
{{- $clusterWide = concat $clusterWide $health }}
{{- end }}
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
