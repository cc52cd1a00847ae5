# The least with which kueue-board lists every LocalQueue's pending Jobs and their positions.
# Workloads and ClusterQueues stay unreadable, so requests, quotas and Kueue's messages are unknown.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board-local-queue-view
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-board-local-queue-view
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [list, watch]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-board-local-queue-view
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-board-local-queue-view
subjects:
  - kind: ServiceAccount
    name: kueue-board-local-queue-view
    namespace: kueue-system
