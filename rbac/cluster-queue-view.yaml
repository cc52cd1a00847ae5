# The least with which kueue-board lists every ClusterQueue's pending Jobs and their positions, and shows quotas.
# Workloads stay unreadable, so their requests and Kueue's messages are unknown.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board-cluster-queue-view
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-board-cluster-queue-view
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues]
    verbs: [list, watch]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [clusterqueues/pendingworkloads]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-board-cluster-queue-view
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-board-cluster-queue-view
subjects:
  - kind: ServiceAccount
    name: kueue-board-cluster-queue-view
    namespace: kueue-system
