{{- if .Values.prometheusRule.enabled }}
{{- $values := .Values.prometheusRule }}
{{- $groups := list }}
{{- $known := list }}
{{- range $group := (.Files.Get "files/alerts.yaml" | fromYaml).groups | required "files/alerts.yaml holds no rule group" }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
{{- if $rule.alert }}
{{- $known = append $known $rule.alert }}
{{- $_ := set $rule "labels" (merge dict ($values.alertLabels | default dict) ($rule.labels | default dict)) }}
{{- end }}
{{- if not (has $rule.alert $values.disabledAlerts) }}{{ $rules = append $rules $rule }}{{ end }}
{{- end }}
{{- if $rules }}{{ $groups = append $groups (set $group "rules" $rules) }}{{ end }}
{{- end }}
{{- range $values.disabledAlerts }}
{{- if not (has . $known) }}
{{- fail (printf "prometheusRule.disabledAlerts: no alert is named %s. Choose from %s." . (uniq $known | join ", ")) }}
{{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "kueue-board.metadata" (dict "root" . "of" $values) }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
