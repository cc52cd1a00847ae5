"""The Workload and LocalQueue steps: sentences for a Workload's own status, and what keeps it out of its queue."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.since import KUEUE_ACTS_WITHIN, retry_time
from ..model.core import QUEUE_LABEL
from .commands import command
from .explanation import ScopedExplanation, Words
from .phrases import (
    CHECK_FAILED,
    NEVER,
    NOTHING_TO_DO,
    SHOW_AN_ADMINISTRATOR,
    Sentence,
    choices,
    kueue_quote,
    last_kueue_quote,
    never,
    stopped_queue,
)
from .times import time_of_day
from .units import did_you_mean, duration, figure, listing, near_names, quantity

_FAILURES = ("Failed", "FailedToStart", "OutOfSync")
_RELABELLED_WHILE_SUSPENDED = (
    "Job", "JobSet", "AppWrapper", "RayJob", "RayCluster",
    "JAXJob", "MPIJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob",
)  # fmt: skip
"""Kueue lets the queue label of these kinds change while they are suspended, and moves the Workload."""
_BROKEN_BOUNDS = {
    "limit": "above its own limit",
    "max": "above the LimitRange's maximum",
    "min": "below the LimitRange's minimum",
}


def _finished(job: ScopedExplanation, finding: Finding) -> Words:
    worker = job.info.workload.remote_cluster if job.subject.info else None
    outcome = f" ({finding.stated})" if finding.stated else ""
    where = f" in the worker cluster {worker}" if worker else ""
    summary = f"It has finished{outcome}{where}."
    if not job.subject.info:
        summary += " It has no Workload any more."
    summary += job.said("Its controller", finding.quote)

    if finding.stated not in _FAILURES and not job.owner_failed:
        return Words(summary, NOTHING_TO_DO)
    logs = "its Pods' logs on that worker" if worker else "its Pods' logs"
    return Words(
        summary, f"It will not run again. Read {logs} and its status: {job.kubectl('describe')}. Then submit it again."
    )


def _evicting(job: ScopedExplanation, finding: Finding) -> Words:
    afterwards = "It then waits in the queue again." if job.info.workload.active else "It then stays deactivated."
    return Words(
        f"It is being evicted ({finding.stated}), and holds its quota until its Pods have stopped."
        f"{kueue_quote(job, finding)}",
        f"Wait for its Pods to stop. {afterwards}",
    )


def _deactivated(job: ScopedExplanation, finding: Finding) -> Words:
    workload = job.info.workload
    patch = ("--type=merge", "-p", '{"spec":{"active":true}}')
    activate = command("kubectl", "patch", "workload", workload.name, "-n", workload.namespace, *patch)
    return Words(
        "It is switched off, so Kueue skips it. "
        f"Its Workload is deactivated (spec.active is false).{kueue_quote(job, finding)}",
        f"Whoever may edit it can put it back: {activate}.",
    )


def _local_queue_missing(job: ScopedExplanation, _: Finding) -> Words:
    workload = job.info.workload
    existing = job.info.context.local_queues
    action = f"{_change_of_queue(job)} Or ask an administrator to create the queue."
    if not workload.local_queue:
        return Words("It names no LocalQueue.", action)
    suggestion = did_you_mean(workload.local_queue, existing)
    return Words(
        f"There is no LocalQueue {workload.local_queue} in namespace {workload.namespace}.{suggestion}", action
    )


def _change_of_queue(job: ScopedExplanation) -> str:
    """Return how to move a Job to a LocalQueue that exists: in place where Kueue allows that."""
    workload = job.info.workload
    existing = job.info.context.local_queues
    a_queue = f"a queue that exists{choices(existing)}"
    if not job.info.submitted:
        return f"Set the label {QUEUE_LABEL} to {a_queue}."
    if workload.job is None:
        return f"Set spec.queueName of the Workload to {a_queue}."
    if workload.job_kind not in _RELABELLED_WHILE_SUSPENDED or not existing:
        return f"Submit it again with the label {QUEUE_LABEL} set to {a_queue}."

    likely = near_names(workload.local_queue, existing) if workload.local_queue else []
    name = likely[0] if likely else min(existing)
    target = (workload.job_kind.lower(), workload.job, "-n", workload.namespace)
    relabel = command("kubectl", "label", *target, f"{QUEUE_LABEL}={name}", "--overwrite")
    return f"Change its label in place to {a_queue}; it need not be submitted again. For {name}: {relabel}."


def _local_queue_stopped(job: ScopedExplanation, finding: Finding) -> Words:
    return stopped_queue(f"LocalQueue {job.info.workload.local_queue}", finding)


def _admission_gate(_: ScopedExplanation, finding: Finding) -> Words:
    (gate,) = finding.names
    return Words(
        "It waits until another system releases it. "
        f"It is held by the admission gate {gate}, which belongs to the controller of that name.",
        "Ask whoever runs the gate's controller to release it. That controller must remove the annotation "
        "kueue.x-k8s.io/admission-gated-by.",
    )


def _preemption_gate(job: ScopedExplanation, finding: Finding) -> Words:
    controller = "Kueue, for one variant at a time" if job.info.workload.variant_of else "the MultiKueue manager"
    return Words(
        f"It must preempt others to start, and a preemption gate forbids that for now.{kueue_quote(job, finding)}",
        f"The gate is opened by {controller}. If it stays closed, ask an administrator.",
    )


def _on_hold(job: ScopedExplanation, finding: Finding) -> Words:
    quote = kueue_quote(job, finding)
    if job.subject.kind == "StatefulSet":
        return Words(f"It is on hold, because the StatefulSet has no replicas.{quote}", "Scale it up to queue it.")
    return Words(
        f"Kueue has put it on hold because of the {job.kind}'s own state.{job.own_status or quote}",
        f"Nobody else will release it. Read its status, and correct what that names: {job.kubectl('describe')}.",
    )


def _awaits_replacement_pods(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"Kueue holds it until its lost Pods are replaced.{kueue_quote(job, finding)}",
        "Create the missing Pods of the group.",
    )


def _rejected_by_check(job: ScopedExplanation, finding: Finding) -> Words:
    (check,) = finding.names
    return Words(
        f"{CHECK_FAILED} The admission check {check} has rejected it.{job.said('The check', finding.quote)}",
        "Kueue will deactivate it. Mend what the check names, and submit it again.",
    )


def _device_claims_unresolved(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"Kueue keeps it out of the queue until its device claims can be resolved.{kueue_quote(job, finding)}",
        "Create the ResourceClaimTemplate if that is missing. DeviceClasses and devices are an administrator's.",
    )


def _backoff(job: ScopedExplanation, finding: Finding) -> Words:
    return _backing_off(job, finding, why="It is pausing before its next attempt (backing off).", action="Wait.")


def _backoff_after_check(job: ScopedExplanation, finding: Finding) -> Words:
    why = "An admission check sent it back to try again."
    for check in job.info.workload.checks:
        # After the eviction the check is Pending again, and its message says what it was.
        if check.name in finding.names or "Retry" in (check.message or ""):
            why = f"The admission check {check.name} sent it back to try again (Retry)."
            break
    action = "Wait for the next attempt. If the check keeps sending it back, show its words to an administrator."
    return _backing_off(job, finding, why, action)


def _backoff_after_pods_ready_timeout(job: ScopedExplanation, finding: Finding) -> Words:
    return _backing_off(
        job,
        finding,
        why="It was evicted because its Pods were not ready in time.",
        action="Wait, and meanwhile find out why its Pods did not become ready, or it will be evicted again.",
    )


def _backing_off(job: ScopedExplanation, finding: Finding, why: str, action: str) -> Words:
    """Word a backoff with the time of its end. Once Kueue is late, the action is to check on Kueue."""
    now = job.scoped.now
    retry_at = retry_time(job.info.workload)
    summary = f"{why} {_requeue_time(retry_at, now)}"

    due = retry_at or job.since
    if due and now - due > KUEUE_ACTS_WITHIN:
        delay = duration(now - due)
        summary += f" It is {delay} overdue." if retry_at else f" This has lasted {delay}."
        action = "An administrator should check that Kueue, and the controller of any check, are running."

    speaker = "The check" if finding.names else "Kueue"
    return Words(summary + job.said(speaker, finding.quote), action)


def _requeue_time(retry_at: int | None, now: float) -> str:
    if retry_at is None:
        return "Kueue has not queued it again yet."
    if retry_at > now:
        return f"Kueue queues it again in {duration(retry_at - now)}, at {time_of_day(retry_at)}."
    return f"Kueue was due to queue it again at {time_of_day(retry_at)}."


def _request_out_of_bounds(job: ScopedExplanation, finding: Finding) -> Words:
    action = "Submit it again with a request within the bounds. An administrator can change a LimitRange."
    violation = job.demand.violation if job.demand else None
    if violation is None:
        return Words(f"{never(finding)} Its request is not allowed.{kueue_quote(job, finding)}", action)

    requester = "Pod" if violation.scope == "Pod" else "container"
    request = quantity(violation.resource, violation.value)
    bound = f"{_BROKEN_BOUNDS[violation.rule]} of {figure(violation.resource, violation.bound)}"
    return Words(f"{NEVER} A {requester} of pod set {violation.pod_set} asks for {request}, {bound}.", action)


def _device_class_not_mapped(job: ScopedExplanation, finding: Finding) -> Words:
    config = job.scoped.view.config
    mapped = dict(config.device_classes) if config else {}
    names = listing(finding.names)
    summary = f"{NEVER} Kueue refuses its device claim, because DeviceClass {names} is not mapped to a resource."
    if config and all(name in mapped for name in finding.names):
        return Words(
            f"{summary} Kueue's configuration maps it by now, but Kueue reads that only when it starts.",
            "An administrator must restart Kueue.",
        )
    if mapped:
        summary += f" Mapped are {listing(mapped)}."
    return Words(
        summary,
        f"An administrator must add {names} to resources.deviceClassMappings in Kueue's configuration, give the "
        "ClusterQueue quota for that resource, and restart Kueue.",
    )


def _device_claims_refused(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"{NEVER} Kueue does not accept its device claims.{kueue_quote(job, finding)}",
        "Change the claims as Kueue says. Its feature gates are an administrator's to turn on.",
    )


def _not_requeued(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(f"Kueue has not put it back in the queue.{last_kueue_quote(job, finding)}", SHOW_AN_ADMINISTRATOR)


def _queues_as_variants(_job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        "It waits for several kinds of Node at once: it queues as one variant for each flavor.",
        "Ask about the Job, or about a variant.",
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.FINISHED: _finished,
    Cause.EVICTING: _evicting,
    Cause.DEACTIVATED: _deactivated,
    Cause.LOCAL_QUEUE_MISSING: _local_queue_missing,
    Cause.LOCAL_QUEUE_STOPPED: _local_queue_stopped,
    Cause.ADMISSION_GATE: _admission_gate,
    Cause.PREEMPTION_GATE: _preemption_gate,
    Cause.ON_HOLD: _on_hold,
    Cause.AWAITS_REPLACEMENT_PODS: _awaits_replacement_pods,
    Cause.REJECTED_BY_CHECK: _rejected_by_check,
    Cause.DEVICE_CLAIMS_UNRESOLVED: _device_claims_unresolved,
    Cause.BACKOFF: _backoff,
    Cause.BACKOFF_AFTER_CHECK: _backoff_after_check,
    Cause.BACKOFF_AFTER_PODS_READY_TIMEOUT: _backoff_after_pods_ready_timeout,
    Cause.REQUEST_OUT_OF_BOUNDS: _request_out_of_bounds,
    Cause.DEVICE_CLASS_NOT_MAPPED: _device_class_not_mapped,
    Cause.DEVICE_CLAIMS_REFUSED: _device_claims_refused,
    Cause.NOT_REQUEUED: _not_requeued,
    Cause.QUEUES_AS_VARIANTS: _queues_as_variants,
}
