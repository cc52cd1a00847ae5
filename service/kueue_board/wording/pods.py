"""The Pods step: sentences for an admitted Workload, from Pods that are missing to Pods that have finished."""

from collections.abc import Sequence

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.causes import coarse_topology
from ..model import kinds
from ..model.core import QUEUE_LABEL
from ..scheduler.domains import HOSTNAME
from .commands import command
from .explanation import ScopedExplanation, Words
from .multikueue import MEND_CONNECTION, inactive_worker_note, why_command
from .nodes import oversold_note
from .phrases import NOTHING_TO_DO, Sentence
from .units import counted, is_or_are, listing

_ADMITTED = "It is admitted and holds its quota"
_CORRECT_IMAGE = "Correct the image's name or tag, or its imagePullSecrets"
_CORRECT_CONTAINER = "Correct the container's command or mounts"
KUBELET_REMEDIES = {
    "ErrImagePull": _CORRECT_IMAGE,
    "ImagePullBackOff": _CORRECT_IMAGE,
    "InvalidImageName": _CORRECT_IMAGE,
    "ErrImageNeverPull": _CORRECT_IMAGE,
    "CreateContainerError": _CORRECT_CONTAINER,
    "RunContainerError": _CORRECT_CONTAINER,
    "CreateContainerConfigError": "Create the Secret or ConfigMap that the kubelet names, or correct the Pod template",
    "FailedMount": "Create the Secret, ConfigMap or volume that the kubelet names, or correct the Pod template",
    "CrashLoopBackOff": "Its container keeps exiting; find out why from its log",
}
"""The kubelet's reasons that waiting does not end, each with its remedy."""
_MOST_CHILDREN_QUOTED = 2


def foreign_gates(gates: Sequence[str]) -> list[str]:
    """Return the scheduling gates that are not Kueue's."""
    return [gate for gate in gates if not gate.startswith(f"{kinds.KUEUE_GROUP}/")]


def _some_pods(some: int, wanted: int) -> str:
    if some < wanted:
        return f"{some:,} of its {wanted:,} Pods"
    return "its Pod" if some == 1 else f"its {some:,} Pods"


def _no_pods(job: ScopedExplanation, finding: Finding) -> Words:
    workload = job.info.workload
    note = ""
    if workload.job is None:
        note = " The Workload has no owner that would make any."
    elif workload.from_manager and workload.job_uid is None:
        note = f" The MultiKueue manager has not made the {job.kind} in this cluster."
    return _not_created(job, finding, note)


def _pod_creation_refused(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        _pods_missing(finding) + job.said(f"The {job.kind} controller", finding.quote),
        "Fix what the controller names. A ResourceQuota or an admission policy is an administrator's to change.",
    )


def _owner_still_suspended(job: ScopedExplanation, finding: Finding) -> Words:
    return _not_created(job, finding, f" The {job.kind} is still suspended.")


def _child_job_without_pods(job: ScopedExplanation, finding: Finding) -> Words:
    return _not_created(job, finding, f" Others run, but there are none for the Job {listing(finding.names)}.")


def _pod_set_without_pods(job: ScopedExplanation, finding: Finding) -> Words:
    return _not_created(job, finding, f" Others run, but there are none for the pod set {listing(finding.names)}.")


def _pods_missing(finding: Finding) -> str:
    created, wanted = finding.pods
    missing = max(1, wanted - created)
    return f"{_ADMITTED}, but {_some_pods(missing, wanted)} {is_or_are(missing)} missing."


def _not_created(job: ScopedExplanation, finding: Finding, note: str) -> Words:
    """Word missing Pods, with the status of the objects that should make them."""
    summary = _pods_missing(finding) + note
    for owner in (job.owner, *job.parts.children[:_MOST_CHILDREN_QUOTED]):
        if owner and owner.state != "Suspended":
            summary += job.status_of(owner)
    return Words(summary, f"Wait a moment. If it lasts, look at its events: {job.kubectl('describe')}.")


def _pods_unschedulable(job: ScopedExplanation, finding: Finding) -> Words:
    unschedulable, wanted = finding.pods
    oversold = oversold_note(job, finding.quote)
    quote = job.said("The scheduler", finding.quote)
    summary = f"{_ADMITTED}, but no Node takes {_some_pods(unschedulable, wanted)}.{oversold}{quote}"

    coarse_topology_note = _coarse_topology_note(job, finding.quote or "")
    if coarse_topology_note:
        return Words(
            summary + coarse_topology_note,
            f"An administrator should end the Topology's levels with {HOSTNAME}, or take the Nodes that Pods cannot "
            "use out of the flavor.",
        )
    if oversold:
        return Words(
            summary,
            "It waits for Nodes to come free. An administrator should add Nodes, or lower the quota to what they have.",
        )
    return Words(
        summary,
        "Correct its node selector, affinity or Pod size. If those are right, the quota promises more than the Nodes "
        "can take, and an administrator must look at the Nodes, add some or lower it.",
    )


def _coarse_topology_note(job: ScopedExplanation, scheduler_message: str) -> str:
    """Return a note if Kueue placed the Pods in a Topology whose lowest level is not the Node."""
    coarse = coarse_topology(job)
    if not coarse:
        return ""
    name, lowest_level = coarse
    topology = f"Topology {name}" if name else "Its Topology"
    if "taint" in scheduler_message:
        overlooked = "taints"
    elif "affinity" in scheduler_message:
        overlooked = "labels"
    else:
        overlooked = "taints and free room"
    return (
        f" {topology} ends at {lowest_level} and not at {HOSTNAME}, so Kueue added up each domain's Nodes without "
        f"regard to their {overlooked}."
    )


def _pod_scheduling_gated(job: ScopedExplanation, finding: Finding) -> Words:
    _pod, *gates = finding.names
    state = f"held by the scheduling gate {listing(gates)}" if gates else "held by a scheduling gate"
    return _not_running_yet(job, finding, state, _gate_advice(gates))


def _pod_lacks_queue_label(job: ScopedExplanation, finding: Finding) -> Words:
    pod, *gates = finding.names
    label = f"{QUEUE_LABEL}={job.info.workload.local_queue}"
    add_label = command("kubectl", "label", "pod", pod, "-n", job.subject.namespace, label)
    action = (
        f"Put the label {label} in the Pod template, or have an administrator find out from Kueue's log why it was "
        f"not added. For this Pod: {add_label}."
    )
    summary, _ = _not_running_yet(job, finding, f"held by the scheduling gate {listing(gates)}", action)
    return Words(f"{summary} Pod {pod} lacks the queue label, so Kueue passes it over and it keeps that gate.", action)


def _child_job_not_ready(job: ScopedExplanation, finding: Finding) -> Words:
    describe = command("kubectl", "describe", "pod", "-l", f"job-name={finding.names[0]}", "-n", job.subject.namespace)
    return Words(
        f"{_ADMITTED}. Others run, but the Job {listing(finding.names)} has no ready Pod. That Pod lacks Kueue's "
        "labels, and cannot be seen from here.",
        f"Look at that Pod: {describe}.",
    )


def _gate_advice(gates: Sequence[str]) -> str:
    foreign = foreign_gates(gates)
    if foreign:
        return (
            f"{listing(foreign)} is not Kueue's gate: the controller that set it must remove it. An administrator "
            "can tell whether that is running."
        )
    removal = "The gate is Kueue's, which should remove it" if gates else "The controller that set the gate removes it"
    return f"{removal} within moments. If it stays, an administrator should read that controller's log."


def _pod_awaits_scheduler(job: ScopedExplanation, finding: Finding) -> Words:
    return _not_running_yet(job, finding, "waiting for the scheduler", _wait_for_pod(job, finding))


def _pod_awaits_kubelet(job: ScopedExplanation, finding: Finding) -> Words:
    return _not_running_yet(job, finding, finding.stated, _wait_for_pod(job, finding))


def _wait_for_pod(job: ScopedExplanation, finding: Finding) -> str:
    return f"Wait. If it lasts, look closer: {pod_command('describe pod', job, finding)}."


def pod_command(verb: str, job: ScopedExplanation, finding: Finding) -> str:
    """Return a kubectl command about the Pod that the finding names."""
    return command("kubectl", *verb.split(), finding.names[0], "-n", job.subject.namespace)


def _not_running_yet(job: ScopedExplanation, finding: Finding, state: str, action: str) -> Words:
    """Word Pods that are starting. Where waiting does not end the kubelet's reason, its remedy replaces the action."""
    starting, wanted = finding.pods
    summary = f"{_ADMITTED}, but {_some_pods(starting, wanted)} {is_or_are(starting)} not running yet"
    summary += f" ({state})." if state else "."
    if finding.stated in KUBELET_REMEDIES:
        verb = "logs --previous" if finding.stated == "CrashLoopBackOff" else "describe pod"
        remedy = KUBELET_REMEDIES[finding.stated]
        action = f"This will not pass by itself. {remedy}. For the details: {pod_command(verb, job, finding)}."
    return Words(summary + job.said("The kubelet", finding.quote), action)


def _runs_on_worker_cluster(job: ScopedExplanation, finding: Finding) -> Words:
    worker = job.info.workload.remote_cluster
    where = f"the worker cluster {worker}" if worker else "another cluster"
    summary = f"It is admitted, and its Pods are in {where}."
    fault = inactive_worker_note(job, worker) if worker else ""
    if fault:
        return Words(f"{summary}{fault} So what the manager knows of it may be old.", MEND_CONNECTION)

    ready, wanted = finding.pods
    if wanted:
        summary += f" The Job reports {ready} of {counted(wanted, 'Pod')} ready."
    return Words(summary + job.own_status, f"For its Pods, ask with the worker's context: {why_command(job, worker)}.")


def _asks_for_no_pods(_job: ScopedExplanation, _: Finding) -> Words:
    return Words("It is admitted, and asks for no Pods at present.", NOTHING_TO_DO)


def _pods_ended(job: ScopedExplanation, _: Finding) -> Words:
    summary = f"{_ADMITTED}. Its Pods have ended, and it is not marked finished yet.{job.own_status}"
    return Words(summary, "Wait a moment.")


def _pods_terminating(job: ScopedExplanation, finding: Finding) -> Words:
    (pod,) = finding.names
    return Words(
        f"{_ADMITTED}, but its only Pods are being deleted.{job.own_status}",
        f"If Pod {pod} outlasts its grace period, an administrator should look at its finalizers and its Node.",
    )


def _pods_failed(job: ScopedExplanation, finding: Finding) -> Words:
    (pod,) = finding.names
    return Words(
        f"{_ADMITTED}, but none of its Pods is running, and Pod {pod} has failed.{job.own_status}",
        f"Find out why, or a replacement may fail too: {pod_command('logs', job, finding)}.",
    )


def _pods_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    ready, wanted = finding.pods
    summary = f"{_ADMITTED}. Its Pods cannot be seen from here."
    if wanted:
        summary += f" The Job reports {ready} of {wanted} ready."
    get_pods = command("kubectl", "get", "pods", "-n", job.subject.namespace)
    return Words(summary + job.own_status, f"Look at its Pods: {get_pods}.")


def _running(job: ScopedExplanation, finding: Finding) -> Words:
    ready, live = finding.pods
    not_ready = f"; {live - ready} not ready" if ready < live else ""
    queue = f"ClusterQueue {job.info.cluster_queue}" if job.info.cluster_queue else job.queue_name
    summary = f"It is running in {queue}, with {counted(live, 'Pod')}{not_ready}."
    if job.owner_failed:
        return Words(summary + job.own_status, f"It has failed, though Pods still run: {job.kubectl('describe')}.")
    if not_ready:
        return Words(summary + job.own_status, "If they stay so, look at their logs and readiness probes.")
    if job.owner and job.owner.unsettled:
        return Words(summary + job.own_status, f"If that status stays, look closer: {job.kubectl('describe')}.")
    return Words(summary, NOTHING_TO_DO)


SENTENCES: dict[Cause, Sentence] = {
    Cause.NO_PODS: _no_pods,
    Cause.POD_CREATION_REFUSED: _pod_creation_refused,
    Cause.OWNER_STILL_SUSPENDED: _owner_still_suspended,
    Cause.CHILD_JOB_WITHOUT_PODS: _child_job_without_pods,
    Cause.POD_SET_WITHOUT_PODS: _pod_set_without_pods,
    Cause.PODS_UNSCHEDULABLE: _pods_unschedulable,
    Cause.POD_LACKS_QUEUE_LABEL: _pod_lacks_queue_label,
    Cause.CHILD_JOB_NOT_READY: _child_job_not_ready,
    Cause.POD_SCHEDULING_GATED: _pod_scheduling_gated,
    Cause.POD_AWAITS_SCHEDULER: _pod_awaits_scheduler,
    Cause.POD_AWAITS_KUBELET: _pod_awaits_kubelet,
    Cause.RUNS_ON_WORKER_CLUSTER: _runs_on_worker_cluster,
    Cause.ASKS_FOR_NO_PODS: _asks_for_no_pods,
    Cause.PODS_ENDED: _pods_ended,
    Cause.PODS_TERMINATING: _pods_terminating,
    Cause.PODS_FAILED: _pods_failed,
    Cause.PODS_UNREADABLE: _pods_unreadable,
    Cause.RUNNING: _running,
}
