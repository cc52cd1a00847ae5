"""What one caller may see of a cluster. Every table, sentence and warning reads through a ScopedState."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from .diagnosis.cache.cluster import ClusterState
from .diagnosis.cache.cluster_queue import QueueState
from .diagnosis.cache.multikueue import groups_of, worker_names
from .diagnosis.cache.workload import WorkloadInfo
from .diagnosis.reasons.redaction import without_node_details
from .forecast import Estimate, Forecast
from .history.past import Past, PastRecorder
from .model import kinds
from .model.kinds import Kind
from .model.memo import Memo
from .model.queues import ancestry
from .model.steps import Steps
from .model.workload import Workload

_OTHER_WORKLOAD = re.compile(r" ?\(UID: ([^,)\s]*)[^)]*\)")
_PREEMPTOR_PATH = re.compile(r"; preemptor path: [^;]*")
_BAD_SELECTOR = "invalid namespace selector"


class Scope(NamedTuple):
    namespaces: frozenset[str] | None
    """None is all of them."""


EVERYTHING = Scope(None)


class ScopedState:
    def __init__(
        self,
        cluster: ClusterState,
        forecast: Forecast,
        scope: Scope,
        past: Past | None = None,
        memo: Memo | None = None,
    ) -> None:
        self.cluster, self.view, self.forecast, self.scope = cluster, cluster.view, forecast, scope
        self.memo = memo or Memo()
        """Shared by all callers of this state. A result that depends on the caller must have `scope` in its key."""
        self._past = past
        self.now = cluster.view.now
        self.sees_all = scope.namespaces is None
        self._estimated: tuple[Sequence[WorkloadInfo], list[Estimate]] = (), []

    def past(self) -> Steps[Past]:
        """Everyone's. Where the cluster is not being followed, it is what this view tells."""
        if self._past is None:
            self._past = yield from PastRecorder().observe(self.view)
        return self._past

    def estimates(self, infos: Sequence[WorkloadInfo]) -> list[Estimate]:
        """Five columns ask in turn about the same entries."""
        if self._estimated[0] is not infos:
            self._estimated = infos, [self.forecast.estimate(self.cluster, info) for info in infos]
        return self._estimated[1]

    def sees(self, namespace: str) -> bool:
        return self.scope.namespaces is None or namespace in self.scope.namespaces

    def namespaces(self, among: Collection[str] | None = None) -> list[str]:
        """The visible namespaces that hold anything, in order."""
        if among is None:
            among = self.cluster.namespaces if self.scope.namespaces is None else self.scope.namespaces
        return sorted(name for name in among if name in self.cluster.namespaces and self.sees(name))

    def queues_behind(self, namespaces: Iterable[str]) -> set[str | None]:
        names: set[str | None] = set()
        for namespace in map(self.cluster.namespaces.__getitem__, namespaces):
            names.update(namespace.by_queue, (route.cluster_queue for route in namespace.context.local_queues.values()))
        return names

    @cached_property
    def _own_queues(self) -> list[QueueState]:
        return [self.cluster.queues[name] for name in self.queues_behind(self.namespaces()) if name]

    @cached_property
    def _own_names(self) -> dict[str, set[str | None]]:
        """By kind, the cluster-wide objects that a tenant's LocalQueues lead to."""
        queues = [state.queue for state in self._own_queues if state.queue]
        flavors = {name for queue in queues for name in queue.flavors}
        cohorts = self.view.of(kinds.COHORTS)
        checks = {name for queue in queues for name in queue.checks}
        return {
            "ClusterQueue": {state.name for state in self._own_queues},
            "Cohort": {name for queue in queues for name in ancestry(queue.cohort, cohorts)[0]},
            "ResourceFlavor": {*flavors},
            "Topology": {each.topology for each in self.view.all(kinds.FLAVORS) if each.name in flavors},
            "AdmissionCheck": {*checks},
            "MultiKueueConfig": {*groups_of(self.view, checks)},
            "MultiKueueCluster": {*worker_names(self.view, checks)},
        }

    def sees_object(self, kind: str, name: str | None) -> bool:
        return self.sees_all or name in self._own_names.get(kind, ())

    def job_name(self, workload: Workload | None) -> str | None:
        """None for somebody else's."""
        return (workload.job or workload.name) if workload and self.sees(workload.namespace) else None

    def namespace_of(self, workload: Workload | None) -> str | None:
        return workload.namespace if workload and self.sees(workload.namespace) else None

    def quote(self, message: str | None) -> str | None:
        """Return a controller's message without the Nodes, Workloads and namespaces that the caller may not see."""
        if self.sees_all or not message:
            return message
        if message.startswith(_BAD_SELECTOR):
            return _BAD_SELECTOR
        message = without_node_details(message)
        if "UID: " not in message:
            return message
        others = [self.cluster.preemptors.get(uid) for uid in _OTHER_WORKLOAD.findall(message)]
        if others and all(other and self.sees(other.workload.namespace) for other in others):
            return message
        return _PREEMPTOR_PATH.sub("", _OTHER_WORKLOAD.sub("", message))

    def reads(self, kind: Kind[Any], namespace: str | None = None) -> bool:
        """Whether a kind has been read, in that namespace or else in any that the caller sees."""
        if namespace is not None:
            return self.view.knows(kind, namespace)
        return any(
            source_status.loaded and (not name or self.sees(name))
            for name, source_status in self.view.source_statuses[kind].items()
        )

    def can_count(self, namespace: str | None = None) -> tuple[bool, bool]:
        """Whether the pending Workloads can be counted, and whether the others can."""
        workloads = self.reads(kinds.WORKLOADS, namespace)
        return workloads or (self.reads(kinds.VISIBILITY) and not self._loading), workloads

    @cached_property
    def _loading(self) -> bool:
        return any(
            source_status.state == "loading" for source_status in self.view.source_statuses[kinds.WORKLOADS].values()
        )
