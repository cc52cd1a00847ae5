"""Wording for the effects of a change to the set-up."""

from collections.abc import Mapping, Sequence

from ..diagnosis.admin.changes import FieldChange, Overdraft
from ..diagnosis.admin.what_if import Affected, Displacement
from ..diagnosis.cache.tally import Tally
from ..diagnosis.reasons.codes import Reason
from ..model import kinds
from ..model.workload import Workload
from .preemption import PREEMPTION_REASONS, priorities_note
from .room import outage_note, shortage_clause
from .units import counted, figure, flavor_names, listing, quantity

_MOST_OVERDRAFTS = 5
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
    "budget": "Which Jobs would start or be preempted in the cohort of {queue} is not known: working that out would "
    "take too long.",
    "unseen": "More Jobs may be affected in the cohort of {queue}: not all of its queues and Workloads can be read.",
    "topology": "It would have quota in {queue}, but what the topology's domains have free cannot be read.",
    "pods": "It may be on these Nodes: it holds quota of their flavor, and its Pods cannot be seen.",
    "message": "It would have quota in {queue}, but only Kueue can tell whether what holds it back now would end.",
}


def effect_detail(affected: Affected) -> str:
    """Return what the change would do to one Job, and whether the Nodes lack room for it."""
    shortage = affected.node_fit.shortage
    if affected.displaced:
        return _displaced(affected, affected.displaced)
    if shortage is None:
        return _effect(affected)
    if affected.cause == "nodes":
        return f"Without these Nodes it can never run: {shortage_clause(shortage)}."
    return f"{_effect(affected)} But Pods would stay Pending: {shortage_clause(shortage)}.{outage_note(shortage)}"


def _displaced(affected: Affected, displaced: Displacement) -> str:
    """Return what a Job on drained Nodes would lose, and whether it would run again."""
    nodes = listing(displaced.nodes, 3)
    if displaced.fate == "ends":
        return f"It would lose its Pods on {nodes}, and nothing would make them again."
    if displaced.fate == "requeued":
        return f"It would lose {nodes}, and go back to its queue. {_after_requeueing(affected)}"
    loss = f"It would lose its Pods on {nodes}, and keep its quota."
    if displaced.fate == "awaits_replacement":
        return f"{loss} They have no owner, so it runs again only if somebody creates others in their place."
    if displaced.contested:
        return f"{loss} The other Nodes have room for them, but not for those of every evicted Job."
    if displaced.fate == "node_replaced":
        return f"{loss} Kueue would place them on other Nodes."
    if affected.node_fit.shortage:
        return f"{loss} New ones would stay Pending: {shortage_clause(affected.node_fit.shortage)}."
    if affected.restarts:
        return f"{loss} The other Nodes have room for new ones."
    return f"{loss} Whether the other Nodes have room for new ones is not known."


def _after_requeueing(affected: Affected) -> str:
    shortage = affected.node_fit.shortage
    if affected.decision and shortage:
        return f"It would get quota again, but Pods would stay Pending: {shortage_clause(shortage)}."
    if affected.restarts:
        return f"It would start again at once{_in_flavors(affected)}."
    if affected.restarts is None:
        return "Whether it would start again is not known."
    if shortage:
        return f"Without these Nodes it can never run: {shortage_clause(shortage)}."
    if affected.cause:
        return f"It could not start again: {_obstacle(affected)}."
    return "It would wait there for room on the other Nodes, or for its turn."


def _effect(affected: Affected) -> str:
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
                f"that ends.{_later_victims_note(affected)}"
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


def _later_victims_note(affected: Affected) -> str:
    names = sorted(map(_job_name, affected.victims))
    return f" It would then preempt {listing(names)}." if names else ""


def _job_name(workload: Workload) -> str:
    return f"{workload.namespace}/{workload.job or workload.name}"


def _preempted(affected: Affected) -> str:
    preemptor = affected.preemptor
    assert preemptor
    assert affected.info
    text = f"It would be preempted by {_job_name(preemptor)}, {PREEMPTION_REASONS[affected.cause]}."
    text += priorities_note(affected.info.workload.priority, [preemptor.priority], "preemptor")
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
    if finding.reason is Reason.BLOCKED_BY_HEAD and finding.other:
        return f"it is behind {_job_name(finding.other)}, which can never start and heads a StrictFIFO queue"
    obstacle = _OBSTACLES.get(finding.reason, "not all that decides it can be read")
    if finding.names and finding.reason is Reason.RESOURCE_NOT_COVERED:
        return f"{obstacle} ({listing(finding.names)})"
    if finding.names and finding.reason is Reason.CLUSTER_QUEUE_INACTIVE:
        return f"{obstacle} ({finding.stated}: {listing(finding.names)})"
    return obstacle


def nothing_changes(left_out: Sequence[str]) -> str:
    """Return the note for objects that equal the present ones, which claims nothing of what was left out."""
    if left_out:
        return "What could be tried changes nothing. The effect of the rest is not known."
    return "The change is the same as the present set-up."


def nobody_affected(in_edited_queues: Tally) -> str:
    """Return why a change affects no Job."""
    reasons = []
    if in_edited_queues.admitted:
        running = counted(in_edited_queues.admitted, "running Job")
        reasons.append(f"Kueue lets {running} finish")
    if in_edited_queues.pending:
        waiting = counted(in_edited_queues.pending, "waiting Job")
        reasons.append(f"{waiting} would wait as before")
    return f"No Job is affected now: {', and '.join(reasons) or 'none runs or waits in the queues that it touches'}."


def overdraft_notes(overdrafts: Sequence[Overdraft]) -> list[str]:
    """Return the sentences on the queues that would have reserved more than their new maximum."""
    notes = []
    for queue, pair, reserved, most in overdrafts[:_MOST_OVERDRAFTS]:
        held = quantity(pair.resource, reserved)
        maximum = figure(pair.resource, most)
        notes.append(f"ClusterQueue {queue} holds {held} in {pair.flavor}, which is over its new maximum of {maximum}.")
    if len(overdrafts) > _MOST_OVERDRAFTS:
        notes.append(f"In all, {len(overdrafts):,} quotas would be exceeded.")
    if overdrafts:
        notes.append("Kueue evicts nothing for that: running Jobs finish, and others wait until there is room.")
    return notes


def priority_class_notes(changes: Sequence[FieldChange]) -> list[str]:
    """Return a sentence on deleted WorkloadPriorityClasses, which affect only Jobs that are still to come."""
    deleted = [
        change.name
        for change in changes
        if change.kind == kinds.PRIORITY_CLASSES.name and change.operation == "deleted"
    ]
    if not deleted:
        return []
    return [f"New Jobs that name the WorkloadPriorityClass {listing(deleted, last='or')} would not be queued."]
