"""The Pods in saved files, and whether they are all that the cluster has. A part would make Nodes look free."""

from typing import Any

from ...model import kinds
from ...model.fields import Json
from ...model.kinds import Kind
from ...model.store import ObjectKey, Parsed, Store, key_of


def _has(item: Json, part: str, key: str) -> bool:
    return isinstance(found := item.get(part), dict) and bool(found.get(key))


class SavedPods:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pods: dict[ObjectKey, Parsed] = {}
        self._one_page = self._has_kubelets = False

    def see(self, kind: Kind[Any], item: Json) -> None:
        if kind.name == "Pod":
            self._pods[key_of(kind, item)] = self._store.parse(kinds.BOUND_PODS, item)
        elif kind is kinds.NODES:
            self._has_kubelets |= _has(item, "status", "images")

    def see_list(self, item: Json) -> None:
        """The last page of a list has no token to continue with."""
        if item["kind"] == "PodList":
            self._one_page = _has(item, "metadata", "continue")

    def doubt(self) -> str | None:
        """What shows that some are missing."""
        store, namespaces = self._store, {key.namespace for key in self._pods}
        running = {job.namespace for job in store.all(kinds.JOBS) if job.active and not job.remote}
        running |= {
            workload.namespace
            for workload in store.all(kinds.WORKLOADS)
            if workload.has_quota and workload.true_condition("PodsReady") and not workload.remote_cluster
        }
        # Real Nodes run a network plugin and the like, which do not go through a queue.
        queued = {pod.namespace for pod in store.all(kinds.PODS)}
        system = (name for name in namespaces - queued if not store.of(kinds.WORKLOADS, name))
        if self._one_page:
            evidence = "their list is cut short"
        elif running - namespaces:
            evidence = "a namespace with running Jobs has none"
        elif self._has_kubelets and not any(system):
            evidence = "none is from a namespace that does not use Kueue"
        else:
            return None
        return f"the files hold only some Pods, since {evidence}; save them with kubectl get pods -A"

    def count(self) -> None:
        for parsed in self._pods.values():
            self._store.take(kinds.BOUND_PODS, parsed)
