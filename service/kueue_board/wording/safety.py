"""Wording for how safe a Job is: who could preempt it, what would prevent that, and when it will end."""

from collections.abc import Mapping

from ..diagnosis.reasons.codes import Reason
from ..diagnosis.why.safety import Safety, limit_at
from ..history.similar_runs import DAYS
from ..model.queues import FlavorResource
from .explanation import ScopedExplanation
from .phrases import NOTHING_TO_DO
from .preemption import priorities_beside
from .times import time_of_day
from .units import counted, duration, flavor_names, listing, quantity


def safety_note(job: ScopedExplanation) -> str:
    """Return the sentences to append to the summary of a Job that has quota, or that a dry run would start."""
    if job.reason is Reason.EVICTING or job.subject.info is None:
        return ""
    note = ""
    safety = job.safety
    if safety:
        note += _borrowing_note(job, safety) + _threat_note(job, safety)
        if safety.exposure.exposed:
            note += _order_note(safety) + _history_note(job)
    return note + _end_note(job)


def with_safety_advice(job: ScopedExplanation, action: str) -> str:
    """Return the action of a Job that could be preempted, with what would make it safe."""
    safety = job.safety
    if safety is None or not safety.exposure.exposed or job.reason is Reason.EVICTING:
        return action
    if not job.info.submitted:
        return f"{action} {_remedies(job, safety)}"
    if job.reason not in (Reason.RUNNING, Reason.ADMITTED):
        return action.replace(NOTHING_TO_DO, _remedies(job, safety))
    other_advice = action.removeprefix(NOTHING_TO_DO).strip()
    if safety.preemptor:
        sentences = ["Save its work now.", _remedies(job, safety), other_advice]
    else:
        sentences = [other_advice, "Have it save checkpoints, since it can be preempted.", _remedies(job, safety)]
    return " ".join(filter(None, sentences))


def _amounts(amounts: Mapping[FlavorResource, int]) -> str:
    by_flavor: dict[str, list[str]] = {}
    for pair, amount in sorted(amounts.items()):
        by_flavor.setdefault(pair.flavor, []).append(quantity(pair.resource, amount))
    return ", and ".join(f"{listing(parts)} in {flavor_names([flavor])}" for flavor, parts in by_flavor.items())


def _borrowing_note(job: ScopedExplanation, safety: Safety) -> str:
    if not safety.exposure.on_borrowed_quota:
        return ""
    held = {pair: amount for pair, amount in safety.borrowed.items() if safety.usage.get(pair)}
    verb = "is" if job.info.submitted else "would be"
    excess = f"{job.queue_name} {verb} over its nominal quota by {_amounts(held)}"
    if job.queue.queue and job.queue.queue.cohort:
        return f" It {verb} on borrowed quota: {excess}."
    return f" The ClusterQueue {excess}."


def _threat_note(job: ScopedExplanation, safety: Safety) -> str:
    exposure = safety.exposure
    if safety.preemptor:
        preemptor = safety.preemptor.workload
        priorities = priorities_beside(job, [preemptor], "preemptor")
        return f" Kueue is about to preempt it for {job.mention(preemptor)}.{priorities}"
    if exposure.safe:
        return " As things stand, no other Job can preempt it." if job.info.submitted else ""

    higher = f"with a priority above {safety.priority:,}"
    threats = []
    if exposure.by_cohort:
        priority = "at any priority" if exposure.at_any_priority else higher
        threats.append(f"a Job of another queue in the cohort {priority}")
    if exposure.in_queue:
        older = ""
        if job.queue.queue and job.queue.queue.preempts_within == "LowerOrNewerEqualPriority":
            older = " (or an older one of the same)"
        threats.append(f"a Job of its own queue {higher}{older}")
    if not threats:
        return " Whether it can be preempted is not known." if job.info.submitted else ""
    note = f" It could be preempted by {', or by '.join(threats)}."
    if exposure.by_cohort and not exposure.on_borrowed_quota:
        note += f" Its queue borrows {_amounts(safety.borrowed)}, which puts even its Jobs that do not borrow at risk."
    if exposure.by_cohort is None:
        note += " Whether other queues could preempt it is not known."
    return note


def _order_note(safety: Safety) -> str:
    earlier = safety.earlier_candidates
    if earlier is None or safety.preemptor:
        return ""
    if earlier == 0:
        return " It is the first of its queue that Kueue would consider preempting."
    return f" Kueue would first consider preempting {counted(earlier, 'other Workload')} of its queue."


def _history_note(job: ScopedExplanation) -> str:
    similar = job.similar_runs
    if not similar or not similar.ended:
        return ""
    return (
        f" Preemption ended {similar.preempted:,} of its namespace's {counted(similar.ended, 'latest run')} in this "
        f"queue at this priority, within {DAYS} days."
    )


def _end_note(job: ScopedExplanation) -> str:
    now = job.scoped.now
    limit = limit_at(job.info)
    note = ""
    if job.likely_end is not None and job.likely_end != limit:
        note += f" Going by earlier runs of its name, it will likely finish in {duration(job.likely_end - now)}."
    if limit is not None and limit > now:
        note += f" Its time limit ends it in {duration(limit - now)}, at {time_of_day(limit)}."
    elif limit is not None:
        note += f" It reached its time limit at {time_of_day(limit)}."
    return note


def _remedies(job: ScopedExplanation, safety: Safety) -> str:
    """Return what would end each threat, as sentences."""
    sentences = []
    if safety.safe_class:
        sentences.append(f"Submitted with the priority class {safety.safe_class.name}, it would be safe.")
    if safety.exposure.by_cohort:
        sentences.append(
            f"It would be safe from other queues if {job.queue_name} gave up {_amounts(safety.borrowed)}, and so were "
            "within its nominal quota."
        )
    if safety.exposure.in_queue:
        sentences.append(
            "It would be safe from its own queue if an administrator turned off preemption there "
            "(withinClusterQueue: Never)."
        )
    return " ".join(sentences)
