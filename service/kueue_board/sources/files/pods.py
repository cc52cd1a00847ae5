"""The Pods in saved files, and whether they are all that the cluster has. A part would make Nodes look free."""

from typing import Any

from ...model import kinds
from ...model.fields import Json
from ...model.kinds import Kind
from ...model.store import ObjectKey, Parsed, Store, key_of


def _has_field(item: Json, section: str, key: str) -> bool:
    fields = item.get(section)
    return isinstance(fields, dict) and bool(fields.get(key))


class SavedPods:
    """Holds the Pods back until all files are read, since only then does it show whether some are missing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pods: dict[ObjectKey, Parsed] = {}
        self._list_continues = False
        self._has_kubelets = False

    def see(self, kind: Kind[Any], item: Json) -> None:
        """Keep a Pod, or note that a Node is a real one that has pulled images."""
        if kind.name == "Pod":
            self._pods[key_of(kind, item)] = self._store.parse(kinds.BOUND_PODS, item)
        elif kind is kinds.NODES and _has_field(item, "status", "images"):
            self._has_kubelets = True

    def see_list(self, item: Json) -> None:
        """Note whether a list of Pods has further pages. The last page has no token to continue with."""
        if item["kind"] == "PodList":
            self._list_continues = _has_field(item, "metadata", "continue")

    def why_incomplete(self) -> str | None:
        """Return what shows that some Pods are missing, or None if nothing does."""
        namespaces = {key.namespace for key in self._pods}
        if self._list_continues:
            evidence = "their list is cut short"
        elif self._namespaces_with_running_jobs() - namespaces:
            evidence = "a namespace with running Jobs has none"
        elif self._has_kubelets and self._all_use_kueue(namespaces):
            # Real Nodes run a network plugin and the like, which do not go through a queue.
            evidence = "none is from a namespace that does not use Kueue"
        else:
            return None
        return f"the files hold only some Pods, since {evidence}; save them with `kubectl get pods -A`"

    def _namespaces_with_running_jobs(self) -> set[str]:
        namespaces = {job.namespace for job in self._store.all(kinds.JOBS) if job.active and not job.remote}
        for workload in self._store.all(kinds.WORKLOADS):
            if workload.has_quota and workload.true_condition("PodsReady") and not workload.remote_cluster:
                namespaces.add(workload.namespace)
        return namespaces

    def _all_use_kueue(self, namespaces: set[str]) -> bool:
        with_queued_pods = {pod.namespace for pod in self._store.all(kinds.PODS)}
        return all(self._store.of(kinds.WORKLOADS, namespace) for namespace in namespaces - with_queued_pods)

    def add_to_store(self) -> None:
        """Count the Pods' requests against their Nodes."""
        for parsed in self._pods.values():
            self._store.take(kinds.BOUND_PODS, parsed)
