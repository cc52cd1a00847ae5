"""Where the scheduler's decision meets Kueue's message.

The objects decide, since a message is often absent or old. It stands in where they cannot be read, and wins about what
only Kueue can know.
"""

import re
from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from ..model.queues import ClusterQueue, FlavorResource
from ..model.requests import Demand
from ..scheduler.evaluate import Decision, Mode
from ..scheduler.flavors import FlavorOptions, FlavorStep, UndecidedError, any_assignment
from .findings import FROM_MESSAGE, TOO_LARGE, UNLESS_CONFIGURED, Finding
from .fit import FitRow, QueueQuota, fit_rows, rows_from_complaints
from .messages import KueueMessage, quota_reason
from .nodes import FlavorNodes
from .reasons import Reason
from .setup import Setup
from .workload_info import NamespaceContext

_QUEUE_REASONS = (Reason.CLUSTER_QUEUE_MISSING, Reason.CLUSTER_QUEUE_STOPPED, Reason.CLUSTER_QUEUE_INACTIVE)
_ONLY_ABOUT_ROOM = re.compile(r"allows? to fit|no topology domains at level")
_SHORT = (Finding(Reason.WAITING_FOR_QUOTA),)


class Limits(NamedTuple):
    """The part of a quota that does not change with its usage."""

    ceiling: int | None
    usage_known: bool


class Evidence(NamedTuple):
    """What is known of one request to a ClusterQueue that can be read."""

    queue: ClusterQueue
    setup: Setup
    demand: Demand
    message: KueueMessage | None
    options: FlavorOptions
    limits: Mapping[FlavorResource, Limits]
    nodes: Mapping[str, FlavorNodes]
    refused: Container[str | None]
    """The resources for which Kueue has refused a Workload of this queue."""


def settled(evidence: Evidence) -> tuple[Finding, ...]:
    """The findings that no amount of free quota would change. Without any, the scheduler decides."""
    demand, message, options = evidence.demand, evidence.message, evidence.options.least
    limits, quote = evidence.limits, message.text if message else None
    if demand.unreadable:
        return (Finding(Reason.UNKNOWN, "quantity", tuple(sorted(demand.unreadable))),)
    uncovered = tuple(dict.fromkeys(each.resource for each in options.uncovered))
    # Kueue's configuration can exclude a resource that no queue covers.
    proven = evidence.setup.config or any(n in evidence.refused or n in evidence.setup.under_quota for n in uncovered)
    found = [Finding(Reason.RESOURCE_NOT_COVERED, "" if proven else UNLESS_CONFIGURED, uncovered)] if uncovered else []
    if any(not step.flavors for step in options.steps):
        found.append(Finding(Reason.NO_MATCHING_FLAVOR))
    if found:
        return tuple(found)
    if message and _kueue_counts_more(evidence, message) and (said := quota_reason(message)):
        return (Finding(said, FROM_MESSAGE, quote=quote),)
    if _lacks_figures(evidence):
        said = _said_of_quota(options, message) if message else None
        return (Finding(said, FROM_MESSAGE, quote=quote) if said else Finding(Reason.UNKNOWN, "quota", quote=quote),)

    def ceiling(pair: FlavorResource) -> int:
        return (limits[pair].ceiling or 0) if pair in limits else 0

    try:
        if any_assignment(options.steps, ceiling) is None:
            return (Finding(Reason.EXCEEDS_MAX_QUOTA),)
        if (
            evidence.nodes
            and any_assignment((_large_enough(evidence, step) for step in options.steps), ceiling) is None
        ):
            return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, TOO_LARGE),)
    except UndecidedError:
        return (Finding(Reason.UNKNOWN, "budget", quote=quote),)
    return ()


def _large_enough(evidence: Evidence, step: FlavorStep) -> FlavorStep:
    """Without the flavors whose topology could not hold the Pods even if it were empty."""

    def could_hold(flavor: str) -> bool:
        placed = flavor in evidence.nodes and flavor not in evidence.options.layout.delayed
        room = evidence.nodes[flavor].empty if placed else None
        return room is None or room.holds(step.pod_sets)

    return step._replace(flavors={name: pairs for name, pairs in step.flavors.items() if could_hold(name)})


def reconcile(
    decision: Decision, evidence: Evidence, available: Callable[[FlavorResource], int]
) -> tuple[Finding, ...]:
    """The findings that follow from what is free now."""
    if decision.unplaced:
        return (_no_room(evidence, decision.unplaced.flavor, None),)
    placement = _placement(evidence) if evidence.options.layout.levels or evidence.setup.topologies is None else ()
    if decision.mode is not Mode.FIT:
        if len(evidence.options.steps) > 1 and all(available(pair) == n.ceiling for pair, n in evidence.limits.items()):
            # Some assignment fits. Kueue does not find it, and there is no quota to wait for.
            return (Finding(Reason.UNKNOWN, "flavor_order", quote=evidence.message.text if evidence.message else None),)
        return _SHORT + placement
    if placement:
        return placement
    if evidence.demand.unresolved:
        return (Finding(Reason.UNKNOWN, "unresolved", quote=evidence.message.text if evidence.message else None),)
    return (Finding(Reason.UNKNOWN, "resourceflavors"),) if evidence.setup.flavors is None else ()


def free_by_resource(quota: QueueQuota) -> Mapping[str, int]:
    """Over all flavors, without the resources of which that is unknown."""
    free: dict[str, int] = {}
    for pair, status in quota.items():
        free[pair.resource] = free.get(pair.resource, 0) + (status.available or 0)
    unknown = {pair.resource for pair, status in quota.items() if status.available is None}
    return {name: amount for name, amount in free.items() if name not in unknown}


def still_short(found: tuple[Finding, ...], demand: Demand | None, free: Mapping[str, int]) -> bool:
    """Whether one that was short of quota plainly still is. That spares the scheduler most of a backlog."""
    if not (found and found[0] is _SHORT[0] and demand) or any(each.spec.min_pods for each in demand.pod_sets):
        return False
    return any(amount > free.get(name, amount) for name, amount in demand.totals.items())


def fit_of(evidence: Evidence, quota: QueueQuota, decision: Decision | None) -> list[FitRow]:
    message, options = evidence.message, (decision and decision.options) or evidence.options.least
    if message and message.complaints and (_kueue_counts_more(evidence, message) or _lacks_figures(evidence)):
        return rows_from_complaints(message.complaints, evidence.demand.totals)
    return [] if evidence.demand.unreadable else fit_rows(options, quota, decision.flavors if decision else ())


def _lacks_figures(evidence: Evidence) -> bool:
    offers = {id(step.flavors): step.flavors for step in evidence.options.steps}  # Most steps share theirs.
    pairs = (pair for flavors in offers.values() for pairs in flavors.values() for pair in pairs)
    return any(pair in evidence.limits and not evidence.limits[pair].usage_known for pair in pairs)


def _kueue_counts_more(evidence: Evidence, message: KueueMessage) -> bool:
    """Whether Kueue is short, in every flavor, of a resource that only its configuration can have added."""
    if evidence.demand.source != "estimate" or message.outdated:
        return False
    named = {each.flavor for each in message.complaints}
    added = {each.resource for each in message.complaints} - {None, "pods", *evidence.demand.totals}
    groups = evidence.queue.groups
    return any(named >= {f for group in groups if name in group.resources for f in group.flavors} for name in added)


def _said_of_quota(options: FlavorOptions, message: KueueMessage) -> Reason | None:
    said = quota_reason(message) or (message.obstacle if message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None)
    named = {each.flavor for each in message.complaints}
    # A message may leave flavors out, and then it does not prove "never".
    whole = any(named.issuperset(step.flavors) for step in options.steps)
    return said if said and (whole or not said.info.never_starts) else None


def _no_room(evidence: Evidence, flavor: str, quote: str | None) -> Finding:
    count = evidence.nodes[flavor].count
    cause = (
        "no_nodes" if not count.selected else "labels" if not count.usable else "some_labels" if count.missing else ""
    )
    return Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, cause, quote=quote, flavor=flavor, nodes=count)


def _placement(evidence: Evidence) -> tuple[Finding, ...]:
    """What can be told where the scheduler has not placed the Pods, or not in all that Kueue knows of."""
    message, options, nodes = evidence.message, evidence.options, evidence.nodes
    said = message.text if message and message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None
    for step in options.steps:
        placed = (name in nodes and (said or name not in options.layout.delayed) for name in step.flavors)
        if all(placed) and not any(nodes[name].count.usable for name in step.flavors):
            return (_no_room(evidence, next(iter(step.flavors)), said),)
    offered = [name for step in options.steps for name in step.flavors if name in nodes]
    modelled = offered and evidence.setup.room_known and all(nodes[name].topology for name in offered)
    if not said or (modelled and _ONLY_ABOUT_ROOM.search(said)):
        return ()
    if unlabelled := next((name for name in offered if nodes[name].count.missing), None):
        return (_no_room(evidence, unlabelled, said),)
    return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, FROM_MESSAGE, quote=said),)


def from_message_only(
    context: NamespaceContext, local_queue: str | None, message: KueueMessage | None
) -> list[Finding]:
    """What can be told without the ClusterQueue: from the LocalQueue's condition and from Kueue's message."""
    route = context.routes.get(local_queue or "")
    if route and route.inactive and route.inactive.reason == "ClusterQueueDoesNotExist":
        return [Finding(Reason.CLUSTER_QUEUE_MISSING, FROM_MESSAGE, quote=route.inactive.message)]
    if route and route.inactive and route.inactive.reason == "ClusterQueueIsInactive":
        return [Finding(Reason.CLUSTER_QUEUE_INACTIVE, FROM_MESSAGE, quote=route.inactive.message)]
    found = []
    if message:
        # A LocalQueue that is in order shows that any message against the ClusterQueue is old.
        told = (Reason.NAMESPACE_NOT_ALLOWED, Reason.TOPOLOGY_PLACEMENT_FAILED, *(() if route else _QUEUE_REASONS))
        reasons = message.obstacle if message.obstacle in told else None, quota_reason(message)
        found = [Finding(reason, FROM_MESSAGE, quote=message.text) for reason in reasons if reason]
    cause = "clusterqueues" if route or context.all_routes_known else "localqueues"
    return found or [Finding(Reason.UNKNOWN, cause, quote=message.text if message else None)]
