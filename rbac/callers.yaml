# What callers of `kueue-board serve --auth kubernetes` need. Bind these ClusterRoles to your own users and groups too.
# Bound cluster-wide: sees everything.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-board-admin
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [clusterqueues/pendingworkloads]
    verbs: [get]
---
# Bound in a namespace (see team-caller.yaml): sees that namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-board-user
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
---
# Bound cluster-wide: may scrape /metrics, which names every namespace and queue. It opens the API server's /metrics too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-board-metrics
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board-admin
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-board-admin
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-board-admin
subjects:
  - kind: ServiceAccount
    name: kueue-board-admin
    namespace: kueue-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board-metrics
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-board-metrics
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-board-metrics
subjects:
  - kind: ServiceAccount
    name: kueue-board-metrics
    namespace: kueue-system
