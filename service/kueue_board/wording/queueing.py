"""Wording for what keeps a Workload from being considered at all."""

from ..diagnosis.findings import FROM_MESSAGE, Finding
from ..model import kinds
from ..model.core import QUEUE_LABEL
from ..model.times import format_time
from .explanation import ScopedExplanation, Words
from .units import did_you_mean, duration, figure, listing, quantity

NEVER = "It can never start as submitted."


def deactivated(job: ScopedExplanation, finding: Finding) -> Words:
    workload = job.info.workload
    patch = """--type=merge -p '{"spec":{"active":true}}'"""
    return Words(
        f"Its Workload is deactivated (spec.active is false), so Kueue skips it.{job.said('Kueue', finding.quote)}",
        f"Whoever may edit it can put it back: kubectl patch workload {workload.name} -n {workload.namespace} {patch}",
    )


def local_queue_missing(job: ScopedExplanation, _: Finding) -> Words:
    workload, routes = job.info.workload, job.info.context.routes
    name = workload.local_queue
    choices = f" ({listing(sorted(routes), last='or')})" if routes else ""
    return Words(
        f"There is no LocalQueue {name} in namespace {workload.namespace}.{did_you_mean(name, routes)}"
        if name
        else "It names no LocalQueue.",
        f"Set the label {QUEUE_LABEL} to a queue that exists{choices}, or ask an administrator to create the queue.",
    )


def _stopped(what: str, finding: Finding) -> Words:
    policy = "" if finding.cause == FROM_MESSAGE else f" (stopPolicy: {finding.cause})"
    return Words(
        f"{what} is stopped{policy} and admits nothing.",
        "Ask an administrator when its stopPolicy goes back to None, or use another queue.",
    )


def local_queue_stopped(job: ScopedExplanation, finding: Finding) -> Words:
    return _stopped(f"LocalQueue {job.info.workload.local_queue}", finding)


def cluster_queue_stopped(job: ScopedExplanation, finding: Finding) -> Words:
    return _stopped(_cluster_queue(job), finding)


def _cluster_queue(job: ScopedExplanation) -> str:
    return f"ClusterQueue {job.info.cluster_queue}" if job.info.cluster_queue else "Its ClusterQueue"


def cluster_queue_missing(job: ScopedExplanation, _: Finding) -> Words:
    name, scoped = job.info.cluster_queue, job.scoped
    visible = (each for each in scoped.view.of(kinds.CLUSTER_QUEUES) if scoped.sees_object("ClusterQueue", each))
    target = f"ClusterQueue {name}, which" if name else "a ClusterQueue that"
    return Words(
        f"LocalQueue {job.info.workload.local_queue} points to {target} does not exist."
        f"{did_you_mean(name, visible) if name else ''}",
        "An administrator must create the ClusterQueue, or make the LocalQueue again with the right name.",
    )


_INACTIVE = {
    "FlavorNotFound": ("it lists the missing ResourceFlavor {}", "create the flavor or take it out of the queue"),
    "TopologyNotFound": ("one of its flavors names the missing Topology {}", "create the Topology"),
    "AdmissionCheckNotFound": ("it lists the missing AdmissionCheck {}", "create the check or take it out"),
    "AdmissionCheckInactive": ("its AdmissionCheck {} is not active", "look at the check's controller"),
    "CohortCycle": ("the parents of its Cohort {} form a cycle", "correct the Cohorts' parents"),
}


def queue_fault(finding: Finding) -> str | None:
    return _INACTIVE[finding.cause][0].format(listing(finding.names)) if finding.cause in _INACTIVE else None


def cluster_queue_inactive(job: ScopedExplanation, finding: Finding) -> Words:
    if fault := queue_fault(finding):
        remedy = _INACTIVE[finding.cause][1]
        return Words(f"{_cluster_queue(job)} admits nothing: {fault}.", f"An administrator must {remedy}.")
    return Words(
        f"{_cluster_queue(job)} is not active.{job.said('Kueue', finding.quote)}",
        "An administrator must look at the ClusterQueue's Active condition.",
    )


def gated(job: ScopedExplanation, finding: Finding) -> Words:
    if finding.cause == "gate":
        return Words(
            f"It is held by the admission gate {finding.names[0]}.",
            "The gate's controller must remove the annotation kueue.x-k8s.io/admission-gated-by; ask its owner.",
        )
    if finding.cause == "replacement":
        return Words(
            f"Kueue holds it until its lost Pods are replaced.{job.said('Kueue', finding.quote)}",
            "Create the missing Pods of the group.",
        )
    return Words(f"It is on hold.{job.said('Kueue', finding.quote)}", "Whoever holds it must release it.")


def backoff(job: ScopedExplanation, finding: Finding) -> Words:
    cause = {
        "PodsReadyTimeout": "It was evicted because its Pods were not ready in time.",
        "AdmissionCheck": "An admission check sent it back to try again.",
    }.get(finding.cause, "It is backing off.")
    until, now = job.info.workload.requeue_at, job.scoped.now
    if until is None:
        when = "Kueue has not queued it again yet."
    elif until > now:
        when = f"Kueue queues it again at {format_time(until)}, in {duration(until - now)}."
    else:
        when = f"Kueue was due to queue it again at {format_time(until)}."
    action = "Wait."
    if finding.cause == "PodsReadyTimeout":
        action = "Wait, and meanwhile find out why its Pods did not become ready, or it will be evicted again."
    return Words(f"{cause} {when}{job.said('Kueue', finding.quote)}", action)


def namespace_not_allowed(job: ScopedExplanation, finding: Finding) -> Words:
    namespace = job.info.workload.namespace
    if finding.cause == "no_selector":
        return Words(
            f"{NEVER} {_cluster_queue(job)} has no namespaceSelector, so it admits no namespace.",
            "An administrator must give it one; an empty one, {}, admits all.",
        )
    # A selector may list other teams' namespaces.
    wanted = f" ({', '.join(finding.names)})" if finding.names and job.scoped.sees_all else ""
    return Words(
        f"{NEVER} Namespace {namespace} does not match the namespaceSelector of {job.queue_name}{wanted}.",
        "Use another queue, or ask an administrator to label the namespace or to widen the selector.",
    )


def invalid_request(job: ScopedExplanation, finding: Finding) -> Words:
    if finding.cause == "fraction":
        return Words(
            f"{NEVER} Kubernetes takes only whole numbers of {listing(finding.names)}.",
            "Ask for a whole number. Where devices are shared, each share is a resource that is counted whole.",
        )
    broken = job.demand.violation if job.demand else None
    action = "Submit it again with a request within the bounds. An administrator can change a LimitRange."
    if broken is None:
        return Words(f"{NEVER} Its request is not allowed.{job.said('Kueue', finding.quote)}", action)
    bound = {
        "limit": "above its own limit",
        "max": "above the LimitRange's maximum",
        "min": "below the LimitRange's minimum",
    }[broken.rule]
    return Words(
        f"{NEVER} A {'Pod' if broken.scope == 'Pod' else 'container'} of pod set {broken.pod_set} asks for "
        f"{quantity(broken.resource, broken.value)}, {bound} of {figure(broken.resource, broken.bound)}.",
        action,
    )
