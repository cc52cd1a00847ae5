# All that kueue-board reads inside one namespace, for `kueue-board serve --namespaces TEAM`. Grants nothing cluster-wide.
#   kubectl apply -n TEAM -f rbac/team-service.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board-team
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kueue-board-team
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [list, watch]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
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
  - apiGroups: [""]
    resources: [events, limitranges, pods, resourcequotas]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-board-team
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kueue-board-team
subjects:
  - kind: ServiceAccount
    name: kueue-board-team
