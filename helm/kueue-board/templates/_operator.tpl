{{/*
Stops an upgrade that grafana-operator's CRD would refuse half way through, and says how to go on.
Takes root, kind, name, and `of`: values with a namespace.
*/}}
{{- define "kueue-board.checkImmutable" -}}
{{- $api := "grafana.integreatly.org/v1beta1" }}
{{- $namespace := .of.namespace | default .root.Release.Namespace }}
{{- if .root.Capabilities.APIVersions.Has $api }}
{{- with $object := lookup $api .kind $namespace .name }}
{{- range $part := list "matchLabels" "matchExpressions" }}
{{- $installed := dig "instanceSelector" $part "" $object.spec | default "" }}
{{- $wanted := dig "instanceSelector" $part "" $.root.Values.grafana.operator | default "" }}
{{- if ne (toJson $installed) (toJson $wanted) }}
{{- fail (printf "grafana-operator does not let grafana.operator.instanceSelector change. Delete the objects, then upgrade again: kubectl delete grafanadatasources,grafanadashboards --namespace %s --selector app.kubernetes.io/instance=%s" $namespace $.root.Release.Name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The label that makes grafana-operator watch a Secret. Helm overwrites it; Argo CD and `helm template` keep it. */}}
{{- define "kueue-board.operatorLabels" -}}
{{- if eq .Values.grafana.provisioner "operator" }}app.kubernetes.io/managed-by: grafana-operator{{ end }}
{{- end }}
