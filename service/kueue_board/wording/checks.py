"""The Checks step: sentences for a Workload that has its quota and is not admitted yet."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.since import retry_time
from ..model.times import format_time
from .explanation import ScopedExplanation, Words
from .multikueue import awaits_worker
from .phrases import Sentence
from .units import listing


def _reserved(job: ScopedExplanation) -> str:
    return f"Quota is reserved in {job.queue_name}."


def _check_open(job: ScopedExplanation, finding: Finding) -> Words:
    check, *other_checks = finding.names
    also_open = f" Also open: {listing(other_checks)}." if other_checks else ""
    dispatch = awaits_worker(job, finding)
    if dispatch:
        return Words(dispatch.summary + also_open, dispatch.action)

    quote = job.said("The check", finding.quote)
    summary = f"{_reserved(job)} The admission check {check} is {finding.stated}.{also_open}{quote}"
    if finding.stated == "Rejected":
        return Words(summary, "Kueue will deactivate it. Fix what the check names, and submit it again.")
    if finding.stated == "Retry":
        retry_at = retry_time(job.info.workload)
        when = f" at {format_time(retry_at)}" if retry_at else ""
        return Words(f"{summary} Kueue gives up the quota and queues it again{when}.", "Wait for the next attempt.")
    return Words(summary, f"Wait for the controller of {check}. If it lasts, ask an administrator.")


def _checks_passed(job: ScopedExplanation, _: Finding) -> Words:
    return Words(f"{_reserved(job)} No check is open, and Kueue has not marked it admitted yet.", "Wait a moment.")


def _placement_delayed(job: ScopedExplanation, _: Finding) -> Words:
    return Words(f"{_reserved(job)} Kueue has yet to place its Pods in the topology.", "Wait for the Nodes to come up.")


SENTENCES: dict[Cause, Sentence] = {
    Cause.CHECK_OPEN: _check_open,
    Cause.CHECKS_PASSED: _checks_passed,
    Cause.PLACEMENT_DELAYED: _placement_delayed,
}
