"""Wording for a Workload that has its quota."""

from ..diagnosis.findings import Finding
from .explanation import ScopedExplanation, Words
from .units import counted, listing

_DONE = "Kueue has admitted it and is done"


def _some_pods(some: int, wanted: int) -> str:
    if some < wanted:
        return f"{some:,} of its {wanted:,} Pods"
    return "its Pod" if some == 1 else f"its {some:,} Pods"


def _is(number: int) -> str:
    return "is" if number == 1 else "are"


def unsatisfied_checks(job: ScopedExplanation, finding: Finding) -> Words:
    reserved = f"Quota is reserved in {job.queue_name}."
    if finding.cause == "passed":
        return Words(f"{reserved} No check is open, and Kueue has not marked it admitted yet.", "Wait a moment.")
    if finding.cause == "topology":
        return Words(f"{reserved} Kueue has yet to place its Pods in the topology.", "Wait for the Nodes to come up.")
    first, *others = finding.names
    more = f" Also open: {listing(others)}." if others else ""
    return Words(
        f"{reserved} The admission check {first} is {finding.cause}.{more}{job.said('The check', finding.quote)}",
        f"Wait for the controller of {first}. If it lasts, ask an administrator.",
    )


def pods_not_created(job: ScopedExplanation, finding: Finding) -> Words:
    made, wanted = finding.pods
    missing = max(1, wanted - made)
    summary = f"{_DONE}, but {_some_pods(missing, wanted)} {_is(missing)} missing."
    if finding.cause == "refused":
        return Words(
            summary + job.said(f"The {job.kind} controller", finding.quote),
            "Mend what the controller names. A ResourceQuota or an admission policy is an administrator's to change.",
        )
    if finding.cause == "suspended":
        summary += f" The {job.kind} is still suspended."
    return Words(summary, f"Wait a moment. If it lasts, look at the {job.kind}'s events with kubectl describe.")


def pods_unschedulable(job: ScopedExplanation, finding: Finding) -> Words:
    stuck, wanted = finding.pods
    return Words(
        f"{_DONE}, but no Node takes {_some_pods(stuck, wanted)}.{job.said('The scheduler', finding.quote)}",
        "Correct its node selector, affinity, tolerations or Pod size. If those are right, the quota promises more "
        "than the Nodes have, and an administrator must add Nodes or lower it.",
    )


def pods_starting(job: ScopedExplanation, finding: Finding) -> Words:
    starting, wanted = finding.pods
    state = {"unscheduled": "waiting for the scheduler", "SchedulingGated": "held by a scheduling gate"}.get(
        finding.cause, finding.cause
    )
    return Words(
        f"{_DONE}, and {_some_pods(starting, wanted)} {_is(starting)} not running yet"
        f"{f' ({state})' if state else ''}.{job.said('The kubelet', finding.quote)}",
        f"Wait. If it lasts, look closer: kubectl describe pod {finding.names[0]} -n {job.subject.namespace}",
    )


def running(job: ScopedExplanation, finding: Finding) -> Words:
    ready, live = finding.pods
    unready = f"; {live - ready} not ready" if ready < live else ""
    return Words(f"It is running in {job.queue_name}, with {counted(live, 'Pod')}{unready}.", "Nothing to do.")


def evicting(job: ScopedExplanation, finding: Finding) -> Words:
    preemptor = job.scoped.cluster.preemptors.get(job.info.workload.preemptor_uid or "")
    name = job.scoped.job_name(preemptor.workload) if preemptor else None
    cause = f"preempted by {job.mention(preemptor.workload)}" if preemptor and name else finding.cause
    after = "It then waits in the queue again." if job.info.workload.active else "It then stays deactivated."
    return Words(
        f"It is being evicted ({cause}), and holds its quota until its Pods have stopped."
        f"{job.said('Kueue', finding.quote)}",
        f"Wait for its Pods to stop. {after}",
    )


def admitted(job: ScopedExplanation, finding: Finding) -> Words:
    if finding.cause == "remote":
        where = f"the cluster {finding.names[0]}" if finding.names else "another cluster"
        return Words(f"{_DONE}. Its Pods run in {where}.", "Ask about it there.")
    if finding.cause == "ended":
        return Words(f"{_DONE}. Its Pods have ended, and it is not marked finished yet.", "Wait a moment.")
    ready = f" The Job reports {finding.pods.some} of {finding.pods.of} ready." if finding.pods.of else ""
    return Words(f"{_DONE}. Its Pods cannot be seen from here.{ready}", "Look at its Pods with kubectl get pods.")


def finished(job: ScopedExplanation, finding: Finding) -> Words:
    outcome = f" ({finding.cause})" if finding.cause else ""
    cleaned = "" if job.subject.info else " It has no Workload any more."
    return Words(f"It has finished{outcome}.{cleaned}{job.said('Its controller', finding.quote)}", "Nothing to do.")
