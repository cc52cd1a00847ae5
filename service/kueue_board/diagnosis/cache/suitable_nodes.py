"""Which Nodes accept a pod set's Pods, by their labels, taints and state, whatever they have free."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ...model import kinds
from ...model.caches import make_room
from ...model.nodes import Node
from ...model.quantity import is_extended
from ...model.queues import Flavor
from ...model.requests import Amounts, PodSetDemand
from ...model.selectors import Taint, Toleration, untolerated
from ...model.view import View
from ...scheduler.domains import PodKind, accepts, in_service, kind_of_pod, nodes_of
from ..reasons.codes import Reason
from ..reasons.evidence import FlavorNodes
from ..reasons.packing import Requests, pods_within
from .namespace import NamespaceState

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_TOLERATES_ALL = PodKind((), (), (), (Toleration("", "Exists", "", ""),), ())
_AUTOSCALER_KEYS = (
    "karpenter.sh/",
    "cluster-autoscaler.kubernetes.io/",
    "k8s.io/cluster-autoscaler",
    "autoscaling.gke.io/",
    "cloud.google.com/compute-class",
    "cloud.google.com/gke-flex-start",
    "cloud.google.com/gke-queued",
    "DeletionCandidateOfClusterAutoscaler",
    "ToBeDeletedByClusterAutoscaler",
)
"""How the labels and taints begin that only Nodes under an autoscaler have."""


class SuitableNodes:
    """The Nodes of some flavors whose labels and lasting taints accept a kind of Pod."""

    def __init__(self, labelled: int) -> None:
        self.labelled = labelled
        """How many have the flavors' labels, suitable or not."""
        self.usable: list[Node] = []
        self.cordoned: list[Node] = []
        self.not_ready: list[Node] = []
        """Also those under pressure of memory or disk, which take no Pods either."""

    @property
    def out_of_service(self) -> list[Node]:
        return self.cordoned + self.not_ready

    @cached_property
    def usable_names(self) -> frozenset[str]:
        return frozenset(node.name for node in self.usable)

    @cached_property
    def _usable_sizes(self) -> list[tuple[Amounts, int]]:
        """Each size with its number of Nodes. Nodes of one size share their `allocatable`."""
        by_size: dict[int, list[Node]] = {}
        for node in self.usable:
            by_size.setdefault(id(node.allocatable), []).append(node)
        return [(nodes[0].allocatable or {}, len(nodes)) for nodes in by_size.values()]

    def pods_when_empty(self, requests: Requests, wanted: int) -> int:
        """Return how many of the `wanted` Pods the usable Nodes would hold if nothing ran on them."""
        pods = 0
        for size, nodes in self._usable_sizes:
            pods += pods_within(size, requests) * nodes
            if pods >= wanted:
                return wanted
        return pods


class NodeIndex:
    """Finds the suitable Nodes in one state of the cluster, and keeps the latest answers."""

    def __init__(self, view: View, nodes: Mapping[str, FlavorNodes], namespaces: Mapping[str, NamespaceState]) -> None:
        self._view = view
        self._nodes = nodes
        self._namespaces = namespaces
        self._found: dict[tuple[PodKind | None, tuple[int, ...]], SuitableNodes] = {}
        self._autoscaled: dict[int, bool] = {}
        """Both go by the identity of a flavor's list of Nodes, which flavors with the same Nodes share."""

    def knows(self, flavors: Sequence[str]) -> bool:
        """Return whether all Nodes of these flavors are known with their sizes. A cluster without any tells nothing."""
        if not self._view.of(kinds.NODES) or self._view.skipped_any(kinds.NODES):
            return False
        return all(name in self._nodes and self._nodes[name].sized for name in flavors)

    def suitable(self, pod_set: PodSetDemand, flavors: tuple[str, ...], matched: bool = True) -> SuitableNodes:
        """Return the Nodes that are in all these flavors and accept the Pods. Unless `matched`, every Node accepts."""
        pod: PodKind | None = self._as_created(pod_set, flavors)
        if not matched:
            tolerates_cordon = not untolerated([_CORDON], self._tolerations(pod_set, flavors))
            pod = _TOLERATES_ALL if tolerates_cordon else None
        key = (pod, tuple(id(self._nodes[name].nodes) for name in flavors if name in self._nodes))
        found = self._found.pop(key, None)
        if found is None:
            make_room(self._found, key)
            found = self._find(pod, flavors)
        self._found[key] = found
        return found

    def _flavors(self, names: Sequence[str]) -> list[Flavor]:
        return [self._nodes[name].flavor for name in names if name in self._nodes]

    def _as_created(self, pod_set: PodSetDemand, flavors: Sequence[str]) -> PodKind:
        """Return the Pod without its size, and with the tolerations that Kueue and the API server add."""
        tolerations = self._tolerations(pod_set, flavors)
        for resource in sorted(self.tolerated_by_request):
            if pod_set.per_pod.get(resource):
                tolerations += (Toleration(resource, "Exists", "", "NoSchedule"),)
        return kind_of_pod(pod_set)._replace(requests=(), slices=(), tolerations=tolerations)

    def _tolerations(self, pod_set: PodSetDemand, flavors: Sequence[str]) -> tuple[Toleration, ...]:
        added = (toleration for flavor in self._flavors(flavors) for toleration in flavor.tolerations)
        return (*pod_set.spec.tolerations, *added)

    def _find(self, pod: PodKind | None, names: tuple[str, ...]) -> SuitableNodes:
        first, *others = self._flavors(names)
        labelled = self._nodes[first.name].nodes
        for flavor in others:
            labelled = nodes_of(flavor, labelled)
        found = SuitableNodes(len(labelled))
        if pod and pod.node_selector:
            # Its first label rules out most Nodes at little cost.
            required = pod.node_selector[0]
            labelled = [node for node in labelled if node.labels.get(required.key) in required.values]

        tolerations = pod.tolerations if pod else ()
        tolerates_cordon = not untolerated([_CORDON], tolerations)
        for node in labelled:
            restored = in_service(node) if node.taints else node
            if pod and not accepts(restored, pod, first):
                continue
            if node.cordoned and not tolerates_cordon:
                found.cordoned.append(node)
            elif not node.ready or (pod and restored is not node and untolerated(node.taints, tolerations)):
                found.not_ready.append(node)
            else:
                found.usable.append(node)
        return found

    @cached_property
    def tolerated_by_request(self) -> set[str]:
        """The extended resources whose taint a Pod tolerates by requesting them.

        The admission plugin ExtendedResourceToleration does that, as on GKE and EKS. It shows in Pods that run on such
        a Node though their Workload lacks the toleration.
        """
        taints_by_node = {}
        for node in self._view.all(kinds.NODES):
            if node.taints:
                taints = [taint for taint in node.taints if taint.key in (node.allocatable or ())]
                if taints:
                    taints_by_node[node.name] = taints
        if not taints_by_node:
            return set()
        resources = set()
        for node_name, pod_set in self._running_pod_sets():
            for taint in taints_by_node.get(node_name, ()):
                is_requested = is_extended(taint.key) and pod_set.per_pod.get(taint.key)
                if is_requested and untolerated([taint], self._tolerations(pod_set, flavors_of(pod_set))):
                    resources.add(taint.key)
        return resources

    def _running_pod_sets(self) -> Iterator[tuple[str, PodSetDemand]]:
        """Yield the Node and the pod set of a sample of Pods: one for each distinct request of each namespace."""
        for namespace in self._namespaces.values():
            seen: set[int] = set()
            for info in namespace.affecting_others:
                is_running = info.after_quota is not None and info.after_quota.reason is Reason.RUNNING
                if not (is_running and info.demand) or id(info.demand) in seen:
                    continue
                seen.add(id(info.demand))
                for pod in namespace.pods_of(info.workload)[-1:]:
                    for pod_set in info.demand.pod_sets:
                        if pod.node and pod_set.spec.name == pod.pod_set:
                            yield pod.node, pod_set

    def is_autoscaled(self, flavor: str) -> bool:
        """Return whether a flavor or its Nodes bear an autoscaler's marks. For one without Nodes, any Node counts."""
        of_flavor = self._nodes[flavor]
        own_keys = [key for key, _ in of_flavor.flavor.node_labels] + [taint.key for taint in of_flavor.flavor.taints]
        return any(key.startswith(_AUTOSCALER_KEYS) for key in own_keys) or self._any_is_marked(of_flavor.nodes)

    def _any_is_marked(self, nodes: list[Node]) -> bool:
        if id(nodes) not in self._autoscaled:
            keys: set[str] = set()
            for node in nodes or self._view.all(kinds.NODES):
                keys.update(node.labels)
                keys.update(taint.key for taint in node.taints)
            self._autoscaled[id(nodes)] = any(key.startswith(_AUTOSCALER_KEYS) for key in keys)
        return self._autoscaled[id(nodes)]


def flavors_of(pod_set: PodSetDemand) -> tuple[str, ...]:
    """Return the flavors that a pod set with quota was given."""
    return tuple(dict.fromkeys(pod_set.flavors.values()))
