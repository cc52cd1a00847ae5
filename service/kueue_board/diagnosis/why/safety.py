"""How safe one Job is that holds quota, or that a dry run would start: who threatens it, and what would end that."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property

from ...model import kinds
from ...model.queues import FlavorResource, PriorityClass
from ...scheduler.flavors import UndecidedError
from ...scheduler.ordering import QueueOrder
from ...scheduler.quota import Quantity
from ...scheduler.snapshot import Budget, CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.exposure import Exposure, QueueExposure, TreeExposure
from ..cache.workload import WorkloadInfo
from .prediction import MOST_WORK, Prediction
from .requeue import cycles_after_edit


@dataclass(eq=False)
class Safety:
    """The facts about one Job's hold on its quota."""

    cluster: ClusterState
    info: WorkloadInfo
    usage: Quantity
    queue: QueueExposure
    victims: Set[WorkloadInfo] = frozenset()
    """The Workloads that a dry run's start would have preempted."""

    @cached_property
    def _order(self) -> QueueOrder:
        return self.cluster.queues[self.info.cluster_queue].members.line.order(self.info)

    @property
    def priority(self) -> int:
        return -self._order.negative_priority

    @cached_property
    def exposure(self) -> Exposure:
        return self.queue.of(self.info, self.usage, self._order)

    @property
    def borrowed(self) -> Mapping[FlavorResource, int]:
        """Return what its queue holds above its nominal quota."""
        return self.queue.borrowed

    @cached_property
    def earlier_candidates(self) -> int | None:
        """Return how many Workloads of its queue hold some of the same quota, and come before it as candidates."""
        state = self.cluster.queues[self.info.cluster_queue]
        if not self.exposure.exposed or state.misses_workloads(self.cluster.view.now):
            return None
        held = {pair for pair, amount in self.usage.items() if amount}
        remaining = (admitted for admitted in state.members.admitted if admitted.request.subject not in self.victims)
        rivals = [admitted for admitted in remaining if not held.isdisjoint(admitted.usage)]
        own = next((admitted for admitted in rivals if admitted.request.subject is self.info), None)
        if own is None:
            # It would be the latest to be admitted, and so the first of its priority.
            return sum(admitted.order.priority < self.priority for admitted in rivals)
        return sum(admitted.order < own.order for admitted in rivals)

    @cached_property
    def preemptor(self) -> WorkloadInfo | None:
        """Return the waiting Workload for which Kueue's next cycles preempt it."""
        snapshot = self.cluster.snapshot(self.info.cluster_queue)
        if not (snapshot and self.info.after_quota and self.exposure.exposed) or self.cluster.health.not_working:
            return None
        try:
            return _first_preemptor(self.cluster, snapshot.copy(Budget(MOST_WORK)), self.info)
        except UndecidedError:
            return None

    @cached_property
    def safe_class(self) -> PriorityClass | None:
        """Return the lowest class that nothing could preempt, among those that its namespace uses."""
        if not self.exposure.exposed:
            return None
        in_use = self.cluster.namespace(self.info.workload.namespace).priority_classes
        classes = [candidate for candidate in self.cluster.view.all(kinds.PRIORITY_CLASSES) if candidate.name in in_use]
        for candidate in sorted(classes, key=lambda candidate: (candidate.value or 0, candidate.name)):
            resubmitted = QueueOrder(self._order.usage, -(candidate.value or 0), self.cluster.view.now)
            if self.queue.of(self.info, self.usage, resubmitted).safe:
                return candidate
        return None


def safety_of(cluster: ClusterState, info: WorkloadInfo, prediction: Prediction | None) -> Safety | None:
    """Return the safety of a Workload with quota, or of a dry run's predicted start. It is None for any other."""
    queue = info.cluster_queue
    if queue is None or queue not in cluster.tree_of:
        return None
    if info.after_quota:
        if not info.workload.has_quota or info.demand is None:
            return None
        return Safety(cluster, info, info.usage, cluster.queue_exposure(queue))
    if info.submitted or not (prediction and prediction.admitted and prediction.decision):
        return None
    started = cluster.tree_of[queue].snapshot.copy()
    for victim in prediction.victims:
        started.reserve(victim.workload.request.queue, victim.workload.usage, -1)
    started.reserve(queue, prediction.decision.usage)
    exposure = TreeExposure(cluster.view, started, cluster.queues).of_queue(queue)
    return Safety(cluster, info, prediction.decision.usage, exposure, prediction.gone)


def limit_at(info: WorkloadInfo) -> int | None:
    """Return when an admitted Workload reaches Kueue's time limit or its Job's deadline, whichever is first."""
    workload = info.workload
    if workload.status != "admitted":
        return None
    ends = []
    admitted_at = workload.since("Admitted")
    if admitted_at is not None and workload.time_limit is not None:
        ends.append(admitted_at + max(0, workload.time_limit - workload.past_run_seconds))
    job = info.job
    if job and job.deadline is not None and job.started is not None and not job.suspended:
        ends.append(job.started + job.deadline)
    return min(ends, default=None)


def _first_preemptor(cluster: ClusterState, snapshot: CohortSnapshot, info: WorkloadInfo) -> WorkloadInfo | None:
    for cycle in cycles_after_edit(cluster, snapshot, edited=()):
        for head in cycle.preemptors if cycle else ():
            if any(victim.workload.request.subject is info for victim in head.decision.targets):
                preemptor: WorkloadInfo = head.request.subject
                return preemptor
    return None
