"""Wording for Pods that Kueue would admit, and that the Nodes have no room for or a ResourceQuota refuses."""

from ..diagnosis.reasons.codes import Cause, Reason
from ..diagnosis.reasons.resource_quota import QuotaRefusal
from ..diagnosis.why.room import NodeShortage
from .explanation import ScopedExplanation
from .units import counted, figure, flavor_names, is_or_are, listing, quantity

_ONLY_A_WAIT = (
    Reason.BACKOFF,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.WAITING_FOR_PODS_READY,
    Reason.BLOCKED_BY_HEAD,
    Reason.WAITING_FOR_QUOTA,
    Reason.PENDING_EVALUATION,
)


def shortage_clause(shortage: NodeShortage) -> str:
    """Return what the Nodes lack, as a clause."""
    nodes = shortage.nodes
    flavors = flavor_names(shortage.pods.flavors)
    if not nodes.labelled:
        return f"no Node has the labels of {flavors}"
    if not (nodes.usable or nodes.out_of_service):
        return f"no Node of {flavors} suits the Pods' selectors and tolerations"
    oversized = shortage.oversized_requests()
    if oversized:
        requests = listing(quantity(resource, shortage.pods.pod_set.per_pod[resource]) for resource in oversized)
        largest = listing(figure(resource, amount) for resource, amount in oversized.items())
        return f"each Pod asks for {requests}, and the largest Node of {flavors} has {largest}"

    fitting = f"only {shortage.fitting:,}" if shortage.fitting else "none"
    pod_set = shortage.pods.pod_set
    pods = f"{fitting} of its {counted(shortage.pods.pods, 'Pod')}"
    if shortage.pods.pods < pod_set.pods:
        pods += " without a Node"
    if pod_set.spec.name != "main":
        pods += f" in pod set {pod_set.spec.name}"
    if shortage.lasting:
        return f"even with nothing else running, the usable Nodes of {flavors} hold {pods}"
    return f"the Nodes of {flavors} have room for {pods} now"


def outage_note(shortage: NodeShortage) -> str:
    """Return a note of the Nodes that are cordoned or not ready, if they would hold any of the Pods."""
    if not shortage.room_out_of_service:
        return ""
    cordoned = len(shortage.nodes.cordoned)
    not_ready = len(shortage.nodes.not_ready)
    states = []
    if cordoned:
        states.append(f"{counted(cordoned, 'Node')} {is_or_are(cordoned)} cordoned")
    if not_ready:
        states.append(f"{counted(not_ready, 'Node')} {is_or_are(not_ready)} not ready")
    those = "it" if cordoned + not_ready == 1 else "they"
    effect = "would hold the Pods that do not fit" if shortage.is_due_to_outage else "would still not be enough"
    return f" {' and '.join(states)}. Back in service, {those} {effect}."


def _is_let_in(job: ScopedExplanation) -> bool:
    return job.outcome in ("starts", "preempts")


def _relevant_shortage(job: ScopedExplanation) -> NodeShortage | None:
    """Return the lack of Nodes, unless the Job's reason tells of it already or comes long before it."""
    cause = job.findings[0].cause
    if job.reason not in _ONLY_A_WAIT and cause not in (Cause.TOPOLOGY_FULL, Cause.PODS_UNSCHEDULABLE):
        return None
    return None if job.never_starts else job.node_fit.shortage


def room_note(job: ScopedExplanation) -> str:
    """Return a note if the Nodes lack room in a way that free quota would not mend."""
    shortage = _relevant_shortage(job)
    if shortage is None:
        return ""
    outage = outage_note(shortage)
    if job.reason is Reason.PODS_UNSCHEDULABLE:
        return outage
    clause = shortage_clause(shortage)
    if _is_let_in(job):
        return f" Once it is admitted, Pods would stay Pending: {clause}.{outage}"
    if not shortage.lasting:
        return outage if shortage.is_due_to_outage else ""
    if job.lacks_nodes:
        return f" No Job that finishes can help it: {clause}.{outage}"
    return f" The present Nodes could not hold its Pods: {clause}.{outage}"


def room_action(job: ScopedExplanation) -> str | None:
    """Return the action where the Nodes decide, in place of a wait or of "Submit it"."""
    shortage = _relevant_shortage(job)
    if shortage is None:
        return None
    if job.reason is Reason.PODS_UNSCHEDULABLE:
        return _restore_nodes(shortage) + "." if shortage.is_due_to_outage else None
    if not _is_let_in(job):
        return _remedy(shortage) if job.lacks_nodes else None
    if job.expects_nodes:
        return "It runs only once the autoscaler has added Nodes that hold its Pods, and holds its quota until then."
    if shortage.lasting:
        return _remedy(shortage)
    advice = "It would hold its quota, and not run in full, until Nodes come free."
    if not job.info.submitted:
        advice += f" Ask for {_less(shortage)}, or try again later."
    if shortage.is_due_to_outage:
        advice += f" {_restore_nodes(shortage)}."
    return advice


def _less(shortage: NodeShortage) -> str:
    """Return what to ask for instead. Fewer Pods help only if some of them fit."""
    if shortage.fitting:
        return "fewer Pods"
    return "a smaller Pod" if shortage.pods.pod_set.pods == 1 else "smaller Pods"


def _restore_nodes(shortage: NodeShortage) -> str:
    if not shortage.nodes.not_ready:
        return "Ask an administrator when the Nodes will be uncordoned"
    return "Ask an administrator when the Nodes will be back in service"


def _remedy(shortage: NodeShortage) -> str:
    """Return what ends a shortage that no finishing Job would."""
    if shortage.is_due_to_outage:
        return _restore_nodes(shortage) + (f", or ask for {_less(shortage)}." if shortage.fitting else ".")
    if shortage.fitting:
        return f"Ask for {_less(shortage)}, or ask an administrator for more Nodes."
    return "Correct its Pods or its queue, or ask an administrator for Nodes that hold them."


def resource_quota_note(job: ScopedExplanation) -> str:
    """Return a note if a ResourceQuota of its namespace would refuse its Pods."""
    return refusal_note(job.quota_refusal)


def refusal_note(refusal: QuotaRefusal | None) -> str:
    """Return a ResourceQuota's refusal as a sentence to append, or nothing."""
    if refusal is None:
        return ""
    name = f"ResourceQuota {refusal.quota.name}, which Kueue does not look at,"
    if refusal.quota.scopes:
        return f" {name} would refuse Pods that are in its scopes: {_broken_limit(refusal)}."
    return f" {name} would refuse Pods: {_broken_limit(refusal)}."


def _broken_limit(refusal: QuotaRefusal) -> str:
    if refusal.needed is None:
        return f"it limits {refusal.key}, so every container must state that"
    needed = figure(refusal.resource, refusal.needed)
    used = figure(refusal.resource, refusal.used)
    hard = figure(refusal.resource, refusal.hard)
    return f"they need {needed} of {refusal.key}, and {used} of {hard} is used"


def resource_quota_action(job: ScopedExplanation) -> str | None:
    """Return the action where a ResourceQuota decides."""
    refusal = job.quota_refusal
    if refusal is None or not (_is_let_in(job) or job.reason in _ONLY_A_WAIT):
        return None
    name = f"ResourceQuota {refusal.quota.name}"
    if refusal.quota.scopes:
        return f"Check first whether the scopes of {name} take in its Pods." if _is_let_in(job) else None
    if refusal.needed is None:
        return f"Give every container {refusal.key}, as {name} demands."
    if refusal.lasting:
        return f"Ask for less, or ask an administrator to raise {name}."
    return (
        "It would hold its quota, and not run in full, until other Pods of the namespace end. Ask for less, or ask an "
        f"administrator to raise {name}."
    )
