"""Sentences for a Job that is stuck whatever its reason, and for the Jobs that wait for the quota which it holds."""

from collections.abc import Sequence

from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.codes import Cause, Finding, Reason, Stall, StallKind
from ..diagnosis.why.stuck import eviction_loop, is_stuck, present_stall
from ..diagnosis.why.stuck_holders import IdleHolder, idle_holders, needs_quota_of
from ..model.containers import CrashLoop
from ..model.workload import Workload
from .commands import command, without_backticks
from .explanation import ScopedExplanation, Words
from .pods import KUBELET_REMEDIES
from .units import counted, duration, listing

_WAITING_WILL_NOT_HELP = "Waiting will not help."
_HOLDER_STATES = {
    Reason.PODS_NOT_CREATED: "has been missing Pods",
    Reason.PODS_UNSCHEDULABLE: "has had Pods that no Node takes",
    Reason.PODS_STARTING: "has had Pods that do not start",
    Reason.EVICTING: "has been stuck in its eviction",
    Reason.ADMITTED: "has had no running Pod",
}
_STALLED_HOLDER_STATES = {
    StallKind.WORKLOAD_DELETED: "is deleted, and has been held by a finalizer",
    StallKind.OWNER_DELETED: "is deleted, and has been held by a finalizer",
    StallKind.OWNER_ENDED: "has ended, and has kept its quota",
    StallKind.OWNER_GONE: "is gone, while its Workload has held quota",
    StallKind.AWAITS_REPLACEMENT: "has awaited replacement Pods",
}
_LOOP_ADVICE = {
    "PodsReadyTimeout": "Find out from its Events why its Pods do not become ready, and mend that or delete it. An "
    "administrator can raise waitForPodsReady.timeout, or end such loops with backoffLimitCount.",
    "AdmissionCheck": "Show the admission check's message to an administrator, or use a queue without that check.",
    "Preempted": "Submit it at a higher priority, or to a queue in which it need not borrow.",
}
_OTHER_LOOP_ADVICE = "An administrator should read the Workload's Events, and remove the cause of the evictions."
_MOST_NAMED_HOLDERS = 3
_BEHIND_HOLDERS = (Reason.WAITING_FOR_QUOTA, Reason.BLOCKED_BY_HEAD, Reason.TOPOLOGY_PLACEMENT_FAILED)


def with_stuck(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Return the words of a Job's first finding with what has it stuck, or with the stuck Job that it waits for."""
    if job.subject.info is None or finding is not job.findings[0]:
        return words
    stall = present_stall(job.cluster, job.info)
    if stall:
        return _with_stall(job, finding, stall, words)
    if finding.reason in _BEHIND_HOLDERS:
        words = _with_idle_holders(job, finding, words)
    if finding.cause in (Cause.PODS_FAILED, Cause.PODS_TERMINATING) and is_stuck(job.cluster, job.info):
        action = f"To free its quota, delete the {job.kind}. {words.action}"
        words = Words(f"{words.summary} No new Pod has come, and its quota will not come free by itself.", action)
    return _with_eviction_loop(job, finding, words)


def _with_eviction_loop(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    loop = eviction_loop(job.cluster, job.info)
    if loop is None:
        return words
    summary = (
        f"{words.summary} It has been evicted {loop.times:,} times for the same reason ({loop.reason}), without a "
        "useful run in between."
    )
    if finding.reason.info.tone == "blocked":
        return Words(summary, words.action)
    return Words(summary, f"{_WAITING_WILL_NOT_HELP} {_LOOP_ADVICE.get(loop.reason, _OTHER_LOOP_ADVICE)}")


# The Job's own stall


def _with_stall(job: ScopedExplanation, finding: Finding, stall: Stall, words: Words) -> Words:
    action = _remedy(job.info, stall)
    if stall.kind in (StallKind.CRASH_LOOP, StallKind.POD_CANNOT_START):
        (pod,) = stall.names
        note = ""
        if stall.crash_loop:
            note = _crash_note(pod, stall.crash_loop)
        elif finding.names[:1] != stall.names:
            note = f" Pod {pod} cannot start ({stall.stated})."
        return Words(words.summary + note, f"This will not pass by itself. {action}")
    note = f"{_stall_sentence(job, stall)} Its quota will not come free by itself."
    return Words(f"{words.summary} {note}", action)


def _crash_note(pod: str, loop: CrashLoop) -> str:
    container = f"Container {loop.container}" if loop.container else "A container"
    end = f"{loop.reason}, exit code {loop.exit_code}" if loop.reason else f"exit code {loop.exit_code}"
    return f" {container} of Pod {pod} keeps crashing: {counted(loop.restarts, 'restart')}, the last after {end}."


def _stall_sentence(job: ScopedExplanation, stall: Stall) -> str:
    ago = f" {duration(job.scoped.now - stall.since)} ago" if stall.since else ""
    finalizer = f"the finalizer {listing(stall.names)}" if stall.names else "a finalizer"
    match stall.kind:
        case StallKind.WORKLOAD_DELETED:
            return f"Its Workload was deleted{ago}, and is held by {finalizer}."
        case StallKind.OWNER_DELETED:
            return f"The {job.kind} was deleted{ago}, and is held by {finalizer}."
        case StallKind.OWNER_ENDED:
            return f"The {job.kind} has ended ({stall.stated}), but Kueue has not marked its Workload finished."
        case StallKind.OWNER_GONE:
            return f"The {job.kind} that its Workload was made for is gone."
    return f"It lost Pods{ago}, and by design Kueue keeps its quota while it waits for replacement Pods."


def _remedy(info: WorkloadInfo, stall: Stall) -> str:
    """Return what ends a stall."""
    workload = info.workload
    delete = _workload_command("delete", workload)
    match stall.kind:
        case StallKind.WORKLOAD_DELETED:
            return (
                "An administrator should check that the finalizer's controller runs, and once the Pods are gone may "
                f"remove the finalizer from the Workload: {_workload_command('edit', workload)}."
            )
        case StallKind.OWNER_DELETED:
            return (
                "An administrator should check that the finalizer's controller runs, and look for Pods that do not "
                f"terminate. Once the Pods are gone, deleting the Workload frees the quota: {delete}."
            )
        case StallKind.OWNER_ENDED:
            kind = without_backticks(workload.job_kind or "Job")
            return f"Delete the {kind}, or only its Workload, to free the quota: {delete}."
        case StallKind.OWNER_GONE:
            return f"Delete the Workload to free the quota, and remove its finalizer if it stays: {delete}."
        case StallKind.AWAITS_REPLACEMENT:
            return f"Create replacement Pods, or delete the Workload to remove its Pods and free the quota: {delete}."
    return _pod_remedy(workload.namespace, stall)


def _workload_command(verb: str, workload: Workload) -> str:
    return command("kubectl", verb, "workload", workload.name, "-n", workload.namespace)


def _pod_remedy(namespace: str, stall: Stall) -> str:
    pod = (stall.names[0], "-n", namespace)
    loop = stall.crash_loop
    if stall.stated not in ("", "CrashLoopBackOff"):
        return f"{KUBELET_REMEDIES[stall.stated]}. For the details: {command('kubectl', 'describe', 'pod', *pod)}."
    container = ("-c", loop.container) if loop and loop.container else ()
    logs = command("kubectl", "logs", "--previous", *pod, *container)
    if loop and loop.reason == "OOMKilled":
        return (
            f"Its container runs out of memory; raise its memory limit, or make it use less. For the details: {logs}."
        )
    return f"{KUBELET_REMEDIES['CrashLoopBackOff']}. For the details: {logs}."


# The Jobs behind a stuck one


def _with_idle_holders(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Add the Workloads that hold what the Job waits for without running: a stuck one first, and its team's own."""
    holders = idle_holders(job)
    if not holders:
        return words

    def most_urgent_first(holder: IdleHolder) -> tuple[bool, bool, int, bool]:
        # Of equals the visible come first, so that the choice does not depend on names that the caller may not see.
        is_visible = job.scoped.sees(holder.info.workload.namespace)
        return not holder.stuck, not _is_own(job, holder), -holder.seconds, not is_visible

    first, *others = sorted(holders, key=most_urgent_first)
    summary = (
        f"{words.summary} {_what_is_held(job, finding)} is held but not used by {job.mention(first.info.workload)}, "
        f"which {_holder_state(job, first.info)} for {duration(first.seconds)}.{_other_holders_note(job, others)}"
    )
    if not first.stuck:
        return Words(summary, words.action)

    stuck = [holder for holder in (first, *others) if holder.stuck]
    advice = _holder_advice(job, stuck)
    if needs_quota_of(job, [holder.info for holder in stuck]):
        return Words(summary, f"Do not wait: it needs quota that will not come free by itself. {advice}")
    return Words(summary, f"{words.action} {advice}")


def _is_own(job: ScopedExplanation, holder: IdleHolder) -> bool:
    return holder.info.workload.namespace == job.subject.namespace


def _what_is_held(job: ScopedExplanation, finding: Finding) -> str:
    if finding.reason is Reason.BLOCKED_BY_HEAD:
        return "Some quota that the Job at the head may need"
    if finding.reason is Reason.TOPOLOGY_PLACEMENT_FAILED and not job.short:
        return "Some room on the Nodes"
    return "Some quota"


def _other_holders_note(job: ScopedExplanation, others: Sequence[IdleHolder]) -> str:
    """Return a note that names the further idle holders, and counts those that the caller may not see."""
    visible = [holder.info.workload for holder in others if job.scoped.sees(holder.info.workload.namespace)]
    named = sorted(job.mention(workload) for workload in visible)[:_MOST_NAMED_HOLDERS]
    unnamed = len(others) - len(named)
    if unnamed:
        named.append(counted(unnamed, "other Workload"))
    return f" More is held without running by {listing(named)}." if named else ""


def _holder_advice(job: ScopedExplanation, stuck: Sequence[IdleHolder]) -> str:
    """Return who should deal with the first stuck holder, and with those of other namespaces."""
    workload = stuck[0].info.workload
    how = f" To see how: {_why_command(workload)}." if job.scoped.sees(workload.namespace) else ""
    if not _is_own(job, stuck[0]):
        return f"You can ask an administrator to fix or delete the stuck Job.{how}"
    advice = f"The stuck Job {job.mention(workload)} is your team's own, so fix or delete it.{how}"
    if not all(_is_own(job, holder) for holder in stuck):
        advice += " For what is stuck in another namespace, ask an administrator."
    return advice


def _why_command(workload: Workload) -> str:
    return command("kueue-board", "why", workload.job or workload.name, "-n", workload.namespace)


def _holder_state(job: ScopedExplanation, holder: WorkloadInfo) -> str:
    """Return how a holder stands. Of another tenant's Workload, the caller learns only that it is stuck."""
    stall = present_stall(job.cluster, holder)
    if stall is None:
        return _HOLDER_STATES.get(job.cluster.reason(holder), "has been stuck")
    if not job.scoped.sees(holder.workload.namespace):
        return "has been stuck"
    return _STALLED_HOLDER_STATES.get(stall.kind, "has had a Pod that fails")
