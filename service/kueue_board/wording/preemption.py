"""Wording for preemptions: those that would happen, those that would not, and those that have."""

from collections.abc import Mapping, Sequence
from typing import Literal

from ..diagnosis.why.prediction import Prediction
from ..diagnosis.why.preemption_limits import PreemptionLimit, preemption_limits
from ..model.workload import Workload
from .explanation import ScopedExplanation, Words
from .nodes import submit_advice
from .phrases import partial_admission_note
from .times import ago
from .units import counted, listing

Role = Literal["preemptor", "victim"]
"""What other Jobs are to this one in a preemption."""

PREEMPTION_REASONS: Mapping[str | None, str] = {
    "InClusterQueue": "to make room in the ClusterQueue that they share",
    "InCohortReclamation": "to take back quota that this Job's queue had borrowed",
    "InCohortFairSharing": "because this Job's queue held more than its fair share",
    "InCohortReclaimWhileBorrowing": "so that a higher priority could borrow instead",
}
"""The reasons of Kueue's Preempted condition, as the victim is told them."""
_LIMITS: Mapping[PreemptionLimit, str] = {
    "own_policy": "Jobs of the same queue may not preempt each other (withinClusterQueue: Never)",
    "own_priority": "nothing that runs in the queue has a lower priority",
    "reclaim_policy": "the queue may not take back quota that others have borrowed (reclaimWithinCohort: Never)",
    "none_borrows": "no other queue of the cohort is borrowing the quota that is short",
    "inactive_borrower": "a queue that borrows is inactive, and nothing in an inactive queue is preempted",
    "borrowers_priority": "nothing in the queues that borrow has a lower priority",
    "would_borrow": "with this request the queue is over its own quota, so it may not take quota back from others "
    "(borrowWithinCohort is Never)",
    "share": "with this request the queue is over its own quota, and fair sharing allows too little preemption",
    "too_few": "stopping all the Jobs that the policies allow would not make enough room",
    "preference": "Kueue 0.19 overlooks one resource that needs preemption where it can borrow another (with the "
    "preference PreemptionOverBorrowing)",
}
_LIMITS_OF_PRIORITY: frozenset[PreemptionLimit] = frozenset({"own_priority", "borrowers_priority", "too_few"})
TELL_THE_RELEASE = "Go by what Kueue does with it. An administrator can give the release with --kueue-version."
_UNDECIDED_NOTES = {
    "release": " What Kueue does with it depends on Kueue's release, which is not known exactly.",
    "budget": " Whether Kueue would preempt for it is not known: working that out would take too long.",
    "unseen": " Whether Kueue would preempt for it is not known, since not all running Workloads can be read.",
    "returns": " Kueue would preempt for it, but its victim can take the room back each time, so timing decides.",
    "preemptor": " A Workload ahead of it is preempting others, so what happens next is not known.",
}


def victims_of(prediction: Prediction | None) -> list[Workload]:
    """Return the Workloads that are preempted for the Job, if that gets it admitted."""
    if not prediction or not prediction.admitted:
        return []
    workloads = [victim.workload.request.subject.workload for victim in prediction.victims]
    return list(dict.fromkeys(workloads))


def victim_names(job: ScopedExplanation, prediction: Prediction | None) -> list[str]:
    """Return `namespace/job` for each victim that the caller may see."""
    names = []
    for victim in victims_of(prediction):
        name = job.scoped.job_name(victim)
        if name:
            names.append(f"{victim.namespace}/{name}")
    return names


def victims_text(job: ScopedExplanation, prediction: Prediction, most: int = 5) -> str:
    """Return the names of the victims that the caller may see, and a count of the rest."""
    names = victim_names(job, prediction)
    hidden = len(victims_of(prediction)) - len(names)
    if not hidden:
        return listing(names, most)
    others = f"{counted(hidden, 'Workload')} of other namespaces"
    return f"{listing(names, most)}, and {others}" if names else others


def priorities_note(own: int | None, others: Sequence[int | None], role: Role) -> str:
    """Return a note of the priorities on both sides of a preemption. Those that are not known are None."""
    if own is None:
        return ""
    note = f" This Job's priority is {own:,}"
    known = [priority for priority in others if priority is not None]
    if not known or len(known) < len(others):
        return f"{note}."
    jobs = "Job" if len(known) == 1 else "Jobs"
    whose = f"the preempting {jobs}" if role == "preemptor" else f"the {jobs} to be preempted"
    if min(known) == max(known):
        return f"{note}, and that of {whose} is {known[0]:,}."
    return f"{note}, and those of {whose} are from {min(known):,} to {max(known):,}."


def priorities_beside(job: ScopedExplanation, others: Sequence[Workload], role: Role) -> str:
    """Return a note of the Job's priority and of the others'. A tenant does not learn another namespace's."""
    priorities = [other.priority if job.scoped.sees(other.namespace) else None for other in others]
    return priorities_note(job.info.workload.priority, priorities, role)


def would_preempt(job: ScopedExplanation, obstacle: str) -> Words | None:
    """Word how Kueue would remove the obstacle by preemption, or return None if it would not."""
    if not job.prediction or job.prediction.outcome != "preempts":
        return None
    victims = victims_text(job, job.prediction)
    priorities = priorities_beside(job, victims_of(job.prediction), "victim")
    advice = "Nothing to do." if job.info.submitted else submit_advice(job)
    return Words(
        f"{obstacle} Kueue would preempt {victims} for it.{priorities}{partial_admission_note(job)}",
        f"{advice} It starts once their Pods have stopped.",
    )


def no_preemption_note(job: ScopedExplanation) -> str:
    """Return a note of why preemption does not start the Job, or why that is not known."""
    prediction = job.prediction
    if prediction and prediction.cause in _UNDECIDED_NOTES:
        return _UNDECIDED_NOTES[prediction.cause]
    if prediction and prediction.victims:
        return " Kueue would preempt for it, but others would take the room first."
    limits = preemption_limits(job)
    if not limits:
        return ""
    clauses = ", and ".join(_LIMITS[limit] for limit in limits)
    priority = _own_priority_note(job) if _LIMITS_OF_PRIORITY.intersection(limits) else ""
    return f" Kueue preempts nothing for this Job: {clauses}.{priority}"


def _own_priority_note(job: ScopedExplanation) -> str:
    """Return a note of the priority that the Job was compared at."""
    priority = job.info.workload.priority
    if priority is None:
        return ""
    if job.info.submitted:
        # The note of its last preemption gives the priority too.
        return "" if job.info.workload.preemption else f" This Job's priority is {priority:,}."
    if priority == 0:
        return " The dry run assumes priority 0, as for a Job without a priority class."
    return f" The dry run assumes priority {priority:,}."


def last_preemption_note(job: ScopedExplanation) -> str:
    """Return a note of the Job's last preemption, for as long as its Workload records it."""
    preemption = job.info.workload.preemption if job.subject.info else None
    if not preemption:
        return ""
    workload = job.info.workload
    readmitted_at = None if workload.true_condition("Evicted") else workload.since("Admitted")
    preemptor = job.cluster.preemptors.get(preemption.preemptor_uid or "")
    preemptors = [preemptor.workload] if preemptor else []

    note = " It was preempted"
    if readmitted_at:
        note = f" It was admitted again {ago(readmitted_at, job.scoped.now)}, after it was preempted"
    note += f" by {job.mention(preemptor.workload)}" if preemptor else " by another Job"
    note += f" ({ago(preemption.at, job.scoped.now)})" if preemption.at else " earlier"
    if preemption.cause in PREEMPTION_REASONS:
        note += f", {PREEMPTION_REASONS[preemption.cause]}"
    return f"{note}.{priorities_beside(job, preemptors, 'preemptor')}"
