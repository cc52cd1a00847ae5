{{- if .Values.grafana.datasource.enabled }}
{{- $values := .Values.grafana.datasource }}
{{- $credential := include "kueue-board.grafanaCredential" . }}
{{- $url := $values.url | default (include "kueue-board.url" .) | trimSuffix "/" }}
{{- $secure := dict }}
{{- $settings := dict
  "auth_method" (get (dict "none" "none" "forward" "oauthPassThru") $credential | default "bearerToken")
  "allowedHosts" (list (printf "%s/" $url))
  "customHealthCheckEnabled" true
  "customHealthCheckUrl" "/v1/status"
  "timeoutInSeconds" 30 }}
{{- if eq $credential "forward" }}{{ $_ := set $settings "oauthPassThru" true }}{{ end }}
{{- /* Grafana's HTTP_PROXY could not reach a Service, and should not see the token. */}}
{{- if not $values.url }}{{ $_ := set $settings "proxy_type" "none" }}{{ end }}
{{- with .Values.tls.caCert }}
{{- $_ := set $settings "tlsAuthWithCACert" true }}
{{- $_ := set $secure "tlsCACert" . }}
{{- end }}
{{- $sidecar := eq .Values.grafana.provisioner "sidecar" }}
{{- $secret := include "kueue-board.callerSecret" (dict "root" . "caller" "grafana" "of" $values) | fromYaml }}
{{- /* Grafana expands $NAME in a provisioning file, and reads $$ as a dollar. The operator expands ${KEY}. */}}
{{- if eq $credential "env" }}
{{- $_ := set $secure "bearerToken" (printf "$%s" $values.envName) }}
{{- else if and (eq $credential "secret") $sidecar }}
{{- $_ := set $secure "bearerToken" (include "kueue-board.token" . | replace "$" "$$") }}
{{- else if eq $credential "secret" }}
{{- $_ := set $secure "bearerToken" (printf "${%s}" $secret.key) }}
{{- end }}
{{- $datasource := dict "name" $values.name "type" "yesoreyeram-infinity-datasource" "access" "proxy" "url" $url "editable" false "jsonData" $settings }}
{{- /* Left out when empty: server-side apply turns an emptied map into null, which the operator's CRD refuses. */}}
{{- with $secure }}{{ $_ := set $datasource "secureJsonData" . }}{{ end }}

{{- if $sidecar }}
{{- $_ := set $datasource "name" (replace "$" "$$" $values.name) }}
{{- $file := dict "apiVersion" 1 "datasources" (list (merge $datasource (pick $values "uid" "orgId"))) }}
{{- /* The file sets no `version`, so Grafana updates the data source in place each time that it reads the file. */}}
{{- /* That fails for one of this name with another uid. Deleting it first works, and resets its permissions. */}}
{{- if $values.recreate }}
{{- $_ := set $file "deleteDatasources" (list (pick $datasource "name" "orgId")) }}
{{- end -}}
apiVersion: v1
kind: Secret
{{ include "kueue-board.metadata" (dict "root" . "suffix" "datasource" "of" $values) }}
stringData:
  {{ include "kueue-board.fullname" . }}-{{ .Release.Namespace }}.yaml: | {{- toYaml $file | nindent 4 }}

{{- else }}
{{- include "kueue-board.checkImmutable" (dict "root" . "kind" "GrafanaDatasource" "name" (include "kueue-board.fullname" .) "of" $values) }}
{{- /* The operator does not watch a Secret that Helm labels as its own, so a new token must change this object too. */}}
{{- if and (eq $credential "secret") (include "kueue-board.ownsToken" .) (not $values.existingSecret) }}
{{- $_ := set $settings "tokenChecksum" (include "kueue-board.token" . | sha256sum | trunc 8) }}
{{- end -}}
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDatasource
{{ include "kueue-board.metadata" (dict "root" . "of" $values) }}
spec:
  {{- pick .Values.grafana.operator "instanceSelector" "allowCrossNamespaceImport" | toYaml | nindent 2 }}
  uid: {{ quote $values.uid }}
  datasource: {{- toYaml $datasource | nindent 4 }}
  {{- with .Values.grafana.operator.pluginVersion }}
  plugins:
    - name: {{ $datasource.type }}
      version: {{ quote . }}
  {{- end }}
  {{- if eq $credential "secret" }}
  valuesFrom:
    - targetPath: secureJsonData.bearerToken
      valueFrom:
        secretKeyRef: {{- toYaml $secret | nindent 10 }}
  {{- end }}
{{- end }}
{{- end }}
