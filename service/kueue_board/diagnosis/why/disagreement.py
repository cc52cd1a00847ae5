"""Where Kueue's message on a Workload contradicts what the objects show. Kueue has the last word."""

from collections.abc import Iterable

from ...model.queues import FlavorResource
from ...model.steps import Steps, batches
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import QueueState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Cause, Finding, Reason
from ..reasons.message import KueueMessage
from ..reasons.quota import proven_reason
from .since import KUEUE_ACTS_WITHIN

_SAID_TO_FIT = (Cause.PENDING_EVALUATION, Cause.PLACEMENT_DISPUTED)


def current_refusal(cluster: ClusterState, info: WorkloadInfo) -> KueueMessage | None:
    """Return Kueue's refusal of a Workload for lack of quota or room, unless Kueue is about to try it again.

    It is, just after an edit of the Workload or a release of quota in its cohort tree. An older release explains
    nothing, since Kueue does not rewrite a message that comes out the same.
    """
    message = info.kueue_message
    tree = cluster.tree_of.get(info.cluster_queue or "")
    if message is None or tree is None or message.outdated or not message.about_shape:
        return None
    released = max(cluster.queues[name].members.last_release for name in tree.quota)
    if cluster.view.now - released <= KUEUE_ACTS_WITHIN and released >= _last_attempt(cluster, info):
        return None
    return message


def _last_attempt(cluster: ClusterState, info: WorkloadInfo) -> int:
    """Return the latest time at which Kueue is known to have refused it. The condition has only the first."""
    first = info.condition.since if info.condition else None
    event = cluster.namespace(info.workload.namespace).latest_event("Workload", info.workload.name)
    return max(first or 0, (event.time or 0) if event else 0)


def contradicts(queue: QueueState, info: WorkloadInfo, finding: Finding) -> bool:
    """Return whether the Workload's message and its first finding cannot both be true, whichever is newer."""
    message = info.kueue_message
    if message is None or not message.about_shape:
        return False
    if finding.cause in _SAID_TO_FIT:
        return True
    if finding.from_message or message.quota_reason is None:
        return False
    if finding.cause is Cause.EXCEEDS_MAX_QUOTA:
        return message.quota_reason is Reason.WAITING_FOR_QUOTA and _is_merely_short(queue, info, message)
    if finding.cause is Cause.QUOTA_IN_USE and message.quota_reason.info.never_starts:
        evidence = queue.members.evidence(info)
        has_one_step = evidence is not None and len(evidence.options.steps) == 1
        return bool(evidence and has_one_step and proven_reason(evidence.options.least, message))
    return False


def _is_merely_short(queue: QueueState, info: WorkloadInfo, message: KueueMessage) -> bool:
    """Return whether Kueue calls a quota short that the objects show to be too small.

    With several pod sets Kueue may have stopped before the one that is too large, so its message proves nothing.
    """
    if info.demand is None or len(info.demand.pod_sets) > 1:
        return False
    for complaint in message.complaints:
        pair = FlavorResource(complaint.flavor or "", complaint.resource or "")
        most = queue.quota[pair].potential_available if pair in queue.quota else None
        if complaint.kind == "short" and most is not None and info.demand.totals.get(pair.resource, 0) > most:
            return True
    return False


def count_current(cluster: ClusterState, infos: Iterable[WorkloadInfo]) -> Steps[int]:
    """Return how many of these Workloads have a refusal that is current."""
    count = 0
    for batch in batches(infos, 4096):
        count += sum(current_refusal(cluster, info) is not None for info in batch)
        yield
    return count
