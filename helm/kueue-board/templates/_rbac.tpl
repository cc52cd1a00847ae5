{{/*
A role and its binding. Takes root, role (a word), rules, account and accountNamespace, and namespace for a Role.
The name holds the release's namespace, so that releases of one name in two namespaces do not clash.
*/}}
{{- define "kueue-board.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s:%s:%s" (include "kueue-board.fullname" .root) .root.Release.Namespace .role }}
{{- $metadata := merge (dict "name" $name "labels" (include "kueue-board.labels" (list .root nil) | fromYaml)) (pick . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .account }}
    namespace: {{ quote .accountNamespace }}
{{- end }}

{{/* The same rights as the manifests in rbac/. */}}
{{- define "kueue-board.rules" -}}
namespaced:
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues, workloads], verbs: [list, watch]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [localqueues/pendingworkloads], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs], verbs: [list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch]}
  - {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events, limitranges, pods, resourcequotas], verbs: [list, watch]}
cluster-objects:
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, cohorts, resourceflavors, topologies, workloadpriorityclasses]
    verbs: [list, watch]
  - {apiGroups: [kueue.x-k8s.io], resources: [multikueueclusters, multikueueconfigs], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [provisioningrequestconfigs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
configuration:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ .Values.config.kueueConfigMap | default "kueue-manager-config" | quote }}]
    verbs: [get, list, watch]
kueue-lease:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [c1f6bfd2.kueue.x-k8s.io], verbs: [list, watch]}
kueue-pods:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
all-positions:
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [clusterqueues/pendingworkloads], verbs: [get]}
cluster-queue-view:
  - {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list, watch]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [clusterqueues/pendingworkloads], verbs: [get]}
local-queue-view:
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [localqueues/pendingworkloads], verbs: [get]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
auth:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
admin:
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [clusterqueues/pendingworkloads], verbs: [get]}
user:
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [localqueues/pendingworkloads], verbs: [get]}
metrics:
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- end }}
