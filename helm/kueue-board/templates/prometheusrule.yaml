{{- if .Values.prometheusRule.enabled }}
{{- $values := .Values.prometheusRule }}
{{- /* An upgrade with --reuse-values brings no new defaults. */}}
{{- $thresholds := $values.thresholds | default dict }}
{{- $durations := $values.for | default dict }}
{{- $severities := $values.severity | default dict }}
{{- $groups := list }}
{{- $known := list }}
{{- $text := .Files.Get "files/alerts.yaml" }}
{{- $text = replace "> 12 * 3600" (printf "> %v * 3600" (dig "longWaitHours" 12 $thresholds)) $text }}
{{- $text = replace "* 10 / 100" (printf "* %v / 100" (dig "idleGPUPercent" 10 $thresholds)) $text }}
{{- range $group := (fromYaml $text).groups | required "files/alerts.yaml holds no rule group" }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
{{- if $rule.alert }}
{{- $known = append $known $rule.alert }}
{{- $_ := set $rule "labels" (merge dict ($values.alertLabels | default dict) ($rule.labels | default dict)) }}
{{- with get $severities $rule.alert }}{{ $_ := set $rule.labels "severity" . }}{{ end }}
{{- with get $durations $rule.alert }}{{ $_ := set $rule "for" . }}{{ end }}
{{- with $values.runbookURL }}{{ $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}{{ end }}
{{- end }}
{{- if not (has $rule.alert $values.disabledAlerts) }}{{ $rules = append $rules $rule }}{{ end }}
{{- end }}
{{- if $rules }}{{ $groups = append $groups (set $group "rules" $rules) }}{{ end }}
{{- end }}
{{- range $value, $names := dict "disabledAlerts" $values.disabledAlerts "for" (keys $durations) "severity" (keys $severities) }}
{{- range $names }}
{{- if not (has . $known) }}
{{- fail (printf "prometheusRule.%s: no alert is named %s. Choose from %s." $value . (uniq $known | join ", ")) }}
{{- end }}
{{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "kueue-board.metadata" (dict "root" . "of" $values) }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
