"""Wording for the effects of a change to the set-up."""

from collections.abc import Mapping

from ..diagnosis.admin.what_if import Affected
from ..diagnosis.reasons.codes import Reason
from .preemption import PREEMPTION_REASONS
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
_UNKNOWN_EFFECTS = {
    "budget": "Which Jobs would start or be preempted in the cohort of {queue} is not known: that takes more work than "
    "one answer may.",
    "unseen": "More Jobs may be affected in the cohort of {queue}: not all of its queues and Workloads can be read.",
    "topology": "It would have quota in {queue}, but what the topology's domains have free cannot be read.",
    "message": "It would have quota in {queue}, but only Kueue can tell whether what holds it back now would end.",
}


def effect_detail(affected: Affected) -> str:
    """Return a sentence for what the change would do to one Job."""
    match affected.effect:
        case "starts":
            return f"It would get quota{_in_flavors(affected)} at once."
        case "preempted":
            return _preempted(affected)
        case "evicted":
            return f"It would lose its quota, since its {affected.cause} would be stopped."
        case "never_starts":
            return f"After the change it can never start: {_obstacle(affected)}."
        case "blocked":
            return f"After the change it needs an administrator: {_obstacle(affected)}."
        case "can_start" if affected.cause:
            return (
                f"It would get quota{_in_flavors(affected)}, but only at the next change in its cohort, such as a Job "
                "that ends."
            )
        case "can_start":
            return f"It would wait for its turn. Without the change, {_obstacle(affected)}."
        case "unknown" if affected.cause:
            return _UNKNOWN_EFFECTS[affected.cause].format(queue=affected.cluster_queue)
        case "unknown":
            return f"Whether it can start after the change is not known: {_obstacle(affected)}."


def _in_flavors(affected: Affected) -> str:
    flavors = sorted(set(affected.flavors))
    return f" in {flavor_names(flavors)}" if flavors else ""


def _preempted(affected: Affected) -> str:
    preemptor = affected.preemptor
    assert preemptor
    name = f"{preemptor.namespace}/{preemptor.job or preemptor.name}"
    text = f"It would be preempted by {name}, {PREEMPTION_REASONS[affected.cause]}."
    if affected.restarts:
        text += f" It would start again at once{_in_flavors(affected)}."
    return text


def _obstacle(affected: Affected) -> str:
    """Return a clause that says what keeps the Job from starting."""
    shortage = affected.shortage
    if shortage and shortage.requested is not None and shortage.potential_available is not None:
        request = quantity(shortage.resource, shortage.requested)
        most = figure(shortage.resource, shortage.potential_available)
        return f"it asks for {request}, and {affected.cluster_queue} can have at most {most} in {shortage.flavor}"

    finding = affected.finding
    assert finding
    obstacle = _OBSTACLES.get(finding.reason, "not all that decides it can be read")
    if finding.names and finding.reason is Reason.RESOURCE_NOT_COVERED:
        return f"{obstacle} ({listing(finding.names)})"
    if finding.names and finding.reason is Reason.CLUSTER_QUEUE_INACTIVE:
        return f"{obstacle} ({finding.stated}: {listing(finding.names)})"
    return obstacle
