"""Phrases that the sentences of several steps share."""

from collections.abc import Callable, Collection

from ..diagnosis.reasons.codes import Finding
from .explanation import ScopedExplanation, Words
from .units import counted, is_or_are, listing

Sentence = Callable[[ScopedExplanation, Finding], Words]
"""Words one cause."""

NEVER = "It can never start as submitted."
CHECK_FAILED = "It has failed a check that it must pass to start."
NOTHING_TO_DO = "Nothing to do."
WAIT_FOR_RUNNING_JOBS = "Wait for running Jobs to finish."
SHOW_AN_ADMINISTRATOR = "Show Kueue's words to an administrator."

_OVERTAKING_NOTES = {
    "usage": " A lower priority can go first here: under admission fair sharing, the LocalQueue that has used the "
    "least is served first.",
    "boost": " A lower priority goes first here because of a priority boost.",
}


def never(finding: Finding) -> str:
    """Return that the Job can never start, or only that Kueue found so, where nothing confirms that it still holds."""
    return "At Kueue's last attempt it could not start as submitted." if finding.stands_in_for else NEVER


def kueue_quote(job: ScopedExplanation, finding: Finding) -> str:
    return job.said("Kueue", finding.quote)


def last_kueue_quote(job: ScopedExplanation, finding: Finding) -> str:
    """Return a note that quotes Kueue, where its message may be old."""
    return job.said("Kueue last said", finding.quote)


def choices(names: Collection[str]) -> str:
    """Return ` (a, b or c)`, or nothing if there are no names."""
    if not names:
        return ""
    return f" ({listing(sorted(names), last='or')})"


def stopped_queue(queue: str, finding: Finding) -> Words:
    """Word a stopPolicy, of a LocalQueue or of a ClusterQueue."""
    policy = "" if finding.from_message else f" (stopPolicy: {finding.stated})"
    return Words(
        f"{queue} is stopped{policy} and admits nothing.",
        "Ask an administrator when it will be resumed (stopPolicy: None).",
    )


def partial_admission_note(job: ScopedExplanation) -> str:
    if not (job.admitted_pods and job.demand):
        return ""
    return f" With partial admission, {job.admitted_pods:,} of its {job.demand.pods:,} Pods would start."


def position_note(job: ScopedExplanation) -> str:
    """Return a note of how many Workloads are ahead of it: by Kueue's position, or else by our own count."""
    number_ahead = job.info.position
    basis = ""
    if number_ahead is None:
        if not job.queue.all_seen:
            return ""
        number_ahead = len(job.ahead)
        basis = "By usage, priority and age, " if job.queue.members.inputs.usage_order else "By priority and age, "
    if number_ahead == 0:
        return " Nothing is ahead of it."

    note = f" {basis}{counted(number_ahead, 'Workload')} {is_or_are(number_ahead)} ahead of it"
    if job.queue.queue is not None and not job.queue.strict:
        note += ", but whichever fits first starts first"
    note += "."
    overtaken_by = job.overtaken_by
    if overtaken_by:
        note += _OVERTAKING_NOTES[overtaken_by]
    return note
