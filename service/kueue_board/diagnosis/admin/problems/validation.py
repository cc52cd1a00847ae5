"""Objects that cannot be read, or whose records break a rule of Kueue's. `model/api_schema` has the other rules."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ....model import kinds
from ....model.queues import ClusterQueue, Cohort, Flavor, Quota, Topology
from ....model.view import View
from ....scheduler.domains import HOSTNAME
from ...cache.cluster import ClusterState
from .codes import Problem, ProblemBatches, ProblemCode

BrokenRules = Iterator[tuple[str, Iterable[str]]]
"""Each rule with the names that break it, of which there may be none."""


def validation_problems(cluster: ClusterState) -> ProblemBatches:
    view = cluster.view
    yield (
        Problem("error", ProblemCode.UNREADABLE, kind.name, name, namespace, quote=fault.message)
        for (kind, namespace, name), fault in view.faults.items()
        if kind in kinds.SETUP
    )
    # The record of a refused manifest is not what was meant, so what it breaks may be no fault of its own.
    refused = {(name.kind, name.name) for name, flaw in view.manifest_flaws.refused.items() if not flaw.was_stored}
    for batch in _broken_rules(view):
        yield (problem for problem in batch if (problem.kind, problem.name) not in refused)


def _broken_rules(view: View) -> ProblemBatches:
    for queue in view.all(kinds.CLUSTER_QUEUES):
        # One that Kueue has given a status was accepted, perhaps by a release with fewer rules.
        if queue.active is None:
            yield _invalid("ClusterQueue", queue.name, _queue_rules(queue))
    for cohort in view.all(kinds.COHORTS):
        yield _invalid("Cohort", cohort.name, _cohort_rules(cohort))
    for flavor in view.all(kinds.FLAVORS):
        yield _invalid("ResourceFlavor", flavor.name, _flavor_rules(flavor))
    for topology in view.all(kinds.TOPOLOGIES):
        yield _invalid("Topology", topology.name, _topology_rules(topology))


def _invalid(kind: str, name: str, rules: BrokenRules) -> Iterator[Problem]:
    for rule, breaking in rules:
        names = tuple(dict.fromkeys(breaking))
        if names:
            yield Problem("error", ProblemCode.INVALID_SPEC, kind, name, cause=rule, names=names)


def _queue_rules(queue: ClusterQueue) -> BrokenRules:
    if not queue.cohort:
        yield "limit_without_cohort", _resources_with_limits(queue)
    yield "lends_too_much", [pair.resource for pair, quota in queue.quotas.items() if _lends_too_much(quota)]

    repeated = _repeated(queue.flavors) + _repeated(name for group in queue.groups for name in group.resources)
    yield "repeated", repeated
    if not repeated:
        yield "resources_differ", _flavors_with_other_resources(queue)

    flavors_of_checks = [name for flavors in queue.check_flavors.values() for name in flavors]
    yield "check_flavors", [name for name in flavors_of_checks if name not in queue.flavors]
    if queue.preempts_while_borrowing and queue.reclaims == "Never":
        yield "borrows_without_reclaim", [queue.name]


def _cohort_rules(cohort: Cohort) -> BrokenRules:
    if not cohort.parent:
        yield "limit_without_parent", _resources_with_limits(cohort)


def _flavor_rules(flavor: Flavor) -> BrokenRules:
    if flavor.topology and not flavor.node_labels:
        yield "topology_without_labels", [flavor.topology]


def _topology_rules(topology: Topology) -> BrokenRules:
    yield "repeated", _repeated(topology.levels)
    if HOSTNAME in topology.levels[:-1]:
        yield "hostname_not_last", [HOSTNAME]


def _lends_too_much(quota: Quota) -> bool:
    return quota.readable and (quota.lending_limit or 0) > (quota.nominal or 0)


def _resources_with_limits(holder: ClusterQueue | Cohort) -> list[str]:
    return [
        pair.resource
        for pair, quota in holder.quotas.items()
        if quota.borrowing_limit is not None or quota.lending_limit is not None
    ]


def _flavors_with_other_resources(queue: ClusterQueue) -> list[str]:
    """Return the flavors that do not list exactly their group's coveredResources, in that order."""
    listed: dict[str, list[str]] = {}
    for flavor, resource in queue.quotas:
        listed.setdefault(flavor, []).append(resource)
    return [flavor for group in queue.groups for flavor in group.flavors if listed.get(flavor) != list(group.resources)]


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
