"""Wording for a Workload that has its quota."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.since import retry_time
from ..model.times import format_time
from .explanation import ScopedExplanation, Words
from .multikueue import dispatching, on_worker
from .nodes import oversold
from .units import counted, listing

_DONE = "It is admitted and holds its quota"
_IMAGE = "Correct the image's name or tag, or its imagePullSecrets"
_CONTAINER = "Correct the container's command or mounts"
WILL_NOT_HEAL = {
    **dict.fromkeys(("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"), _IMAGE),
    **dict.fromkeys(("CreateContainerError", "RunContainerError"), _CONTAINER),
    "CreateContainerConfigError": "Create the Secret or ConfigMap that the kubelet names, or correct the Pod template",
    "FailedMount": "Create the Secret, ConfigMap or volume that the kubelet names, or correct the Pod template",
    "CrashLoopBackOff": "Its container keeps exiting; find out why from its log",
}
"""The kubelet's reasons that waiting does not end, each with its remedy."""


def _some_pods(some: int, wanted: int) -> str:
    if some < wanted:
        return f"{some:,} of its {wanted:,} Pods"
    return "its Pod" if some == 1 else f"its {some:,} Pods"


def _is(number: int) -> str:
    return "is" if number == 1 else "are"


def unsatisfied_checks(job: ScopedExplanation, finding: Finding) -> Words:
    reserved = f"Quota is reserved in {job.queue_name}."
    if finding.cause is Cause.CHECKS_PASSED:
        return Words(f"{reserved} No check is open, and Kueue has not marked it admitted yet.", "Wait a moment.")
    if finding.cause is Cause.PLACEMENT_DELAYED:
        return Words(f"{reserved} Kueue has yet to place its Pods in the topology.", "Wait for the Nodes to come up.")
    first, *others = finding.names
    more = f" Also open: {listing(others)}." if others else ""
    if remote := dispatching(job, finding):
        return Words(remote.summary + more, remote.action)
    summary = f"{reserved} The admission check {first} is {finding.stated}.{more}{job.said('The check', finding.quote)}"
    if finding.stated == "Rejected":
        return Words(summary, "Kueue will deactivate it. Fix what the check names, and submit it again.")
    if finding.stated == "Retry":
        when = f" at {format_time(retry)}" if (retry := retry_time(job.info.workload)) else ""
        return Words(f"{summary} Kueue gives up the quota and queues it again{when}.", "Wait for the next attempt.")
    return Words(summary, f"Wait for the controller of {first}. If it lasts, ask an administrator.")


def pods_not_created(job: ScopedExplanation, finding: Finding) -> Words:
    made, wanted = finding.pods
    missing = max(1, wanted - made)
    summary = f"{_DONE}, but {_some_pods(missing, wanted)} {_is(missing)} missing."
    if finding.cause is Cause.POD_CREATION_REFUSED:
        return Words(
            summary + job.said(f"The {job.kind} controller", finding.quote),
            "Fix what the controller names. A ResourceQuota or an admission policy is an administrator's to change.",
        )
    if finding.cause is Cause.OWNER_STILL_SUSPENDED:
        summary += f" The {job.kind} is still suspended."
    elif finding.names:
        part = "Job" if finding.cause is Cause.CHILD_JOB_WITHOUT_PODS else "pod set"
        summary += f" Others run, but there are none for the {part} {listing(finding.names)}."
    elif job.info.workload.job is None:
        summary += " The Workload has no owner that would make any."
    elif job.info.workload.from_manager and job.info.workload.job_uid is None:
        summary += f" The MultiKueue manager has not made the {job.kind} in this cluster."
    told = (each for each in (job.owner, *job.parts.children[:2]) if each and each.state != "Suspended")
    status = "".join(map(job.status_of, told))
    return Words(summary + status, f"Wait a moment. If it lasts, look at its events: {job.kubectl('describe')}")


def pods_unschedulable(job: ScopedExplanation, finding: Finding) -> Words:
    stuck, wanted = finding.pods
    summary, said = f"{_DONE}, but no Node takes {_some_pods(stuck, wanted)}.", job.said("The scheduler", finding.quote)
    if figures := oversold(job, finding.quote):
        return Words(
            summary + figures + said,
            "It waits for Nodes to come free. An administrator should add Nodes, or lower the quota to what they have.",
        )
    return Words(
        summary + said,
        "Correct its node selector, affinity or Pod size. If those are right, the quota promises more than the Nodes "
        "can take, and an administrator must look at the Nodes, add some or lower it.",
    )


def pods_starting(job: ScopedExplanation, finding: Finding) -> Words:
    starting, wanted = finding.pods
    pod, *gates = finding.names
    where = f"{pod} -n {job.subject.namespace}"
    held = f"held by the scheduling gate {listing(gates)}" if gates else "held by a scheduling gate"
    state = {Cause.POD_AWAITS_SCHEDULER: "waiting for the scheduler", Cause.POD_SCHEDULING_GATED: held}.get(
        finding.cause, finding.stated
    )
    action = f"Wait. If it lasts, look closer: kubectl describe pod {where}"
    if finding.stated in WILL_NOT_HEAL:
        look = "logs --previous" if finding.stated == "CrashLoopBackOff" else "describe pod"
        action = f"This will not pass by itself. {WILL_NOT_HEAL[finding.stated]}: kubectl {look} {where}"
    elif finding.cause is Cause.POD_SCHEDULING_GATED:
        action = _gate_owner(gates)
    return Words(
        f"{_DONE}, but {_some_pods(starting, wanted)} {_is(starting)} not running yet"
        f"{f' ({state})' if state else ''}.{job.said('The kubelet', finding.quote)}",
        action,
    )


def _gate_owner(gates: list[str]) -> str:
    if foreign := [gate for gate in gates if not gate.startswith("kueue.x-k8s.io/")]:
        return (
            f"{listing(foreign)} is not Kueue's gate: the controller that set it must remove it. An administrator "
            "can tell whether that is running."
        )
    whose = "The gate is Kueue's, which should remove it" if gates else "The controller that set the gate removes it"
    return f"{whose} within moments. If it stays, an administrator should read that controller's log."


def running(job: ScopedExplanation, finding: Finding) -> Words:
    ready, live = finding.pods
    unready = f"; {live - ready} not ready" if ready < live else ""
    summary = f"It is running in {job.queue_name}, with {counted(live, 'Pod')}{unready}."
    if job.owner and job.owner.outcome == "Failed":
        return Words(summary + job.own_status, f"It has failed, though Pods still run: {job.kubectl('describe')}")
    if unready:
        return Words(summary + job.own_status, "If they stay so, look at their logs and readiness probes.")
    if job.owner and job.owner.unsettled:
        return Words(summary + job.own_status, f"If that status stays, look closer: {job.kubectl('describe')}")
    return Words(summary, "Nothing to do.")


def evicting(job: ScopedExplanation, finding: Finding) -> Words:
    after = "It then waits in the queue again." if job.info.workload.active else "It then stays deactivated."
    return Words(
        f"It is being evicted ({finding.stated}), and holds its quota until its Pods have stopped."
        f"{job.said('Kueue', finding.quote)}",
        f"Wait for its Pods to stop. {after}",
    )


def admitted(job: ScopedExplanation, finding: Finding) -> Words:
    if finding.cause is Cause.RUNS_ON_WORKER_CLUSTER:
        return on_worker(job, finding)
    if finding.cause is Cause.ASKS_FOR_NO_PODS:
        return Words("It is admitted, and asks for no Pods at present.", "Nothing to do.")
    if finding.cause is Cause.PODS_FAILED:
        return Words(
            f"{_DONE}, but none of its Pods is running, and Pod {finding.names[0]} has failed.{job.own_status}",
            f"Find out why, or a replacement may fail too: kubectl logs {finding.names[0]} -n {job.subject.namespace}",
        )
    if finding.cause is Cause.PODS_TERMINATING:
        return Words(
            f"{_DONE}, but its only Pods are being deleted.{job.own_status}",
            f"If Pod {finding.names[0]} outlasts its grace period, an administrator should look at its finalizers and "
            "its Node.",
        )
    if finding.cause is Cause.PODS_ENDED:
        return Words(
            f"{_DONE}. Its Pods have ended, and it is not marked finished yet.{job.own_status}", "Wait a moment."
        )
    ready = f" The Job reports {finding.pods.some} of {finding.pods.of} ready." if finding.pods.of else ""
    return Words(
        f"{_DONE}. Its Pods cannot be seen from here.{ready}{job.own_status}", "Look at its Pods with kubectl get pods."
    )


def finished(job: ScopedExplanation, finding: Finding) -> Words:
    outcome = f" ({finding.stated})" if finding.stated else ""
    cleaned = "" if job.subject.info else " It has no Workload any more."
    worker = job.subject.info and job.info.workload.remote_cluster
    where = f" in the worker cluster {worker}" if worker else ""
    summary = f"It has finished{outcome}{where}.{cleaned}{job.said('Its controller', finding.quote)}"
    if finding.stated not in ("Failed", "FailedToStart", "OutOfSync") and not (
        job.owner and job.owner.outcome == "Failed"
    ):
        return Words(summary, "Nothing to do.")
    logs = f"its Pods' logs{' on that worker' if worker else ''}"
    return Words(
        summary, f"It will not run again. Read {logs} and its status ({job.kubectl('describe')}), then submit it again."
    )
