"""Files without Cohorts. Many clusters have none, so they are taken at their word until Kueue's figures disagree."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ..model import kinds
from ..model.queues import FlavorResource
from ..model.view import EVERYWHERE, SourceStatus, View
from .messages import quota_reason
from .queue import QueueState
from .reasons import Reason

_MESSAGE = "the files hold none, but Kueue's figures show more quota than the ClusterQueues have"


def has_unseen_quota(queues: Iterable[QueueState]) -> bool:
    """Whether a cohort holds more than its queues have, or Kueue lets wait what they could never give."""
    unused: Counter[tuple[str, FlavorResource]] = Counter()
    for state in queues:
        if state.queue and state.queue.cohort:
            for pair, status in state.quota.items():
                unused[state.queue.cohort, pair] += (status.nominal or 0) - (status.reserved or 0)
            for info in (alike.infos[0] for alike in state.members.classes):
                said = info.kueue_message and not info.kueue_message.outdated and quota_reason(info.kueue_message)
                if said is Reason.WAITING_FOR_QUOTA and state.finding(info).reason is Reason.EXCEEDS_MAX_QUOTA:
                    return True
    return any(amount < 0 for amount in unused.values())


def with_cohorts_unknown(view: View) -> View:
    unknown = {EVERYWHERE: SourceStatus("unavailable", message=_MESSAGE, unsaved=True)}
    return replace(view, source_statuses={**view.source_statuses, kinds.COHORTS: unknown})
