"""Where the scheduler's decision meets Kueue's message.

The objects decide, since a message is often absent or old. It stands in where they cannot be read, and wins about what
only Kueue can know.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ..model.queues import ClusterQueue, FlavorResource
from ..model.requests import Demand
from ..scheduler.evaluate import Decision, Mode
from ..scheduler.flavors import FlavorOptions, UndecidedError, any_assignment
from .findings import FROM_MESSAGE, Finding, NodeCount
from .fit import FitRow, QueueQuota, fit_rows, rows_from_complaints
from .messages import KueueMessage, quota_reason
from .reasons import Reason
from .setup import Setup
from .workload_info import NamespaceContext

_QUEUE_REASONS = (Reason.CLUSTER_QUEUE_MISSING, Reason.CLUSTER_QUEUE_STOPPED, Reason.CLUSTER_QUEUE_INACTIVE)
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


def settled(evidence: Evidence) -> tuple[Finding, ...]:
    """The findings that no amount of free quota would change. Without any, the scheduler decides."""
    demand, message, options = evidence.demand, evidence.message, evidence.options.least
    limits, quote = evidence.limits, message.text if message else None
    if demand.unreadable:
        return (Finding(Reason.UNKNOWN, "quantity", tuple(sorted(demand.unreadable))),)
    uncovered = tuple(dict.fromkeys(each.resource for each in options.uncovered))
    found = [Finding(Reason.RESOURCE_NOT_COVERED, names=uncovered)] if uncovered else []
    if any(not step.flavors for step in options.steps):
        found.append(Finding(Reason.NO_MATCHING_FLAVOR))
    if found:
        return tuple(found)
    if message and _kueue_counts_more(evidence, message) and (said := quota_reason(message)):
        return (Finding(said, FROM_MESSAGE, quote=quote),)
    if _lacks_figures(evidence):
        said = _said_of_quota(options, message) if message else None
        return (Finding(said, FROM_MESSAGE, quote=quote) if said else Finding(Reason.UNKNOWN, "quota", quote=quote),)
    try:
        ever = any_assignment(options.steps, lambda pair: (limits[pair].ceiling or 0) if pair in limits else 0)
    except UndecidedError:
        return (Finding(Reason.UNKNOWN, "budget", quote=quote),)
    return (Finding(Reason.EXCEEDS_MAX_QUOTA),) if ever is None else ()


def reconcile(decision: Decision, evidence: Evidence) -> tuple[Finding, ...]:
    """The findings that follow from what is free now."""
    placement = _placement(evidence) if evidence.options.layout.levels or evidence.setup.topologies is None else ()
    if decision.mode is not Mode.FIT:
        return _SHORT + placement
    if placement:
        return placement
    if evidence.demand.unresolved:
        return (Finding(Reason.UNKNOWN, "unresolved", quote=evidence.message.text if evidence.message else None),)
    return (Finding(Reason.UNKNOWN, "resourceflavors"),) if evidence.setup.flavors is None else ()


def fit_of(evidence: Evidence, quota: QueueQuota, decision: Decision | None) -> list[FitRow]:
    message, options = evidence.message, evidence.options.least
    if message and message.complaints and (_kueue_counts_more(evidence, message) or _lacks_figures(evidence)):
        return rows_from_complaints(message.complaints, evidence.demand.totals)
    return [] if evidence.demand.unreadable else fit_rows(options, quota, decision.flavors if decision else ())


def _lacks_figures(evidence: Evidence) -> bool:
    pairs = (pair for step in evidence.options.steps for pairs in step.flavors.values() for pair in pairs)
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


def _placement(evidence: Evidence) -> tuple[Finding, ...]:
    message, flavors = evidence.message, evidence.options.layout.flavors
    said = message.text if message and message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None
    nodes = {name: count for name, count in evidence.setup.nodes.items() if name in flavors and flavors[name].topology}

    def failed(cause: str, flavor: str | None = None) -> tuple[Finding, ...]:
        count = nodes.get(flavor or "", NodeCount())
        return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, cause, quote=said, flavor=flavor, nodes=count),)

    # A check may be an autoscaler's, and then the Nodes come only after quota is reserved.
    for step in evidence.options.steps if said or not evidence.queue.checks else ():
        if all(name in nodes and not nodes[name].usable for name in step.flavors):
            first = next(iter(step.flavors))
            return failed("labels" if nodes[first].selected else "no_nodes", first)
    if not said:
        return ()
    offered = (name for step in evidence.options.steps for name in step.flavors)
    unlabelled = next((name for name in offered if name in nodes and nodes[name].missing), None)
    return failed("some_labels", unlabelled) if unlabelled else failed(FROM_MESSAGE)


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
