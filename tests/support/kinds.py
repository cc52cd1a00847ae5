"""Where each kind lives in the Kubernetes API, and schemaless stand-ins for Kueue's CRDs."""

from kueue_board.model.kinds import ALL

ADD_ONS = {kind.source: kind for kind in ALL if kind.add_on}
_BUILT_IN = ("priorityclasses", "runtimeclasses", "deviceclasses", "resourcequotas")
_CUSTOM_ADD_ONS = ADD_ONS.keys() - _BUILT_IN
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
    custom = item["apiVersion"].startswith(f"{KUEUE_GROUP}/") or plural(item["kind"]) in _CUSTOM_ADD_ONS
    group = f"{item['apiVersion'].partition('/')[0]}/" if custom else ""
    folder = "minions" if item["kind"] == "Node" else plural(item["kind"])
    meta = item["metadata"]
    return "/".join(filter(None, (f"/registry/{group}{folder}", meta.get("namespace"), meta["name"])))


def kueue_api_version(release: str, kind: str = "Workload") -> str:
    """The version in which a release such as v0.11.4 stores a kind."""
    minor = int(release.split(".")[1])
    if minor >= 16:
        return "v1beta2"
    return "v1alpha1" if minor <= 11 and kind in ("Cohort", "Topology") else "v1beta1"


def add_on_crds(objects: list[dict]) -> list[dict]:
    """For the kinds among these objects that not every cluster has."""
    found = {ADD_ONS[name]: item["apiVersion"] for item in objects if (name := plural(item["kind"])) in _CUSTOM_ADD_ONS}
    return [
        crd(kind.name, version.partition("/")[2], group=kind.group, namespaced=kind.namespaced)
        for kind, version in found.items()
    ]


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
