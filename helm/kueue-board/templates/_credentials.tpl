{{/* The token that the chart makes up: the same in every template of one render, and kept across upgrades. */}}
{{- define "kueue-board.token" -}}
{{- if not (hasKey . "kueueBoardToken") }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (printf "%s-token" (include "kueue-board.fullname" .)) }}
{{- $_ := set . "kueueBoardToken" (dig "data" "token" "" ($installed | default dict) | b64dec | trim | default (randAlphaNum 48)) }}
{{- end }}
{{- .kueueBoardToken }}
{{- end }}

{{- define "kueue-board.ownsToken" -}}
{{- if and (eq .Values.auth.mode "token") (not .Values.auth.existingSecret) }}true{{ end }}
{{- end }}

{{/* Name and key of the Secret that holds the one token of mode token. */}}
{{- define "kueue-board.tokenSecret" -}}
name: {{ .Values.auth.existingSecret | default (printf "%s-token" (include "kueue-board.fullname" .)) | quote }}
key: {{ ternary "token" .Values.auth.existingSecretKey (empty .Values.auth.existingSecret) | quote }}
{{- end }}

{{/* Name and key of the Secret from which Grafana or Prometheus reads its token. Takes root, caller, and `of`: the caller's values. */}}
{{- define "kueue-board.callerSecret" -}}
{{- if .of.existingSecret -}}
name: {{ .of.existingSecret | quote }}
key: {{ .of.existingSecretKey | quote }}
{{- else if eq .root.Values.auth.mode "token" -}}
{{ include "kueue-board.tokenSecret" .root }}
{{- else -}}
name: {{ printf "%s-%s-token" (include "kueue-board.fullname" .root) .caller | quote }}
key: token
{{- end }}
{{- end }}

{{/* grafana.datasource.credential with `auto` settled: none, secret, env or forward. */}}
{{- define "kueue-board.grafanaCredential" -}}
{{- $datasource := .Values.grafana.datasource }}
{{- if or (eq .Values.auth.mode "none") (not $datasource.enabled) }}none
{{- else if ne $datasource.credential "auto" }}{{ $datasource.credential }}
{{- else if eq .Values.grafana.provisioner "operator" }}secret
{{- else if and (include "kueue-board.ownsToken" .) (not $datasource.existingSecret) }}secret
{{- else }}env
{{- end }}
{{- end }}

{{/* The callers that read a token from a Secret which their own values do not name, with the namespace of each. */}}
{{- define "kueue-board.callers" -}}
{{- $callers := dict }}
{{- $credential := include "kueue-board.grafanaCredential" . }}
{{- $datasource := .Values.grafana.datasource }}
{{- if and (not $datasource.existingSecret) (or (eq $credential "env") (and (eq $credential "secret") (eq .Values.grafana.provisioner "operator"))) }}
{{- $_ := set $callers "grafana" ($datasource.namespace | default .Release.Namespace) }}
{{- end }}
{{- if and .Values.serviceMonitor.enabled (not .Values.serviceMonitor.existingSecret) (ne .Values.auth.mode "none") }}
{{- $_ := set $callers "prometheus" (.Values.serviceMonitor.namespace | default .Release.Namespace) }}
{{- end }}
{{- toYaml $callers }}
{{- end }}
