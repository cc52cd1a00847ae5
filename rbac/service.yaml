# All that kueue-board reads, in every namespace. It writes nothing and reads no Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-board-reader
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - resourceflavors
      - topologies
      - workloadpriorityclasses
      - workloads
    verbs: [list, watch]
  # Positions in the queues.
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [clusterqueues/pendingworkloads, localqueues/pendingworkloads]
    verbs: [get]
  # Default requests, namespace selectors, and the labels that a topology needs.
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes]
    verbs: [list, watch]
  # Jobs that never got a Workload.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # Why an admitted Job is not running.
  - apiGroups: [""]
    resources: [events, pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-board-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-board-reader
subjects:
  - kind: ServiceAccount
    name: kueue-board
    namespace: kueue-system
