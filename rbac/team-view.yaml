# The LocalQueue view of one namespace, for `kueue-board serve --namespaces TEAM`. Needs local-queue-view.yaml's ClusterRole.
#   kubectl apply -n TEAM -f rbac/team-view.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board-team-view
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-board-team-view
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-board-local-queue-view
subjects:
  - kind: ServiceAccount
    name: kueue-board-team-view
