# kubectl apply -k rbac
# The team-*.yaml files are left out: apply each to a team's namespace with `kubectl apply -n TEAM -f FILE`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueue-system # Where the ServiceAccounts live. The bindings follow it.
resources:
  - service.yaml
  - service-auth.yaml
  - cluster-queue-view.yaml
  - local-queue-view.yaml
  - callers.yaml
