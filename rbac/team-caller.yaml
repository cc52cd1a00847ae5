# A caller of `kueue-board serve --auth kubernetes` that sees one namespace. Needs callers.yaml's ClusterRole.
#   kubectl apply -n TEAM -f rbac/team-caller.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-board-user
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kueue-board-user
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-board-user
subjects:
  - kind: ServiceAccount
    name: kueue-board-user
