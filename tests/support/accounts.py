"""ServiceAccounts with real tokens and real RBAC."""

import secrets

from tests.support.control_plane import ControlPlane
from tests.support.waiting import eventually

RBAC = "rbac.authorization.k8s.io"


def rule(group: str, resources: str, verbs: str = "get list watch") -> dict:
    """`rule("kueue.x-k8s.io", "workloads localqueues", "list")`"""
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


class Account:
    """A ServiceAccount, created unless it exists, with a `token` and a `kubeconfig` that uses it."""

    def __init__(self, plane: ControlPlane, name: str | None = None, namespace: str = "default"):
        self.plane, self.name, self.namespace = plane, name or f"account-{secrets.token_hex(4)}", namespace
        self.user = f"system:serviceaccount:{namespace}:{self.name}"
        self._collection = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        plane.ensure_namespace(namespace)
        reply = plane.http.post(self._collection, json={"metadata": {"name": self.name}})
        assert reply.status_code in (201, 409), reply.text
        self.token = self.new_token()
        self.kubeconfig = plane.write_kubeconfig({"token": self.token}, namespace)

    def new_token(self, *audiences: str) -> str:
        request = {"spec": {"audiences": audiences, "expirationSeconds": 86400}}
        return self.plane.request("POST", f"{self._collection}/{self.name}/token", request)["status"]["token"]

    def grant(self, *rules: dict, namespace: str | None = None) -> dict:
        """Bind these rules in one namespace or cluster-wide, and wait until they hold. Delete the result to revoke."""
        kind = "Role" if namespace else "ClusterRole"
        meta = {"name": f"{self.name}-{secrets.token_hex(4)}", **({"namespace": namespace} if namespace else {})}
        binding = self.plane.create(
            {"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": meta, "rules": rules},
            {
                "apiVersion": f"{RBAC}/v1",
                "kind": f"{kind}Binding",
                "metadata": meta,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": meta["name"]},
                "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}],
            },
        )
        eventually(lambda: all(self._holds(granted, namespace) for granted in rules), "RBAC to take effect")
        return binding

    def may(self, verb: str, resource: str, group: str = "", namespace: str | None = None, name: str | None = None):
        """What the API server's authorizer says. `resource` may be `kind/subresource`, or a path such as `/metrics`."""
        if resource.startswith("/"):
            asked = {"nonResourceAttributes": {"verb": verb, "path": resource}}
        else:
            resource, _, subresource = resource.partition("/")
            about = {"group": group, "resource": resource, "subresource": subresource, "name": name}
            asked = {"resourceAttributes": {"verb": verb, "namespace": namespace, **about}}
        groups = ["system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{self.namespace}"]
        review = {"spec": {"user": self.user, "groups": groups, **asked}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.plane.request("POST", path, review)["status"]["allowed"]

    def _holds(self, granted: dict, namespace: str | None) -> bool:
        resource = (granted.get("resources") or granted["nonResourceURLs"])[0]
        group, name = granted.get("apiGroups", [""])[0], granted.get("resourceNames", [None])[0]
        return self.may(granted["verbs"][0], resource, group, namespace, name)
