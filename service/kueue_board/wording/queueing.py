"""Wording for what keeps a Workload from being considered at all."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.since import KUEUE_ACTS_WITHIN, retry_time
from ..model import kinds
from ..model.core import QUEUE_LABEL
from ..model.times import format_time
from .explanation import ScopedExplanation, Words
from .multikueue import worker_faults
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
    workload, routes = job.info.workload, job.info.context.local_queues
    name = workload.local_queue
    choices = f" ({listing(sorted(routes), last='or')})" if routes else ""
    return Words(
        f"There is no LocalQueue {name} in namespace {workload.namespace}.{did_you_mean(name, routes)}"
        if name
        else "It names no LocalQueue.",
        f"Set the label {QUEUE_LABEL} to a queue that exists{choices}, or ask an administrator to create the queue.",
    )


def _stopped(what: str, finding: Finding) -> Words:
    policy = "" if finding.from_message else f" (stopPolicy: {finding.stated})"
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
    Cause.FLAVOR_NOT_FOUND: ("it lists the missing ResourceFlavor {}", "create the flavor or take it out of the queue"),
    Cause.TOPOLOGY_NOT_FOUND: ("one of its flavors names the missing Topology {}", "create the Topology"),
    Cause.ADMISSION_CHECK_NOT_FOUND: ("it lists the missing AdmissionCheck {}", "create the check or take it out"),
    Cause.ADMISSION_CHECK_INACTIVE: ("its AdmissionCheck {} is not active", "look at the check's controller"),
    Cause.COHORT_CYCLE: ("the parents of its Cohort {} form a cycle", "correct the Cohorts' parents"),
}


def queue_fault(finding: Finding) -> str | None:
    return _INACTIVE[finding.cause][0].format(listing(finding.names)) if finding.cause in _INACTIVE else None


def cluster_queue_inactive(job: ScopedExplanation, finding: Finding) -> Words:
    if fault := queue_fault(finding):
        remedy = _INACTIVE[finding.cause][1]
        cause = ""
        if finding.cause is Cause.ADMISSION_CHECK_INACTIVE:
            active = job.scoped.view.of(kinds.ADMISSION_CHECKS)[finding.names[0]].active
            if cause := worker_faults(job, finding.names):
                remedy = "mend the connection to a worker cluster"
            cause = cause or job.said("The check", active and active.message)
        return Words(f"{_cluster_queue(job)} admits nothing: {fault}.{cause}", f"An administrator must {remedy}.")
    return Words(
        f"{_cluster_queue(job)} is not active.{job.said('Kueue', finding.quote)}",
        "An administrator must look at the ClusterQueue's Active condition.",
    )


def gated(job: ScopedExplanation, finding: Finding) -> Words:
    if finding.cause is Cause.ADMISSION_GATE:
        return Words(
            f"It is held by the admission gate {finding.names[0]}, which belongs to the controller of that name.",
            "The gate's controller must remove the annotation kueue.x-k8s.io/admission-gated-by; ask its owner.",
        )
    if finding.cause is Cause.AWAITS_REPLACEMENT_PODS:
        return Words(
            f"Kueue holds it until its lost Pods are replaced.{job.said('Kueue', finding.quote)}",
            "Create the missing Pods of the group.",
        )
    if finding.cause is Cause.REJECTED_BY_CHECK:
        return Words(
            f"The admission check {finding.names[0]} has rejected it.{job.said('The check', finding.quote)}",
            "Kueue will deactivate it. Mend what the check names, and submit it again.",
        )
    kueue = job.said("Kueue", finding.quote)
    if finding.cause is Cause.DEVICE_CLAIMS_UNRESOLVED:
        return Words(
            f"Kueue keeps it out of the queue until its device claims can be resolved.{kueue}",
            "Create the ResourceClaimTemplate if that is missing. DeviceClasses and devices are an administrator's.",
        )
    if finding.cause is Cause.PREEMPTION_GATE:
        keeper = "Kueue, for one variant at a time" if job.info.workload.variant_of else "the MultiKueue manager"
        return Words(
            f"It must preempt others to start, and a preemption gate forbids that for now.{kueue}",
            f"The gate is opened by {keeper}. If it stays closed, ask an administrator.",
        )
    if job.subject.kind == "StatefulSet":
        return Words(f"It is on hold, because the StatefulSet has no replicas.{kueue}", "Scale it up to queue it.")
    return Words(
        f"Kueue has put it on hold because of the {job.kind}'s own state.{job.own_status or kueue}",
        f"Nobody else will release it. Read its status, and correct what that names: {job.kubectl('describe')}",
    )


def backoff(job: ScopedExplanation, finding: Finding) -> Words:
    cause = {
        Cause.BACKOFF_AFTER_PODS_READY_TIMEOUT: "It was evicted because its Pods were not ready in time.",
        Cause.BACKOFF_AFTER_CHECK: "An admission check sent it back to try again.",
    }.get(finding.cause, "It is backing off.")
    workload = job.info.workload
    # After the eviction the check is Pending again, and its message says what it was.
    checks = (each for each in workload.checks if each.name in finding.names or "Retry" in (each.message or ""))
    if finding.cause is Cause.BACKOFF_AFTER_CHECK and (check := next(checks, None)):
        cause = f"The admission check {check.name} sent it back to try again (Retry)."
    until, now = retry_time(workload), job.scoped.now
    if until is None:
        when = "Kueue has not queued it again yet."
    elif until > now:
        when = f"Kueue queues it again at {format_time(until)}, in {duration(until - now)}."
    else:
        when = f"Kueue was due to queue it again at {format_time(until)}."
    action = "Wait."
    if finding.cause is Cause.BACKOFF_AFTER_PODS_READY_TIMEOUT:
        action = "Wait, and meanwhile find out why its Pods did not become ready, or it will be evicted again."
    elif finding.cause is Cause.BACKOFF_AFTER_CHECK:
        action = "Wait for the next attempt. If the check keeps sending it back, show its words to an administrator."
    if (due := until or job.since) and now - due > KUEUE_ACTS_WITHIN:
        when += f" It is {duration(now - due)} overdue." if until else f" This has lasted {duration(now - due)}."
        action = "An administrator should check that Kueue, and the controller of any check, are running."
    return Words(f"{cause} {when}{job.said('The check' if finding.names else 'Kueue', finding.quote)}", action)


def namespace_not_allowed(job: ScopedExplanation, finding: Finding) -> Words:
    namespace = job.info.workload.namespace
    if finding.cause is Cause.NO_NAMESPACE_SELECTOR:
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


def _unmapped(job: ScopedExplanation, finding: Finding) -> Words:
    config, names = job.scoped.view.config, listing(finding.names)
    summary = f"{NEVER} Kueue refuses its device claim, because DeviceClass {names} is not mapped to a resource."
    if config and dict(config.device_classes).keys() >= set(finding.names):
        return Words(
            f"{summary} Kueue's configuration maps it by now, but Kueue reads that only when it starts.",
            "An administrator must restart Kueue.",
        )
    mapped = f" Mapped are {listing(dict(config.device_classes))}." if config and config.device_classes else ""
    return Words(
        summary + mapped,
        f"An administrator must add {names} to resources.deviceClassMappings in Kueue's configuration, give the "
        "ClusterQueue quota for that resource, and restart Kueue.",
    )


def invalid_request(job: ScopedExplanation, finding: Finding) -> Words:
    if finding.cause is Cause.FRACTIONAL_REQUEST:
        return Words(
            f"{NEVER} Kubernetes takes only whole numbers of {listing(finding.names)}.",
            "Ask for a whole number. Where devices are shared, each share is a resource that is counted whole.",
        )
    if finding.cause is Cause.DEVICE_CLASS_NOT_MAPPED:
        return _unmapped(job, finding)
    if finding.cause is Cause.DEVICE_CLAIMS_REFUSED:
        return Words(
            f"{NEVER} Kueue does not accept its device claims.{job.said('Kueue', finding.quote)}",
            "Change the claims as Kueue says. Its feature gates are an administrator's to turn on.",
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
