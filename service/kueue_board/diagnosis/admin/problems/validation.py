"""Objects that cannot be read, or that Kueue would refuse (pkg/webhooks, and the CRDs' rules)."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ....model import kinds
from ....model.queues import ClusterQueue, Cohort
from ....scheduler.domains import HOSTNAME
from ...cache.cluster import ClusterState
from .codes import Problem, ProblemBatches, ProblemCode

SETUP_KINDS = (
    kinds.CLUSTER_QUEUES,
    kinds.LOCAL_QUEUES,
    kinds.COHORTS,
    kinds.FLAVORS,
    kinds.TOPOLOGIES,
    kinds.ADMISSION_CHECKS,
    kinds.WORKER_GROUPS,
    kinds.WORKER_CLUSTERS,
)
BrokenRules = Iterable[tuple[str, Iterable[str]]]
"""Each rule with the names that break it."""


def validation_problems(cluster: ClusterState) -> ProblemBatches:
    view = cluster.view
    yield (
        Problem("error", ProblemCode.UNREADABLE, kind.name, name, namespace, quote=fault.message)
        for (kind, namespace, name), fault in view.faults.items()
        if kind in SETUP_KINDS
    )
    # One that Kueue has given a status was accepted, perhaps by a release with fewer rules.
    for queue in view.all(kinds.CLUSTER_QUEUES):
        yield () if queue.active else _invalid("ClusterQueue", queue.name, _queue_rules(queue))
    for cohort in view.all(kinds.COHORTS):
        yield _invalid("Cohort", cohort.name, [("limit_without_parent", () if cohort.parent else _limited(cohort))])
    for flavor in view.all(kinds.FLAVORS):
        if flavor.topology and not flavor.node_labels:
            yield _invalid("ResourceFlavor", flavor.name, [("topology_without_labels", [flavor.topology])])
    for topology in view.all(kinds.TOPOLOGIES):
        rules = ("repeated", _repeated(topology.levels)), ("hostname_not_last", {HOSTNAME} & {*topology.levels[:-1]})
        yield _invalid("Topology", topology.name, rules)


def _invalid(kind: str, name: str, rules: BrokenRules) -> Iterator[Problem]:
    for cause, breaking in rules:
        if names := tuple(dict.fromkeys(breaking)):
            yield Problem("error", ProblemCode.INVALID_SPEC, kind, name, cause=cause, names=names)


def _limited(holder: ClusterQueue | Cohort) -> list[str]:
    quotas = holder.quotas.items()
    return [pair.resource for pair, quota in quotas if (quota.borrowing_limit, quota.lending_limit) != (None, None)]


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _queue_rules(queue: ClusterQueue) -> BrokenRules:
    yield "limit_without_cohort", () if queue.cohort else _limited(queue)
    quotas = [(pair, quota) for pair, quota in queue.quotas.items() if quota.readable]
    yield "lends_too_much", (pair.resource for pair, q in quotas if (q.lending_limit or 0) > (q.nominal or 0))
    repeated = _repeated(queue.flavors) + _repeated(name for group in queue.groups for name in group.resources)
    yield "repeated", repeated
    listed: dict[str, tuple[str, ...]] = {}
    for flavor, resource in queue.quotas:
        listed[flavor] = (*listed.get(flavor, ()), resource)
    differing = (name for group in queue.groups for name in group.flavors if listed.get(name) != group.resources)
    yield "resources_differ", () if repeated else differing
    yield "check_flavors", (name for on in queue.check_flavors.values() for name in on if name not in queue.flavors)
    yield (
        "borrows_without_reclaim",
        [queue.name] if queue.preempts_while_borrowing and queue.reclaims == "Never" else (),
    )
