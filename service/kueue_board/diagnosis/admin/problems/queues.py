"""Problems as the users of a queue meet them: each fault of an object behind a queue, reported on that queue."""

from collections.abc import Iterable, Iterator
from functools import cache

from ....model import kinds
from ....model.queues import ClusterQueue, ancestry
from ...cache.cluster import ClusterState
from ...cache.multikueue import dispatches, groups_of, worker_names
from .codes import Problem, ProblemCode

_SPOILING = frozenset(
    {
        ProblemCode.ADMISSION_CHECK_INACTIVE,
        ProblemCode.ADMISSION_CHECK_MISSING,
        ProblemCode.ADMISSION_CHECKS_CONFLICT,
        ProblemCode.CLUSTER_QUEUE_INACTIVE,
        ProblemCode.COHORT_CYCLE,
        ProblemCode.FLAVOR_HAS_NO_NODES,
        ProblemCode.FLAVOR_MISSING,
        ProblemCode.MULTIKUEUE_CONFIG_MISSING,
        ProblemCode.NO_NAMESPACE_SELECTOR,
        ProblemCode.NO_QUOTA,
        ProblemCode.NODES_LACK_TOPOLOGY_LABEL,
        ProblemCode.PROVISIONING_CONFIG_MISSING,
        ProblemCode.QUEUE_STOPPED,
        ProblemCode.QUOTA_EXCEEDS_NODES,
        ProblemCode.TOPOLOGY_FLAVORS_CONFLICT,
        ProblemCode.TOPOLOGY_MISSING,
        ProblemCode.WORKER_CLUSTER_INACTIVE,
        ProblemCode.WORKER_CLUSTER_MISSING,
    }
)
"""The faults that keep Jobs from running. A tenant is told of them, so none may rest on what it may not learn."""
_ABOUT_NODES = (ProblemCode.FLAVOR_HAS_NO_NODES, ProblemCode.NODES_LACK_TOPOLOGY_LABEL, ProblemCode.QUOTA_EXCEEDS_NODES)


class QueueProblems:
    """Finds, among a cluster's problems, those that spoil a queue."""

    def __init__(self, cluster: ClusterState, problems: Iterable[Problem]) -> None:
        self._cluster = cluster
        self._by_object: dict[tuple[str, str], list[Problem]] = {}
        for problem in problems:
            if problem.code in _SPOILING and problem.kind != "LocalQueue":
                self._by_object.setdefault((problem.kind, problem.name), []).append(problem)
        self.spoiling = cache(self._spoiling)

    def on_cluster_queue(self, name: str) -> Iterator[Problem]:
        """Yield a ClusterQueue's own faults that spoil it, and those of the objects behind it."""
        for origin in self.spoiling(name):
            if origin.kind == "ClusterQueue":
                yield origin
            else:
                yield Problem(origin.severity, origin.code, "ClusterQueue", name, origin=origin)

    def on_local_queues(self, namespace: str) -> Iterator[Problem]:
        """Yield the faults of the objects behind each LocalQueue of a namespace."""
        for name, local_queue in self._cluster.view.of(kinds.LOCAL_QUEUES, namespace).items():
            for origin in self.spoiling(local_queue.cluster_queue):
                yield Problem(origin.severity, origin.code, "LocalQueue", name, namespace, origin=origin)

    def _spoiling(self, name: str | None) -> list[Problem]:
        queue = self._cluster.view.of(kinds.CLUSTER_QUEUES).get(name or "")
        if queue is None or not self._by_object:
            return []
        behind = [problem for key in self._objects_behind(queue) for problem in self._by_object.get(key, ())]
        narrowed = [self._as_it_affects(queue, problem) for problem in behind]
        return [problem for problem in narrowed if problem]

    def _objects_behind(self, queue: ClusterQueue) -> list[tuple[str, str]]:
        """Return the kind and name of a ClusterQueue, and of each object that it depends on."""
        view = self._cluster.view
        cohorts, _ = ancestry(queue.cohort, view.of(kinds.COHORTS))
        names = {
            "ClusterQueue": [queue.name],
            "Cohort": cohorts,
            "ResourceFlavor": queue.flavors,
            "AdmissionCheck": queue.checks,
            "MultiKueueConfig": groups_of(view, queue.checks),
            "MultiKueueCluster": worker_names(view, queue.checks),
        }
        return [(kind, name) for kind, of_kind in names.items() for name in dict.fromkeys(of_kind)]

    def _as_it_affects(self, queue: ClusterQueue, problem: Problem) -> Problem | None:
        """Return the problem with only this queue's part in it, or None if the queue does not suffer from it."""
        if problem.kind == "Cohort":
            return problem if problem.code is ProblemCode.COHORT_CYCLE else None
        if problem.code is ProblemCode.TOPOLOGY_MISSING:
            is_manager = any(dispatches(self._cluster.view, check) for check in queue.checks)
            return None if is_manager else problem
        layout = self._cluster.queues[queue.name].members.layout
        if problem.code in _ABOUT_NODES and (layout is None or problem.name in layout.delayed):
            return None
        if problem.code is ProblemCode.QUOTA_EXCEEDS_NODES:
            return _with_own_excess(queue, problem)
        return problem


def _with_own_excess(queue: ClusterQueue, problem: Problem) -> Problem | None:
    """Return the problem with the queue's own quotas in place of all queues' sums, if those alone exceed the Nodes."""
    offered = [fact for fact in problem.quotas if fact.pair in queue.quotas]
    own = [fact._replace(amount=queue.quotas[fact.pair].nominal or 0) for fact in offered]
    excess = tuple(fact for fact in own if fact.amount > fact.bound)
    return problem._replace(quotas=excess, cause="one_queue") if excess else None
