"""Wording for preemptions: those that would happen, those that would not, and those that have."""

from collections.abc import Mapping

from ..diagnosis.why.prediction import Prediction
from ..diagnosis.why.preemption_limits import PreemptionLimit
from ..model.times import format_time
from ..model.workload import Workload
from .explanation import ScopedExplanation, Words
from .nodes import submit
from .units import counted, duration, listing

CAUSES: Mapping[str | None, str] = {
    "InClusterQueue": "to make room in its own ClusterQueue",
    "InCohortReclamation": "to take back quota that its queue had borrowed",
    "InCohortFairSharing": "because its queue held more than its fair share",
    "InCohortReclaimWhileBorrowing": "so that a higher priority could borrow instead",
}
_LIMITS: Mapping[PreemptionLimit, str] = {
    "own_policy": "the queue has withinClusterQueue: Never",
    "own_priority": "nothing that runs in the queue has a lower priority",
    "reclaim_policy": "the queue has reclaimWithinCohort: Never",
    "none_borrows": "no other queue of the cohort is borrowing what it lacks",
    "borrowers_priority": "nothing in the queues that borrow has a lower priority",
    "would_borrow": "it would have to borrow itself, and borrowWithinCohort is Never",
    "share": "it would have to borrow itself, and fair sharing does not allow enough victims",
    "too_few": "those that it may preempt would not make enough room",
    "preference": "with the preference PreemptionOverBorrowing, Kueue 0.19 overlooks one resource that needs "
    "preemption where it can borrow another",
}
_UNDECIDED = {
    "budget": " Whether Kueue would preempt for it is not known: that takes more work than one answer may.",
    "unseen": " Whether Kueue would preempt for it is not known, since not all running Workloads can be read.",
    "returns": " Kueue would preempt for it, but a victim can take the room back each time, so timing decides.",
    "preemptor": " A Workload ahead of it is preempting others, so what happens next is not known.",
}


def victims_of(prediction: Prediction | None) -> list[Workload]:
    victims = prediction.victims if prediction and prediction.admitted else ()
    return list(dict.fromkeys(victim.workload.request.subject.workload for victim in victims))


def victim_names(job: ScopedExplanation, prediction: Prediction | None) -> list[str]:
    """Only those that the caller may see."""
    return [f"{each.namespace}/{name}" for each in victims_of(prediction) if (name := job.scoped.job_name(each))]


def victims_text(job: ScopedExplanation, prediction: Prediction, most: int = 5) -> str:
    names, number = victim_names(job, prediction), len(victims_of(prediction))
    if len(names) == number:
        return listing(names, most)
    others = f"{counted(number - len(names), 'Workload')} of other namespaces"
    return f"{listing(names, most)}, and {others}" if names else others


def preempting(job: ScopedExplanation, obstacle: str) -> Words | None:
    """In place of the advice to wait, where Kueue would make room."""
    if not job.prediction or job.prediction.outcome != "preempts":
        return None
    summary = f"{obstacle} Kueue would preempt {victims_text(job, job.prediction)} for it."
    if job.admitted_pods and job.demand:
        summary += f" With partial admission, {job.admitted_pods:,} of its {job.demand.pods:,} Pods would start."
    then = "It starts once their Pods have stopped."
    return Words(summary, f"Nothing to do. {then}" if job.info.submitted else f"{submit(job)} {then}")


def why_not_preempt(job: ScopedExplanation) -> str:
    if job.prediction and job.prediction.cause in _UNDECIDED:
        return _UNDECIDED[job.prediction.cause]
    if job.prediction and job.prediction.victims:
        return " Kueue would preempt for it, but others would take the room first."
    limits = [_LIMITS[each] for each in job.preemption_limits]
    return f" Kueue preempts nothing for it: {', and '.join(limits)}." if limits else ""


def preempted(job: ScopedExplanation) -> str:
    """Its last preemption, for as long as the objects tell of it."""
    if not (preemption := job.subject.info and job.info.workload.preemption):
        return ""
    preemptor = job.cluster.preemptors.get(preemption.preemptor_uid or "")
    by = f" by {job.mention(preemptor.workload)}" if preemptor else ""
    at = preemption.at
    when = f" at {format_time(at)} ({duration(max(0, job.scoped.now - at))} ago)" if at else " earlier"
    cause = f", {CAUSES[preemption.cause]}" if preemption.cause in CAUSES else ""
    return f" It was preempted{by}{when}{cause}."
