"""Where each kind lives in the Kubernetes API, and schemaless stand-ins for Kueue's CRDs."""

KUEUE_GROUP = "kueue.x-k8s.io"
VISIBILITY_GROUP = "visibility.kueue.x-k8s.io"
KUEUE_KINDS = (
    "Workload",
    "ClusterQueue",
    "LocalQueue",
    "Cohort",
    "ResourceFlavor",
    "Topology",
    "AdmissionCheck",
    "WorkloadPriorityClass",
)
_WITHOUT_STATUS = {"ResourceFlavor", "Topology", "WorkloadPriorityClass"}
_NAMESPACED = {"Workload", "LocalQueue"}


def plural(kind: str) -> str:
    name = kind.lower()
    if name.endswith("y"):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith("s") else f"{name}s"


def collection_path(item: dict) -> str:
    version, namespace = item["apiVersion"], item["metadata"].get("namespace")
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{plural(item['kind'])}"


def object_path(item: dict) -> str:
    return f"{collection_path(item)}/{item['metadata']['name']}"


def etcd_key(item: dict) -> str:
    group = f"{KUEUE_GROUP}/" if item["apiVersion"].startswith(f"{KUEUE_GROUP}/") else ""
    folder = "minions" if item["kind"] == "Node" else plural(item["kind"])
    meta = item["metadata"]
    return "/".join(filter(None, (f"/registry/{group}{folder}", meta.get("namespace"), meta["name"])))


def kueue_api_version(release: str, kind: str = "Workload") -> str:
    """The version in which a release such as v0.11.4 stores a kind."""
    minor = int(release.split(".")[1])
    if minor >= 16:
        return "v1beta2"
    return "v1alpha1" if minor <= 11 and kind in ("Cohort", "Topology") else "v1beta1"


def crd(kind: str, *versions: str, group: str = KUEUE_GROUP, namespaced: bool | None = None) -> dict:
    """A CRD that accepts any content. It stores the first of `versions`."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    subresources = {} if kind in _WITHOUT_STATUS else {"status": {}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural(kind)}.{group}",
            "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"},
        },
        "spec": {
            "group": group,
            "scope": "Namespaced" if (kind in _NAMESPACED if namespaced is None else namespaced) else "Cluster",
            "names": {"kind": kind, "plural": plural(kind)},
            "versions": [
                {"name": name, "served": True, "storage": index == 0, "schema": schema, "subresources": subresources}
                for index, name in enumerate(versions)
            ],
        },
    }
