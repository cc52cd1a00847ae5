"""The Checks step: sentences for a Workload that has its quota and is not admitted yet."""

import re

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.why.since import overdue, retry_time
from ..model import kinds
from ..scheduler.flavors import PROVISIONING
from .commands import command
from .explanation import ScopedExplanation, Words
from .multikueue import awaits_worker
from .phrases import CHECK_FAILED, Sentence
from .room import outage_note, shortage_clause
from .times import time_of_day
from .units import listing

_NO_CAPACITY = re.compile(r"not found|exceeded|exhausted|stockout|failed", re.IGNORECASE)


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
        return Words(
            f"{CHECK_FAILED} {summary}", "Kueue will deactivate it. Fix what the check names, and submit it again."
        )
    summary = f"It must pass a check before it starts. {summary}"
    if finding.stated == "Retry":
        retry_at = retry_time(job.info.workload)
        when = f" at {time_of_day(retry_at)}" if retry_at else ""
        return Words(f"{summary} Kueue gives up the quota and queues it again{when}.", "Wait for the next attempt.")
    return Words(summary, f"Wait for the controller of {check}. If it lasts, ask an administrator.")


def with_autoscaler(job: ScopedExplanation, finding: Finding, words: Words) -> Words:
    """Return the words of a pending provisioning check, with the autoscaler and the room that the Nodes have."""
    if finding.cause is not Cause.CHECK_OPEN or finding.stated != "Pending":
        return words
    check = job.scoped.view.of(kinds.ADMISSION_CHECKS).get(finding.names[0])
    if check is None or check.controller != PROVISIONING:
        return words

    summary = f"{words.summary} The check passes when the cluster autoscaler grants its ProvisioningRequest."
    shortage = job.node_fit.shortage
    if job.node_fit.fits:
        summary += " The Nodes that are up already have room for its Pods."
    elif shortage:
        summary += f" It must add Nodes: {shortage_clause(shortage)}.{outage_note(shortage)}"

    look = command("kubectl", "describe", "provisioningrequests", "-n", job.subject.namespace)
    has_lasted = overdue(finding, job.since, job.scoped.now) is not None
    has_failed = _NO_CAPACITY.search(finding.quote or "") is not None
    if not (has_lasted or has_failed):
        return Words(summary, f"Wait for the autoscaler. If it lasts, an administrator should look: {look}.")
    action = f"An administrator should look at the autoscaler and its ProvisioningRequest: {look}."
    if job.node_fit.fits:
        return Words(summary, f"{action} More Nodes would not help.")
    return Words(summary, f"{action} The node group may be at its maximum, or the provider out of machines.")


def _checks_passed(job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        f"It waits only for Kueue to start it. {_reserved(job)} No check is open, and Kueue has not marked it "
        "admitted yet.",
        "Wait a moment.",
    )


def _placement_delayed(job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        f"It waits for Nodes. {_reserved(job)} Kueue has yet to place its Pods in the topology.",
        "Wait for the Nodes to come up.",
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.CHECK_OPEN: _check_open,
    Cause.CHECKS_PASSED: _checks_passed,
    Cause.PLACEMENT_DELAYED: _placement_delayed,
}
