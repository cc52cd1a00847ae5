"""Wording for the effects of a change to the set-up."""

from collections.abc import Mapping

from ..diagnosis.admin.what_if import Affected
from ..diagnosis.reasons.codes import Reason
from .preemption import CAUSES
from .units import figure, flavor_names, listing, quantity

_OBSTACLES: Mapping[Reason, str] = {
    Reason.DEACTIVATED: "it is deactivated",
    Reason.LOCAL_QUEUE_MISSING: "its LocalQueue does not exist",
    Reason.LOCAL_QUEUE_STOPPED: "its LocalQueue is stopped",
    Reason.CLUSTER_QUEUE_MISSING: "its ClusterQueue does not exist",
    Reason.CLUSTER_QUEUE_STOPPED: "its ClusterQueue is stopped",
    Reason.CLUSTER_QUEUE_INACTIVE: "its ClusterQueue is inactive",
    Reason.NAMESPACE_NOT_ALLOWED: "its ClusterQueue does not admit its namespace",
    Reason.INVALID_REQUEST: "its request is invalid",
    Reason.RESOURCE_NOT_COVERED: "its ClusterQueue has no quota of a resource that it asks for",
    Reason.NO_MATCHING_FLAVOR: "no flavor of its ClusterQueue suits its Pods",
    Reason.EXCEEDS_MAX_QUOTA: "it asks for more than its ClusterQueue can ever have",
    Reason.TOPOLOGY_PLACEMENT_FAILED: "no topology domain is large enough for it",
}
_UNKNOWN = {
    "budget": "Which Jobs would start or be preempted in the cohort of {} is not known: that takes more work than "
    "one answer may.",
    "unseen": "More Jobs may be affected in the cohort of {}: not all of its queues and Workloads can be read.",
    "topology": "It would have quota in {}, but what the topology's domains have free cannot be read.",
    "message": "It would have quota in {}, but only Kueue can tell whether what holds it back now would end.",
}


def _obstacle(affected: Affected) -> str:
    finding, short = affected.finding, affected.shortage
    assert finding
    if short and short.requested is not None and short.potential_available is not None:
        wanted, most = quantity(short.resource, short.requested), figure(short.resource, short.potential_available)
        return f"it asks for {wanted}, and {affected.cluster_queue} can have at most {most} in {short.flavor}"
    named = finding.reason in (Reason.RESOURCE_NOT_COVERED, Reason.CLUSTER_QUEUE_INACTIVE) and finding.names
    names = f" ({finding.stated}: " if finding.reason is Reason.CLUSTER_QUEUE_INACTIVE else " ("
    names += f"{listing(finding.names)})"
    return _OBSTACLES.get(finding.reason, "not all that decides it can be read") + (names if named else "")


def effect_detail(affected: Affected) -> str:
    flavors = flavor_names(sorted(set(affected.flavors)))
    where = f" in {flavors}" if affected.flavors else ""
    match affected.effect:
        case "starts":
            return f"It would get quota{where} at once."
        case "preempted":
            assert affected.preemptor
            by = f"{affected.preemptor.namespace}/{affected.preemptor.job or affected.preemptor.name}"
            then = f" It would start again at once{where}." if affected.restarts else ""
            return f"It would be preempted by {by}, {CAUSES[affected.cause]}.{then}"
        case "evicted":
            return f"It would lose its quota, since its {affected.cause} would be stopped."
        case "never_starts":
            return f"After the change it can never start: {_obstacle(affected)}."
        case "blocked":
            return f"After the change it needs an administrator: {_obstacle(affected)}."
        case "can_start" if affected.cause:
            return f"It would get quota{where}, but only at the next change in its cohort, such as a Job that ends."
        case "can_start":
            return f"It would wait for its turn. Without the change, {_obstacle(affected)}."
    if affected.cause:
        return _UNKNOWN[affected.cause].format(affected.cluster_queue)
    return f"Whether it can start after the change is not known: {_obstacle(affected)}."
