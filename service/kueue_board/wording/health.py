"""What is said while Kueue is not working. A tenant learns the fact, and an administrator the evidence too."""

from collections.abc import Iterator, Sequence

from ..diagnosis.reasons.health import KueueHealth, UndoneWork
from ..model import kinds
from ..model.config import DEFAULT_NAMESPACE
from ..model.kueue_manager import POD_SELECTOR, KueuePod
from ..scope import ScopedState
from .commands import command
from .explanation import ScopedExplanation, Words
from .units import counted, duration, listing

NOT_WORKING = "Kueue is not working"
"""The first words of every such summary and warning. The dashboards look for them."""
NOTICE = f"{NOT_WORKING}, so no Job is queued, admitted or released, and the figures may be out of date."
_TELL_AN_ADMINISTRATOR = "Tell an administrator: waiting will not help until Kueue works again."
_MOST_EXAMPLES = 3


def kueue_not_working(scoped: ScopedState) -> Words:
    """Return that Kueue is not working, how that is known, and what to do."""
    if not scoped.sees_all:
        return Words(f"{NOT_WORKING}.", _TELL_AN_ADMINISTRATOR)
    health = scoped.cluster.health
    evidence = " ".join(_evidence(health, scoped.now - scoped.view.clock_ahead))
    return Words(f"{NOT_WORKING}. {evidence}", _remedy(health, _kueue_namespace(scoped)))


def summary_with_health(job: ScopedExplanation, summary: str) -> str:
    """Return a Job's summary, led by the news that Kueue is not working, if that is so."""
    if not job.cluster.health.not_working:
        return summary
    news = kueue_not_working(job.scoped).summary
    if job.outcome in ("starts", "preempts"):
        return f"{news} Nothing starts until it works again. If it did work: {summary}"
    return f"{news} {summary}"


def action_with_health(job: ScopedExplanation, own_action: str) -> str:
    """Return a Job's action. Where Kueue's failure holds the Job up, mending that comes first."""
    finding = job.findings[0]
    if not job.cluster.health.holds_up(finding):
        return own_action
    action = kueue_not_working(job.scoped).action
    has_own_fault = finding.reason.info.needs_person and finding.reason.info.stage == "admission"
    if has_own_fault or finding.never_starts:
        return f"{action} The Job also needs this: {own_action}"
    return action


def _evidence(health: KueueHealth, now: int) -> Iterator[str]:
    for pod in health.unready_pods[:_MOST_EXAMPLES]:
        yield _unready_pod(pod, now)
    if health.has_no_pods:
        yield "No Pod of its controller manager is found."
    if health.expired_lease:
        lease = health.expired_lease
        held = f", and is held by {lease.holder}" if lease.holder else ""
        yield f"Its leader Lease was last renewed {duration(now - (lease.renewed or now))} ago{held}."
    if health.foreign_lease:
        yield f"Its leader Lease is held by {health.foreign_lease.holder}, which is none of its Pods."
    if health.visibility_silent:
        yield "Its visibility API does not answer."
    if health.webhook_failure:
        yield f'Calls to its webhook fail: "{health.webhook_failure.message}"'
    if health.unqueued:
        yield f"It has made no Workload for {_undone(health.unqueued, 'Job', now)}."
    if health.unreleased:
        yield f"It has not released the quota of {_undone(health.unreleased, 'finished Job', now)}."


def _unready_pod(pod: KueuePod, now: int) -> str:
    since = pod.since or pod.created
    state = f"has not been ready for {duration(max(0, now - since))}" if since else "is not ready"
    details = []
    if pod.waiting_reason:
        details.append(pod.waiting_reason)
    if pod.restarts:
        details.append(counted(pod.restarts, "restart"))
    if pod.last_exit_reason:
        details.append(f"last exit: {pod.last_exit_reason}")
    in_brackets = f" ({', '.join(details)})" if details else ""
    return f"Its Pod {pod.name} {state}{in_brackets}."


def _undone(oldest_first: Sequence[UndoneWork], noun: str, now: int) -> str:
    names = [f"{work.namespace}/{work.name}" for work in oldest_first]
    lasted = duration(max(0, now - oldest_first[0].since))
    return f"{counted(len(names), noun)} in {lasted}: {listing(names, most=_MOST_EXAMPLES)}"


def _kueue_namespace(scoped: ScopedState) -> str:
    namespaces = [pod.namespace for pod in scoped.view.all(kinds.KUEUE_PODS)]
    namespaces += [lease.namespace for lease in scoped.view.all(kinds.KUEUE_LEASE)]
    return min(namespaces, default=DEFAULT_NAMESPACE)


def _remedy(health: KueueHealth, namespace: str) -> str:
    lead = "Waiting will not help. An administrator should"
    if health.unready_pods:
        pod = health.unready_pods[0]
        if pod.restarts:
            crash_log = command("kubectl", "logs", pod.name, "-n", namespace, "--previous")
            return f"{lead} read the log of its last crash: {crash_log}."
        describe = command("kubectl", "describe", "pod", pod.name, "-n", namespace)
        return f"{lead} see why its Pod is not ready: {describe}."
    if health.has_no_pods:
        describe = command("kubectl", "describe", "deployments", "-n", namespace)
        return f"{lead} see why it has no Pod: {describe}."
    log_command = command("kubectl", "logs", "-n", namespace, "-l", POD_SELECTOR)
    lease = health.expired_lease or health.foreign_lease
    if lease and lease.holder:
        delete = command("kubectl", "delete", "lease", lease.name, "-n", namespace)
        return (
            f"{lead} check that Kueue runs, and read its log: {log_command}. If it waits for the Lease, make sure "
            f"that the holder has stopped, and only then free it: {delete}."
        )
    if health.webhook_failure:
        return f"{lead} check the Service and the certificate of Kueue's webhook, and read its log: {log_command}."
    return f"{lead} check that Kueue runs and has a leader, and read its log: {log_command}."
