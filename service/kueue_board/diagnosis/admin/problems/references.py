"""Queues that admit nothing, and the missing or inactive objects that they lead to."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import chain

from ....model import kinds
from ....model.queues import AdmissionCheck, ClusterQueue, Flavor, LocalQueue
from ....model.selectors import LabelIndex
from ....model.view import View
from ....scheduler.flavors import PROVISIONING
from ....scheduler.rules import Rule
from ...cache.cluster import ClusterState
from ...cache.cluster_queue import QueueState
from ...cache.multikueue import dispatches, groups_of, workers_named
from ...reasons.cluster_queue import admits_namespace
from ...reasons.codes import Cause
from ...reasons.evidence import NAME_LABEL
from .codes import Problem, ProblemBatches, ProblemCode, Severity
from .spelling import SimilarNames


def reference_problems(cluster: ClusterState) -> ProblemBatches:
    view = cluster.view
    rules = _ReferenceRules(cluster)
    for local_queue in view.all(kinds.LOCAL_QUEUES):
        yield rules.of_local_queue(local_queue)
    for state in cluster.queues.values():
        if state.queue:
            yield rules.of_cluster_queue(state.queue, state)
            yield _conflicting_topology_flavors(state.queue, cluster.setup.flavors or {})
    for check in view.all(kinds.ADMISSION_CHECKS):
        yield rules.of_check(check)
    yield rules.of_flavors()
    yield rules.of_workers()


def _severity(stops_a_queue: bool) -> Severity:
    return "error" if stops_a_queue else "warning"


def _conflicting_topology_flavors(queue: ClusterQueue, flavors: Mapping[str, Flavor]) -> Iterator[Problem]:
    """Yield a problem if several resource groups offer only flavors with a Topology. A pod set may get only one."""
    with_topology = {name for name in queue.flavors if name in flavors and flavors[name].topology}
    groups = [group for group in queue.groups if group.flavors and with_topology.issuperset(group.flavors)]
    if len(groups) < 2:
        return
    # Groups of different accelerators are never asked for together, but nearly every Pod asks for these.
    stops_jobs = any(name in group.resources for group in groups for name in ("cpu", "memory", "pods"))
    resources = tuple(name for group in groups for name in group.resources[:1])
    code = ProblemCode.TOPOLOGY_FLAVORS_CONFLICT
    yield Problem(_severity(stops_jobs), code, "ClusterQueue", queue.name, names=resources)


class _ReferenceRules:
    """The rules, with the indexes that they share. LocalQueues must be looked at before ClusterQueues' selectors."""

    def __init__(self, cluster: ClusterState) -> None:
        view = cluster.view
        self._cluster = cluster
        self._view = view
        self._similar = {kind: SimilarNames(view.of(kind)) for kind in kinds.WATCHED}
        self._namespace_labels = _labels_of_all_namespaces(view)
        self._reported_selectors: set[str] = set()
        """The ClusterQueues whose selector has been reported on a LocalQueue."""
        self._used_checks: set[str] = set()
        self._placed_flavors: set[str] = set()
        """Those in which this cluster's Kueue places Pods. A MultiKueue manager leaves that to its workers."""
        self._lenders = _pure_lenders(cluster)
        for queue in view.all(kinds.CLUSTER_QUEUES):
            if queue.name in self._lenders:
                continue
            self._used_checks.update(queue.checks)
            if not any(dispatches(view, check) for check in queue.checks):
                self._placed_flavors.update(queue.flavors)
        self._inactive_checks: set[str] = set()
        for state in cluster.queues.values():
            for fault in state.members.faults:
                if fault.cause is Cause.ADMISSION_CHECK_INACTIVE:
                    self._inactive_checks.update(fault.names)

    def _missing(self, kind: kinds.Kind[kinds.Record], problem: Problem, *names: str) -> Iterator[Problem]:
        """Yield the problem, with the names and what may have been meant, if any of the objects does not exist."""
        missing = tuple(name for name in dict.fromkeys(names) if self._view.lacks(kind, name))
        if missing:
            yield problem._replace(names=missing, similar=self._similar[kind].to(*missing))

    def of_local_queue(self, local_queue: LocalQueue) -> Iterator[Problem]:
        problem = partial(Problem, kind="LocalQueue", name=local_queue.name, namespace=local_queue.namespace)
        if local_queue.stop_policy:
            yield problem("warning", ProblemCode.QUEUE_STOPPED, names=(local_queue.stop_policy,))

        missing = problem("error", ProblemCode.CLUSTER_QUEUE_MISSING)
        target = local_queue.cluster_queue
        if not target:
            yield missing
            return
        queue = self._view.of(kinds.CLUSTER_QUEUES).get(target)
        if queue:
            context = self._cluster.namespace(local_queue.namespace).context
            if queue.namespace_selector and admits_namespace(queue, context) is False:
                self._reported_selectors.add(target)
                yield problem("error", ProblemCode.NAMESPACE_NOT_ALLOWED, names=(target,), quote=_selector_text(queue))
        elif self._view.knows(kinds.CLUSTER_QUEUES):
            yield from self._missing(kinds.CLUSTER_QUEUES, missing, target)
        elif local_queue.active and local_queue.active.reason == "ClusterQueueDoesNotExist":
            yield missing._replace(names=(target,))

    def of_cluster_queue(self, queue: ClusterQueue, state: QueueState) -> Iterator[Problem]:
        """Yield a queue's problems. They are warnings on one that only lends, since they keep no Job from starting."""
        only_lends = queue.name in self._lenders
        for problem in chain(self._of_references(queue, state), self._of_selector(queue)):
            yield problem._replace(severity="warning") if only_lends else problem

    def _of_references(self, queue: ClusterQueue, state: QueueState) -> Iterator[Problem]:
        problem = partial(Problem, kind="ClusterQueue", name=queue.name)
        if queue.stop_policy:
            yield problem("warning", ProblemCode.QUEUE_STOPPED, names=(queue.stop_policy,))
        yield from self._missing(kinds.FLAVORS, problem("error", ProblemCode.FLAVOR_MISSING), *queue.flavors)
        missing_check = problem("error", ProblemCode.ADMISSION_CHECK_MISSING)
        yield from self._missing(kinds.ADMISSION_CHECKS, missing_check, *queue.checks)

        conflict = _conflict_of_checks(queue, self._view)
        accepted = queue.active is not None and queue.active.status
        if conflict and not accepted:
            yield problem("error", ProblemCode.ADMISSION_CHECKS_CONFLICT, cause=conflict, names=queue.checks)
        elif not state.members.inputs.cyclic:
            for fault in state.members.faults:
                if fault.cause is Cause.CLUSTER_QUEUE_INACTIVE and fault.quote:
                    yield problem("error", ProblemCode.CLUSTER_QUEUE_INACTIVE, quote=fault.quote)

    @cached_property
    def _namespaces(self) -> LabelIndex:
        return LabelIndex((self._namespace_labels or {}).values())

    def _of_selector(self, queue: ClusterQueue) -> Iterator[Problem]:
        selector = queue.namespace_selector
        if selector is None:
            yield Problem("error", ProblemCode.NO_NAMESPACE_SELECTOR, "ClusterQueue", queue.name)
            return
        if not selector or not self._namespace_labels or queue.name in self._reported_selectors:
            return
        if not self._namespaces.any_matches(selector):
            code = ProblemCode.NO_MATCHING_NAMESPACE
            yield Problem("warning", code, "ClusterQueue", queue.name, quote=_selector_text(queue))

    def of_check(self, check: AdmissionCheck) -> Iterator[Problem]:
        problem = partial(Problem, _severity(check.name in self._used_checks), kind="AdmissionCheck", name=check.name)
        configs = groups_of(self._view, [check.name])
        missing = list(self._missing(kinds.WORKER_GROUPS, problem(ProblemCode.MULTIKUEUE_CONFIG_MISSING), *configs))
        missing += self._of_provisioning(check, problem(ProblemCode.PROVISIONING_CONFIG_MISSING))
        if missing:
            yield from missing
        elif check.active and not check.active.status:
            yield problem(ProblemCode.ADMISSION_CHECK_INACTIVE, quote=check.active.message or check.active.reason)
        elif check.name in self._inactive_checks:
            controllers = (check.controller,) if check.controller else ()
            yield problem(ProblemCode.ADMISSION_CHECK_INACTIVE, names=controllers)

    def _of_provisioning(self, check: AdmissionCheck, problem: Problem) -> Iterator[Problem]:
        """Yield the problem if a provisioning check lacks its ProvisioningRequestConfig."""
        config = provisioning_config_of(check)
        if config:
            yield from self._missing(kinds.PROVISIONING_CONFIGS, problem, config)
        elif check.controller == PROVISIONING and check.active is None and self._view.idle:
            yield problem  # Where Kueue runs, it says so itself.

    def of_flavors(self) -> Iterator[Problem]:
        for flavor in self._view.all(kinds.FLAVORS):
            if flavor.topology and Rule.TOPOLOGY not in self._cluster.setup.rules:
                yield Problem(
                    "warning", ProblemCode.SETTING_NOT_ENABLED, "ResourceFlavor", flavor.name, cause="topology"
                )
            elif flavor.topology:
                severity = _severity(flavor.name in self._placed_flavors)
                problem = Problem(severity, ProblemCode.TOPOLOGY_MISSING, "ResourceFlavor", flavor.name)
                yield from self._missing(kinds.TOPOLOGIES, problem, flavor.topology)
        for cohort in self._view.all(kinds.COHORTS):
            problem = Problem("warning", ProblemCode.FLAVOR_MISSING, "Cohort", cohort.name)
            yield from self._missing(kinds.FLAVORS, problem, *(pair.flavor for pair in cohort.quotas))

    def of_workers(self) -> Iterator[Problem]:
        used_configs = groups_of(self._view, self._used_checks)
        for config in self._view.all(kinds.WORKER_GROUPS):
            stops_a_queue = config.name in used_configs and not workers_named(self._view, config.clusters).usable
            code = ProblemCode.WORKER_CLUSTER_MISSING
            problem = Problem(_severity(stops_a_queue), code, "MultiKueueConfig", config.name)
            yield from self._missing(kinds.WORKER_CLUSTERS, problem, *config.clusters)
        for worker in self._view.all(kinds.WORKER_CLUSTERS):
            if worker.broken and worker.active:
                quote = worker.active.message or worker.active.reason
                code = ProblemCode.WORKER_CLUSTER_INACTIVE
                yield Problem("warning", code, "MultiKueueCluster", worker.name, quote=quote)


def provisioning_config_of(check: AdmissionCheck) -> str | None:
    """Return the name of the ProvisioningRequestConfig of a provisioning check, or None if it names none."""
    kind, _, name = (check.parameters or "").partition("/")
    if check.controller == PROVISIONING and kind == kinds.PROVISIONING_CONFIGS.name:
        return name
    return None


def _pure_lenders(cluster: ClusterState) -> set[str]:
    """Return the ClusterQueues that no LocalQueue leads to, and that have quota of use to one that has LocalQueues."""
    view = cluster.view
    if not view.knows(kinds.LOCAL_QUEUES) or any(kind is kinds.LOCAL_QUEUES for kind, _, _ in view.faults):
        return set()
    in_use = {local_queue.cluster_queue for local_queue in view.all(kinds.LOCAL_QUEUES)}
    lenders = set()
    for state in cluster.trees.values():
        queues = state.tree.members.values()
        wanted = {pair for queue in queues if queue.name in in_use for pair in queue.quotas}
        for queue in queues:
            lent = (pair for pair, quota in queue.quotas.items() if quota.nominal and quota.lending_limit != 0)
            if queue.name not in in_use and not wanted.isdisjoint(lent):
                lenders.add(queue.name)
    return lenders


def _selector_text(queue: ClusterQueue) -> str:
    return ", ".join(str(requirement) for requirement in queue.namespace_selector or ())


def _labels_of_all_namespaces(view: View) -> dict[str, dict[str, str]] | None:
    """Return each namespace's labels, or None unless every namespace can be seen."""
    namespaces = view.of(kinds.NAMESPACES)
    # Files may hold a few Namespaces, but a list of all has this one.
    if "kube-system" not in namespaces or view.skipped_any(kinds.NAMESPACES):
        return None
    return {name: {**namespace.labels, NAME_LABEL: name} for name, namespace in namespaces.items()}


def _conflict_of_checks(queue: ClusterQueue, view: View) -> str | None:
    """Return how the queue breaks Kueue's rule that a MultiKueue check is the only one of its sort, on all flavors."""
    dispatching = [name for name in dict.fromkeys(queue.checks) if dispatches(view, name)]
    if not dispatching:
        return None
    if len(dispatching) > 1:
        return "several"
    if set(queue.check_flavors.get(dispatching[0], queue.flavors)) != set(queue.flavors):
        return "per_flavor"
    checks = view.of(kinds.ADMISSION_CHECKS)
    if any(checks[name].controller == PROVISIONING for name in queue.checks if name in checks):
        return "provisioning"
    return None
