"""Queues that admit nothing, and the missing or inactive objects that they lead to."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from ....model import kinds
from ....model.queues import AdmissionCheck, ClusterQueue, LocalQueue
from ....model.selectors import matches
from ....model.view import View
from ....scheduler.flavors import PROVISIONING
from ...cache.cluster import ClusterState
from ...cache.cluster_queue import QueueState
from ...cache.multikueue import dispatches, groups_of, workers_named
from ...reasons.cluster_queue import admits_namespace
from ...reasons.codes import Cause, Reason
from ...reasons.evidence import NAME_LABEL
from .codes import Problem, ProblemBatches, ProblemCode, Severity
from .spelling import SimilarNames


def reference_problems(cluster: ClusterState) -> ProblemBatches:
    view, rules = cluster.view, _References(cluster)
    for local in view.all(kinds.LOCAL_QUEUES):
        yield rules.of_local_queue(local)
    for state in cluster.queues.values():
        if state.queue:
            yield rules.of_cluster_queue(state.queue, state)
            yield rules.of_selector(state.queue)
    for check in view.all(kinds.ADMISSION_CHECKS):
        yield rules.of_check(check)
    yield rules.of_flavors()
    yield rules.of_workers()


def _severity(stops_a_queue: bool) -> Severity:
    return "error" if stops_a_queue else "warning"


class _References:
    def __init__(self, cluster: ClusterState) -> None:
        self._cluster = cluster
        view = self._view = cluster.view
        self._similar = {kind: SimilarNames(view.of(kind)) for kind in kinds.WATCHED}
        queues = list(view.all(kinds.CLUSTER_QUEUES))
        self._used_checks = {name for queue in queues for name in queue.checks}
        faults = (fault for state in cluster.queues.values() for fault in state.members.faults)
        self._inactive_checks = {name for f in faults if f.cause is Cause.ADMISSION_CHECK_INACTIVE for name in f.names}
        # A manager leaves topology to its workers.
        placing = (queue for queue in queues if not any(dispatches(view, name) for name in queue.checks))
        self._placed_flavors = {name for queue in placing for name in queue.flavors}
        self._refusing: set[str] = set()
        """The ClusterQueues whose selector has been reported on a LocalQueue."""
        namespaces = view.of(kinds.NAMESPACES)
        # Files may hold a few Namespaces, but a list of all has this one.
        whole = "kube-system" in namespaces and not view.skipped_any(kinds.NAMESPACES)
        self._labels = {name: {**each.labels, NAME_LABEL: name} for name, each in namespaces.items()} if whole else None

    def _missing(self, kind: kinds.Kind[kinds.Record], problem: Problem, *names: str) -> Iterator[Problem]:
        if missing := tuple(name for name in dict.fromkeys(names) if self._view.lacks(kind, name)):
            yield problem._replace(names=missing, similar=self._similar[kind].to(*missing))

    def of_local_queue(self, local: LocalQueue) -> Iterator[Problem]:
        problem = partial(Problem, kind="LocalQueue", name=local.name, namespace=local.namespace)
        missing, target = problem("error", ProblemCode.CLUSTER_QUEUE_MISSING), local.cluster_queue
        if local.stop_policy:
            yield problem("warning", ProblemCode.QUEUE_STOPPED, names=(local.stop_policy,))
        if not target:
            yield missing
        elif queue := self._view.of(kinds.CLUSTER_QUEUES).get(target):
            context = self._cluster.namespace(local.namespace).context
            if queue.namespace_selector and admits_namespace(queue, context) is False:
                self._refusing.add(target)
                selector = ", ".join(map(str, queue.namespace_selector))
                yield problem("error", ProblemCode.NAMESPACE_NOT_ALLOWED, names=(target,), quote=selector)
        elif self._view.knows(kinds.CLUSTER_QUEUES):
            yield from self._missing(kinds.CLUSTER_QUEUES, missing, target)
        elif local.active and local.active.reason == "ClusterQueueDoesNotExist":
            yield missing._replace(names=(target,))

    def of_cluster_queue(self, queue: ClusterQueue, state: QueueState) -> Iterator[Problem]:
        problem = partial(Problem, kind="ClusterQueue", name=queue.name)
        if queue.stop_policy:
            yield problem("warning", ProblemCode.QUEUE_STOPPED, names=(queue.stop_policy,))
        yield from self._missing(kinds.FLAVORS, problem("error", ProblemCode.FLAVOR_MISSING), *queue.flavors)
        missing_check = problem("error", ProblemCode.ADMISSION_CHECK_MISSING)
        yield from self._missing(kinds.ADMISSION_CHECKS, missing_check, *queue.checks)
        if (conflict := _conflict(queue, self._view)) and not (queue.active and queue.active.status):
            yield problem("error", ProblemCode.ADMISSION_CHECKS_CONFLICT, cause=conflict, names=queue.checks)
        elif not state.members.inputs.cyclic:
            for fault in state.members.faults:
                if fault.reason is Reason.CLUSTER_QUEUE_INACTIVE and fault.quote:
                    yield problem("error", ProblemCode.CLUSTER_QUEUE_INACTIVE, quote=fault.quote)

    def of_selector(self, queue: ClusterQueue) -> Iterator[Problem]:
        problem, selector = partial(Problem, kind="ClusterQueue", name=queue.name), queue.namespace_selector
        if selector is None:
            yield problem("error", ProblemCode.NO_NAMESPACE_SELECTOR)
        elif self._labels and queue.name not in self._refusing:
            # Those of its own Workloads go first: one of them nearly always matches.
            own = (
                infos[0].context.name for infos in self._cluster.queues[queue.name].members.inputs.by_namespace if infos
            )
            if not any(
                matches(selector, self._labels[name]) for name in chain(own, self._labels) if name in self._labels
            ):
                yield problem("warning", ProblemCode.NO_MATCHING_NAMESPACE, quote=", ".join(map(str, selector)))

    def of_check(self, check: AdmissionCheck) -> Iterator[Problem]:
        problem = partial(Problem, _severity(check.name in self._used_checks), kind="AdmissionCheck", name=check.name)
        no_group = problem(ProblemCode.MULTIKUEUE_CONFIG_MISSING)
        if missing := [*self._missing(kinds.WORKER_GROUPS, no_group, *groups_of(self._view, [check.name]))]:
            yield from missing
        elif check.active and not check.active.status:
            yield problem(ProblemCode.ADMISSION_CHECK_INACTIVE, quote=check.active.message or check.active.reason)
        elif check.name in self._inactive_checks:
            yield problem(ProblemCode.ADMISSION_CHECK_INACTIVE, names=tuple(filter(None, [check.controller])))

    def of_flavors(self) -> Iterator[Problem]:
        for flavor in self._view.all(kinds.FLAVORS):
            if flavor.topology:
                severity = _severity(flavor.name in self._placed_flavors)
                problem = Problem(severity, ProblemCode.TOPOLOGY_MISSING, "ResourceFlavor", flavor.name)
                yield from self._missing(kinds.TOPOLOGIES, problem, flavor.topology)
        for cohort in self._view.all(kinds.COHORTS):
            problem = Problem("warning", ProblemCode.FLAVOR_MISSING, "Cohort", cohort.name)
            yield from self._missing(kinds.FLAVORS, problem, *(pair.flavor for pair in cohort.quotas))

    def of_workers(self) -> Iterator[Problem]:
        used = groups_of(self._view, self._used_checks)
        for group in self._view.all(kinds.WORKER_GROUPS):
            severity = _severity(group.name in used and not workers_named(self._view, group.clusters).usable)
            problem = Problem(severity, ProblemCode.WORKER_CLUSTER_MISSING, "MultiKueueConfig", group.name)
            yield from self._missing(kinds.WORKER_CLUSTERS, problem, *group.clusters)
        for worker in self._view.all(kinds.WORKER_CLUSTERS):
            if worker.broken and worker.active:
                said = worker.active.message or worker.active.reason
                yield Problem(
                    "warning", ProblemCode.WORKER_CLUSTER_INACTIVE, "MultiKueueCluster", worker.name, quote=said
                )


def _conflict(queue: ClusterQueue, view: View) -> str | None:
    checks = view.of(kinds.ADMISSION_CHECKS)
    dispatching = [name for name in dict.fromkeys(queue.checks) if dispatches(view, name)]
    if len(dispatching) != 1:
        return "several" if dispatching else None
    if set(queue.check_flavors.get(dispatching[0], queue.flavors)) != set(queue.flavors):
        return "per_flavor"
    provisions = any(checks[name].controller == PROVISIONING for name in queue.checks if name in checks)
    return "provisioning" if provisions else None
