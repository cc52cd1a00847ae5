"""A cluster's state as one caller may see it. Every table, sentence and warning reads through a ScopedState."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple

from ..diagnosis.cache.cluster import ClusterState
from ..diagnosis.cache.multikueue import groups_of, worker_names
from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.cluster_queue import admits_namespace
from ..forecast import Estimate, Forecast
from ..forecast.replay.effort import FOR_A_REQUEST
from ..history.record import Record
from ..model import kinds
from ..model.kinds import Kind
from ..model.memo import Memo
from ..model.queues import LocalQueue, ancestry
from ..model.workload import Workload
from .redaction import redacted


class Scope(NamedTuple):
    """The namespaces that a caller may see."""

    namespaces: frozenset[str] | None
    """None is all of them."""


EVERYTHING = Scope(None)


class Countable(NamedTuple):
    """Which Workloads can be counted. The visibility API tells only of the pending ones."""

    pending: bool
    others: bool


class ScopedState:
    """One state of the cluster, with the answers to what a caller may see of it."""

    def __init__(
        self,
        cluster: ClusterState,
        forecast: Forecast,
        scope: Scope,
        record: Record | None = None,
        memo: Memo | None = None,
    ) -> None:
        self.cluster = cluster
        self.view = cluster.view
        self.now = cluster.view.now
        self.forecast = forecast
        self.scope = scope
        self.sees_all = scope.namespaces is None
        self.memo = memo or Memo()
        """Shared by all callers of this state. A result that depends on the caller must have `scope` in its key."""
        self.record = record or Record()
        """It holds every namespace, so whatever reads it must apply the scope."""
        self.replay_effort = FOR_A_REQUEST
        """A command lifts the budget, since nobody else waits for it."""
        self._last_batch: Sequence[WorkloadInfo] = ()
        self._last_estimates: list[Estimate] = []

    def estimates(self, infos: Sequence[WorkloadInfo]) -> list[Estimate]:
        """Return each Workload's start estimate, cached for the last batch, since five columns ask in turn."""
        if self._last_batch is not infos:
            self._last_estimates = [self.forecast.estimate(self.cluster, info) for info in infos]
            self._last_batch = infos
        return self._last_estimates

    # Namespaces and their Workloads

    def sees(self, namespace: str) -> bool:
        return self.scope.namespaces is None or namespace in self.scope.namespaces

    def namespaces(self, among: Collection[str] | None = None) -> list[str]:
        """Return the visible namespaces that hold anything, in order."""
        if among is None:
            among = self.cluster.namespaces if self.scope.namespaces is None else self.scope.namespaces
        return sorted(name for name in among if name in self.cluster.namespaces and self.sees(name))

    def job_name(self, workload: Workload | None) -> str | None:
        """Return the name of a Workload's Job, or else its own; None if the caller may not see it."""
        if workload is None or not self.sees(workload.namespace):
            return None
        return workload.job or workload.name

    def namespace_of(self, workload: Workload | None) -> str | None:
        """Return a Workload's namespace, or None if the caller may not see it."""
        if workload is None or not self.sees(workload.namespace):
            return None
        return workload.namespace

    def quote(self, message: str | None) -> str | None:
        """Return a controller's message without the Nodes, Workloads and namespaces that the caller may not see."""
        if self.sees_all or not message:
            return message
        return redacted(message, self._sees_preemptor)

    def _sees_preemptor(self, uid: str) -> bool:
        preemptor = self.cluster.preemptors.get(uid)
        return preemptor is not None and self.sees(preemptor.workload.namespace)

    # Cluster-wide objects

    def queues_behind(self, namespaces: Iterable[str]) -> set[str | None]:
        """Return the ClusterQueues that these namespaces' Workloads are in, or that their LocalQueues lead to."""
        names: set[str | None] = set()
        for namespace in namespaces:
            state = self.cluster.namespaces[namespace]
            names.update(state.by_queue)
            names.update(route.cluster_queue for route in state.context.local_queues.values())
        return names

    def sees_object(self, kind: str, name: str | None) -> bool:
        """Return whether the caller may see a cluster-wide object."""
        return self.sees_all or name in self._own_objects.get(kind, ())

    @cached_property
    def _own_objects(self) -> Mapping[str, Set[str | None]]:
        """Return, by kind, the names of the cluster-wide objects that a tenant's LocalQueues lead to."""
        states = [self.cluster.queues[name] for name in self.queues_behind(self.namespaces()) if name]
        queues = [state.queue for state in states if state.queue]
        flavors = {name for queue in queues for name in queue.flavors}
        checks = {name for queue in queues for name in queue.checks}
        cohorts: set[str] = set()
        for queue in queues:
            ancestors, _ = ancestry(queue.cohort, self.view.of(kinds.COHORTS))
            cohorts.update(ancestors)
        return {
            "ClusterQueue": {state.name for state in states},
            "Cohort": cohorts,
            "ResourceFlavor": flavors,
            "Topology": {flavor.topology for flavor in self.view.all(kinds.FLAVORS) if flavor.name in flavors},
            "AdmissionCheck": checks,
            "MultiKueueConfig": set(groups_of(self.view, checks)),
            "MultiKueueCluster": set(worker_names(self.view, checks)),
        }

    def is_refused(self, local_queue: LocalQueue) -> bool:
        """Return whether a LocalQueue's ClusterQueue is known not to admit its namespace."""
        queue = self.cluster.queues[local_queue.cluster_queue].queue
        context = self.cluster.namespaces[local_queue.namespace].context
        return queue is not None and admits_namespace(queue, context) is False

    @cached_property
    def closed_queues(self) -> Set[str | None]:
        """Return the ClusterQueues that a tenant's LocalQueues lead to, and that admit none of those."""
        if self.sees_all:
            return frozenset()
        own = [queue for name in self.namespaces() for queue in self.view.of(kinds.LOCAL_QUEUES, name).values()]
        open_queues = {queue.cluster_queue for queue in own if not self.is_refused(queue)}
        return {queue.cluster_queue for queue in own} - open_queues

    # What has been read

    def reads(self, kind: Kind[Any], namespace: str | None = None) -> bool:
        """Return whether a kind has been read, in that namespace or else in any that the caller sees."""
        if namespace is not None:
            return self.view.knows(kind, namespace)
        return any(
            source_status.loaded and (not name or self.sees(name))
            for name, source_status in self.view.source_statuses[kind].items()
        )

    def can_count(self, namespace: str | None = None) -> Countable:
        """Return which Workloads can be counted, in that namespace or else in those that the caller sees."""
        if self.reads(kinds.WORKLOADS, namespace):
            return Countable(pending=True, others=True)
        return Countable(pending=self.reads(kinds.VISIBILITY) and not self._workloads_loading, others=False)

    @cached_property
    def _workloads_loading(self) -> bool:
        source_statuses = self.view.source_statuses[kinds.WORKLOADS].values()
        return any(source_status.state == "loading" for source_status in source_statuses)
