{{- /* Combinations that would install and then not work. */}}
{{- $mode := .Values.auth.mode }}
{{- $datasource := .Values.grafana.datasource }}
{{- $credential := include "kueue-board.grafanaCredential" . }}
{{- $sidecar := eq .Values.grafana.provisioner "sidecar" }}
{{- if not .Values.image.repository }}
{{- fail "Set image.repository. No image is published: build the Dockerfile and push it to your registry (docs/install.md)." }}
{{- end }}
{{- if and .Values.auth.existingSecret (ne $mode "token") }}
{{- fail "auth.existingSecret is read only with auth.mode=token." }}
{{- end }}
{{- if and .Values.auth.tokenAudiences (ne $mode "kubernetes") }}
{{- fail "auth.tokenAudiences is checked only with auth.mode=kubernetes." }}
{{- end }}
{{- if and (eq $datasource.credential "forward") (ne $mode "kubernetes") }}
{{- fail "grafana.datasource.credential=forward needs auth.mode=kubernetes, which can review a user's own token." }}
{{- end }}
{{- if and (eq $credential "env") (not $sidecar) }}
{{- fail "grafana.datasource.credential=env needs grafana.provisioner=sidecar: Grafana expands variables only in provisioning files. Use secret." }}
{{- end }}
{{- if and (eq $credential "secret") $sidecar (or $datasource.existingSecret (not (include "kueue-board.ownsToken" .))) }}
{{- fail "With the sidecar, grafana.datasource.credential=secret works only for a token that the chart made up. Use env." }}
{{- end }}
{{- if and (or .Values.rbac.namespaces .Values.rbac.clusterObjects) (ne .Values.rbac.scope "namespaces") }}
{{- fail "rbac.namespaces and rbac.clusterObjects need rbac.scope=namespaces. Without it the service would read every namespace." }}
{{- end }}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
{{- fail "With serviceAccount.create=false, set serviceAccount.name." }}
{{- end }}
{{- if eq (include "kueue-board.serviceAccountName" .) "default" }}
{{- fail "serviceAccount.name must not be default: every Pod in the namespace would get the service's rights." }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}
{{- fail "With ingress.enabled, set ingress.host." }}
{{- end }}
{{- if and .Values.ingress.enabled .Values.networkPolicy.enabled (not .Values.networkPolicy.from) }}
{{- fail "With both an Ingress and a NetworkPolicy, set networkPolicy.from, and include the Ingress controller." }}
{{- end }}
