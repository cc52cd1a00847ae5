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
      - multikueueclusters
      - multikueueconfigs
      - provisioningrequestconfigs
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
  # A new Job's priority, its Pods' overhead, and the name that its devices count under.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list, watch]
  # Quotas that would refuse the Pods of an admitted Job.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  # Jobs that never got a Workload.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # The other kinds that own Workloads, where they are installed.
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [list, watch]
  - apiGroups: [workload.codeflare.dev]
    resources: [appwrappers]
    verbs: [list, watch]
  # Why an admitted Job is not running, and what each Node has free.
  - apiGroups: [""]
    resources: [events, pods]
    verbs: [list, watch]
  # Kueue's configuration. The name must be that of --kueue-config-map.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kueue-manager-config]
    verbs: [get, list, watch]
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
---
# Whether Kueue has a leader. Both belong in Kueue's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-board-health
  namespace: kueue-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [c1f6bfd2.kueue.x-k8s.io]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-board-health
  namespace: kueue-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kueue-board-health
subjects:
  - kind: ServiceAccount
    name: kueue-board
    namespace: kueue-system
