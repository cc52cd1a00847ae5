{{- /* With auth.mode=kubernetes, the ClusterRoles of rbac/callers.yaml. They grant nothing until someone binds them. */}}
{{- if and .Values.rbac.create (eq .Values.auth.mode "kubernetes") }}
{{- $rules := include "kueue-board.rules" . | fromYaml }}
{{- range $role := list "admin" "user" "metrics" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:%s:%s" (include "kueue-board.fullname" $) $.Release.Namespace $role | quote }}
  labels: {{- include "kueue-board.labels" (list $ nil) | fromYaml | toYaml | nindent 4 }}
rules: {{- get $rules $role | toYaml | nindent 2 }}
{{- end }}
{{- end }}
