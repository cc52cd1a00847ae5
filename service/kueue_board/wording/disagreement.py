"""Wording for a Workload on which Kueue's message contradicts what the objects show."""

from ..diagnosis.reasons.codes import Cause, Finding
from .explanation import ScopedExplanation, Words
from .units import flavor_names

GO_BY_KUEUE = (
    "Go by Kueue's message. Kueue tries it again at the next change in the queue or its cohort, such as a Job that "
    "ends. If the message stays, show it to an administrator."
)


def with_disagreement(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Return the words with Kueue's own, and without any promise, where Kueue disagrees."""
    message = job.disagreement if finding is job.findings[0] else None
    if message is None:
        return words
    quote = job.said("Kueue", message.text)
    if finding.cause is Cause.PLACEMENT_DISPUTED:
        return words
    if finding.cause is Cause.PENDING_EVALUATION:
        flavors = f", in {flavor_names(job.chosen_flavors)}" if job.chosen_flavors else ""
        summary = f"It fits in the free quota of {job.queue_name}{flavors}, but Kueue has refused it.{quote}"
        return Words(summary, GO_BY_KUEUE)
    if job.prediction and job.prediction.cause == "disputed":
        summary = f"{words.summary} By the objects that can be read Kueue would preempt for it, but it has not.{quote}"
        return Words(summary, GO_BY_KUEUE)
    return Words(f"{words.summary} Kueue's own figures differ.{quote}", GO_BY_KUEUE)
