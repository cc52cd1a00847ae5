"""Where a set-up would queue a recorded Job, and what it would count for it."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ...diagnosis.cache.cluster import ClusterState, TreeState
from ...diagnosis.cache.members import QueueMembers
from ...diagnosis.cache.workload import WorkloadInfo, workload_info
from ...diagnosis.reasons.cluster_queue import admits_namespace
from ...model import kinds
from ...model.pod_set import Shape
from ...model.requests import Demand
from ...model.workload import Workload
from ...scheduler.evaluate import Mode, evaluate
from ...scheduler.flavors import FlavorOptions
from ...scheduler.ordering import QueueOrder, Request
from ...scheduler.snapshot import CohortSnapshot
from .jobs import RecordedJob


class Route(NamedTuple):
    """What one set-up makes of a Job."""

    cluster_queue: str | None
    options: FlavorOptions | None = None
    """None if it does not get into the queue."""
    priority: int = 0
    fits: bool = False
    """It would be admitted if nothing else ran."""


class Router:
    """Routes Jobs by the set-up of `cluster`, which is `today`'s or an edited one. Equal Jobs share a Route."""

    def __init__(self, cluster: ClusterState, today: ClusterState) -> None:
        self._cluster = cluster
        self._today = today
        self._routes: dict[Hashable, dict[Shape, Route]] = defaultdict(dict)
        self._idle: dict[TreeState, CohortSnapshot] = {}

    def route(self, job: RecordedJob) -> Route:
        standing = (job.priority, job.priority_class, job.held_back, bool(job.runs))
        routes = self._routes[job.namespace, job.local_queue, job.cluster_queue, standing]
        if job.shape not in routes:
            routes[job.shape] = self._find(job)
        return routes[job.shape]

    def _find(self, job: RecordedJob) -> Route:
        workload = Workload(job.namespace, "replayed", None, job.local_queue, None, None, None, shape=job.shape)
        info = workload_info(workload, self._cluster.namespace(job.namespace).context)
        # A team may have left since, and its Jobs still count in the ClusterQueue in which they ran.
        has_left = bool(job.runs) and job.local_queue not in self._today.namespace(job.namespace).context.local_queues
        keeps_its_queue = has_left and info.cluster_queue is None
        name = job.cluster_queue if keeps_its_queue else info.cluster_queue

        state = self._cluster.queues.get(name)
        if name is None or state is None or state.queue is None:
            return Route(name or job.cluster_queue)
        if state.members.faults or job.held_back:
            return Route(name)
        if not keeps_its_queue and (info.obstacles or admits_namespace(state.queue, info.context) is False):
            return Route(name)
        options = _options(state.members, info, job)
        if options is None:
            return Route(name)
        return Route(name, options, self._priority(job), self._fits_when_idle(name, options))

    def _priority(self, job: RecordedJob) -> int:
        """Return its priority, which follows a change to the value of its WorkloadPriorityClass."""
        before = self._today.view.of(kinds.PRIORITY_CLASSES).get(job.priority_class or "")
        after = self._cluster.view.of(kinds.PRIORITY_CLASSES).get(job.priority_class or "")
        # With another value, it has a Pod's PriorityClass of the same name.
        if before and after and job.priority in (None, before.value):
            return after.value or 0
        return job.priority or 0

    def _fits_when_idle(self, name: str, options: FlavorOptions) -> bool:
        tree = self._cluster.tree_of[name]
        if tree not in self._idle:
            self._idle[tree] = tree.snapshot.recounted(())
        request = Request(name, options, QueueOrder(0, 0, 0), subject=None)
        return evaluate(self._idle[tree], request, preempt=False).mode is Mode.FIT


def _options(members: QueueMembers, info: WorkloadInfo, job: RecordedJob) -> FlavorOptions | None:
    request = members.effective_request(info)._replace(message=None)
    if request.demand and request.demand.unresolved and job.runs:
        request = request._replace(demand=_with_what_it_held(request.demand, job))
    return members.flavor_options(request)


def _with_what_it_held(demand: Demand, job: RecordedJob) -> Demand:
    """Add the resources that only Kueue could count, such as the devices of claims, to the last pod set."""
    *others, last = demand.pod_sets
    amounts = dict(last.amounts)
    for (_, resource), amount in job.runs[-1].held.items():
        if resource not in demand.totals and resource != "pods":
            amounts[resource] = amounts.get(resource, 0) + amount
    return replace(demand, pod_sets=(*others, last._replace(amounts=amounts)))
