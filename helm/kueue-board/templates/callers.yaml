{{- /* With auth.mode=kubernetes, Grafana and Prometheus each get a ServiceAccount and a token that does not expire. */}}
{{- if eq .Values.auth.mode "kubernetes" }}
{{- $rules := include "kueue-board.rules" . | fromYaml }}
{{- $watched := include "kueue-board.namespaces" . | splitList "," | compact }}
{{- range $caller, $namespace := include "kueue-board.callers" . | fromYaml }}
{{- /* Not FULLNAME-grafana, which Grafana's own chart takes under the same release name. */}}
{{- $account := printf "%s-for-%s" (include "kueue-board.fullname" $) $caller }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "kueue-board.metadata" (dict "root" $ "name" $account "of" (dict "namespace" $namespace)) }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
{{- $of := dict "namespace" $namespace "annotations" (dict "kubernetes.io/service-account.name" $account) }}
{{- if eq $caller "grafana" }}{{ $_ := set $of "labels" (include "kueue-board.operatorLabels" $ | fromYaml) }}{{ end }}
{{ include "kueue-board.metadata" (dict "root" $ "suffix" (printf "%s-token" $caller) "of" $of) }}
{{- if $.Values.rbac.create }}
{{- $grant := dict "root" $ "role" $caller "account" $account "accountNamespace" $namespace }}
{{- if and $watched (eq $caller "grafana") }}
{{- range $watched }}
{{- include "kueue-board.grant" (merge (dict "rules" $rules.user "namespace" .) $grant) }}
{{- end }}
{{- else }}
{{- include "kueue-board.grant" (merge (dict "rules" (ternary $rules.admin $rules.metrics (eq $caller "grafana"))) $grant) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
