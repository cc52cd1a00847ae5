"""Sentences for a pending Workload in whose way no rule found anything."""

from ..diagnosis.reasons.codes import Cause, Finding
from .explanation import ScopedExplanation, Words
from .nodes import submit_advice
from .phrases import SHOW_AN_ADMINISTRATOR, WAIT_FOR_RUNNING_JOBS, Sentence, last_kueue_quote, partial_admission_note
from .preemption import TELL_THE_RELEASE, no_preemption_note, would_preempt
from .topology import placement_unknown
from .units import flavor_names, listing


def _message_not_understood(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"Nothing known stands in its way, but Kueue's message is not understood.{last_kueue_quote(job, finding)}",
        SHOW_AN_ADMINISTRATOR,
    )


def _pending_evaluation(job: ScopedExplanation, finding: Finding) -> Words:
    preemption = would_preempt(job, _why_free_quota_is_not_used(job))
    if preemption:
        return preemption
    if job.prediction and job.prediction.cause == "overtaken":
        return Words(f"{_fits(job)} But Kueue tries others first, and they take that quota.", WAIT_FOR_RUNNING_JOBS)
    if job.outcome == "waits" and job.evidence and len(job.evidence.options.steps) > 1:
        return Words(
            f"It could fit in the free quota of {job.queue_name}, but Kueue does not come to the choice of flavors "
            f"that fits. The queue's flavorFungibility decides that.{last_kueue_quote(job, finding)}",
            "Give each pod set a node selector for a flavor that has room, or wait for running Jobs to end.",
        )
    if job.prediction and job.prediction.cause == "release":
        summary = f"{job.queue_name} has enough free quota.{no_preemption_note(job)}{last_kueue_quote(job, finding)}"
        return Words(summary, TELL_THE_RELEASE)
    if job.info.submitted:
        return _awaits_next_attempt(job, finding)
    return _dry_run_fits(job)


def _why_free_quota_is_not_used(job: ScopedExplanation) -> str:
    """Return why Kueue would preempt for a Job that could start in the quota which is free now."""
    if job.short and job.evidence and job.evidence.options.optional_pods:
        return "The free quota holds only some of its Pods, and Kueue preempts before it admits fewer."
    if job.prediction and job.prediction.admitted_before:
        return "Quota is free now, but Kueue admits others first."
    return f"Quota is free, but {job.queue_name} is set to preempt first (flavorFungibility)."


def _fits(job: ScopedExplanation) -> str:
    """Return where the Job fits, and what that leaves open."""
    flavors = job.chosen_flavors
    in_flavors = f", in {flavor_names(flavors)}" if flavors else ""
    text = f"It fits in the free quota of {job.queue_name}{in_flavors}.{partial_admission_note(job)}"
    if placement_unknown(job):
        text += " Whether its Pods fit the topology, only Kueue can tell."
    return text


def _awaits_next_attempt(job: ScopedExplanation, finding: Finding) -> Words:
    message = job.info.kueue_message
    if message and message.about_shape:
        return Words(
            _fits(job) + job.said("At its last attempt Kueue said", message.text),
            "Kueue tries it again at the next change in the queue or its cohort, such as a Job that ends.",
        )

    condition = job.info.condition
    quote = ""
    if condition and condition.reason != finding.reason:
        quote = job.said("Kueue last said", condition.message)
    return Words(
        _fits(job) + (quote or " Kueue has not got to it yet."),
        "Wait a moment. If it lasts, ask an administrator whether Kueue runs.",
    )


def _dry_run_fits(job: ScopedExplanation) -> Words:
    summary = _fits(job)
    if job.demand and not job.demand.totals:
        summary += " It requests no resources."
    if job.prediction and job.prediction.cause == "preemptor":
        summary += " But a Workload ahead of it waits for its preemptions, and Kueue may keep that quota for it."
    checks = job.checks
    if checks:
        summary += f" It must then pass the admission check {listing(checks)}."
    return Words(summary, submit_advice(job))


SENTENCES: dict[Cause, Sentence] = {
    Cause.MESSAGE_NOT_UNDERSTOOD: _message_not_understood,
    Cause.PENDING_EVALUATION: _pending_evaluation,
}
