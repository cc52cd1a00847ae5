"""Searches for the options of the Jobs in one answer, which share a budget."""

from collections.abc import Sequence
from copy import copy

from ...model.steps import Steps
from ..reasons.codes import Cause, Reason
from .explanation import Explanation
from .options import Option, OptionSearch, smallest_first
from .placement import placement_is_hidden

_NO_OPTIONS = (Reason.NOT_QUEUED, Reason.INVALID_REQUEST, Reason.WAITING_FOR_PREEMPTED_WORKLOADS)


def search_options(jobs: Sequence[Explanation]) -> Steps[None]:
    """Find the options of all the Jobs of one answer, unless that has been done.

    The Jobs share a budget, so the order is fixed: every prediction, and then each Job's options. Requests share the
    Jobs, and one may run or be dropped during another's pause. So the search spends a copy of the budget, and stores
    nothing before its end.
    """
    if all(job.searched_options is not None for job in jobs):
        return
    waiting = []
    for job in jobs:
        if _may_have_options(job):
            waiting.append(job)
        yield

    budget = copy(jobs[0].budget)
    options_of: dict[Explanation, list[Option]] = {}
    for job in waiting:
        in_the_way = [holder.info for holder in job.node_holders]
        options = yield from OptionSearch(job.cluster, job.info, job.fit, job.unplaced, in_the_way, budget).options()
        shown = [option for option in options if not placement_is_hidden(job.cluster.nodes, option.prediction.decision)]
        options_of[job] = sorted((_with_refusal(job, option) for option in shown), key=smallest_first)
        yield

    for job in jobs:
        job.searched_options = options_of.get(job, [])


def _with_refusal(job: Explanation, option: Option) -> Option:
    decision = option.prediction.decision
    return option._replace(quota_refusal=job.refusal_after(decision, option.prediction)) if decision else option


def _may_have_options(job: Explanation) -> bool:
    if not job.prediction or job.reason in _NO_OPTIONS:
        return False
    if job.disagreement or job.findings[0].cause is Cause.PLACEMENT_DISPUTED:
        return False  # They would rest on the same model.
    return job.outcome in ("waits", "never") or job.reason is Reason.RESOURCE_NOT_COVERED
