{{- $forward := eq (include "kueue-board.grafanaCredential" .) "forward" }}
{{- $history := include "kueue-board.history" . | fromYaml }}
{{- $onDisk := has $history.storage (list "volume" "emptyDir") }}
{{- $podSecurity := deepCopy (.Values.podSecurityContext | default dict) }}
{{- /* A new volume belongs to root. OpenShift picks the group itself, and refuses any other. */}}
{{- if and (eq $history.storage "volume") (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
{{- $podSecurity = merge $podSecurity (dict "fsGroup" 65532 "fsGroupChangePolicy" "OnRootMismatch") }}
{{- end }}
{{- $scheme := include "kueue-board.scheme" . | upper }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- with .Values.image.digest }}{{ $image = printf "%s@%s" $.Values.image.repository . }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "kueue-board.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{- include "kueue-board.selectorLabels" . | nindent 6 }}
  strategy:
    rollingUpdate:
      {{- if eq $history.storage "volume" }}
      # The new Pod cannot attach the volume while the old one has it.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 25%
      maxUnavailable: 0
      {{- end }}
  template:
    metadata:
      labels: {{- include "kueue-board.labels" (list . .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "kueue-board.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      # A Service named kueue-board would otherwise set KUEUE_BOARD_* variables, which are our settings.
      enableServiceLinks: false
      securityContext: {{- toYaml $podSecurity | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: kueue-board
          image: {{ $image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - {{ printf "--host=%s" .Values.config.host | quote }}
            - --port=8080
            - --log-level={{ .Values.config.logLevel }}
            - --auth={{ .Values.auth.mode }}
            {{- if eq .Values.auth.mode "token" }}
            - --token-file=/etc/kueue-board/auth/token
            {{- end }}
            {{- with .Values.auth.tokenHeader | default (ternary "X-Id-Token" "" $forward) }}
            - {{ printf "--token-header=%s" . | quote }}
            {{- end }}
            {{- with .Values.auth.tokenAudiences }}
            - {{ join "," . | printf "--token-audience=%s" | quote }}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/kueue-board/tls/tls.crt
            - --tls-key=/etc/kueue-board/tls/tls.key
            {{- end }}
            {{- with include "kueue-board.namespaces" . }}
            - --namespaces={{ . }}
            {{- end }}
            {{- with .Values.config.userLabels }}
            - {{ join "," . | printf "--user-label=%s" | quote }}
            {{- end }}
            {{- if .Values.config.metricsByUser }}
            - --metrics-by-user
            {{- end }}
            {{- with .Values.config.gpuResources }}
            - {{ join "," . | printf "--gpu-resources=%s" | quote }}
            {{- end }}
            {{- with .Values.config.nodeCapacity }}
            - --node-capacity={{ . }}
            {{- end }}
            {{- with .Values.config.kueueNamespace }}
            - --kueue-namespace={{ . }}
            {{- end }}
            {{- with .Values.config.kueueVersion }}
            - --kueue-version={{ . }}
            {{- end }}
            {{- with .Values.config.kueueConfigMap }}
            - --kueue-config-map={{ . }}
            {{- end }}
            - --history-days={{ $history.days }}
            {{- if eq $history.storage "none" }}
            - --history=none
            {{- end }}
            {{- with $history.notice }}
            - {{ printf "--history-notice=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: XDG_STATE_HOME, value: /var/lib/kueue-board}
            {{- if eq $history.storage "postgresql" }}
            {{- $postgresql := .Values.history.postgresql }}
            - name: KUEUE_BOARD_HISTORY
              valueFrom:
                secretKeyRef:
                  name: {{ $postgresql.existingSecret | default (include "kueue-board.historyName" .) | quote }}
                  key: {{ ternary ($postgresql.existingSecretKey | default "url") "url" (not (empty $postgresql.existingSecret)) | quote }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $onDisk }}
            - {name: history, mountPath: /var/lib/kueue-board}
            {{- end }}
            {{- if eq .Values.auth.mode "token" }}
            - {name: auth, mountPath: /etc/kueue-board/auth, readOnly: true}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/kueue-board/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 16Mi
        {{- if eq $history.storage "volume" }}
        - name: history
          persistentVolumeClaim:
            claimName: {{ dig "history" "volume" "existingClaim" "" .Values.AsMap | default (include "kueue-board.historyName" .) | quote }}
        {{- else if $onDisk }}
        - name: history
          emptyDir: {}
        {{- end }}
        {{- if eq .Values.auth.mode "token" }}
        {{- $secret := include "kueue-board.tokenSecret" . | fromYaml }}
        - name: auth
          secret:
            secretName: {{ quote $secret.name }}
            items:
              - {key: {{ quote $secret.key }}, path: token}
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
