{{- define "kueue-board.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "kueue-board.fullname" -}}
{{- $name := include "kueue-board.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "kueue-board.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "kueue-board.fullname" .) }}
{{- end }}

{{- define "kueue-board.selectorLabels" -}}
app.kubernetes.io/name: {{ include "kueue-board.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list ROOT EXTRA_LABELS). The selector's labels cannot be overridden. */}}
{{- define "kueue-board.labels" -}}
{{- $root := first . }}
{{- $standard := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63) }}
{{- merge (include "kueue-board.selectorLabels" $root | fromYaml) (last . | default dict) $root.Values.commonLabels $standard | toYaml }}
{{- end }}

{{/* A namespaced object's metadata. Takes root, and optionally suffix or name, and `of`: values with namespace, labels and annotations. */}}
{{- define "kueue-board.metadata" -}}
{{- $of := .of | default dict -}}
metadata:
  name: {{ .name | default (list (include "kueue-board.fullname" .root) .suffix | compact | join "-") | quote }}
  namespace: {{ $of.namespace | default .root.Release.Namespace | quote }}
  labels: {{- include "kueue-board.labels" (list .root $of.labels) | nindent 4 }}
  {{- with $of.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "kueue-board.scheme" -}}
{{- if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
{{- end }}

{{- define "kueue-board.host" -}}
{{- include "kueue-board.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "kueue-board.url" -}}
{{- include "kueue-board.scheme" . }}://{{ include "kueue-board.host" . }}:{{ .Values.service.port }}
{{- end }}

{{/* The namespaces that the service watches, joined by commas; empty for all. */}}
{{- define "kueue-board.namespaces" -}}
{{- if eq .Values.rbac.scope "namespaces" }}{{ .Values.rbac.namespaces | default (list .Release.Namespace) | join "," }}{{ end }}
{{- end }}
