"""The Workloads that hold what a Job waits for and make no use of it, and whether the Job can do without that."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...model.steps import Steps, batches, finish
from ...scheduler.quota import TreeUsage
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason, StallKind
from .blockers import holders
from .explanation import Explanation
from .since import overdue, reason_since
from .stuck import is_stuck, present_stall


class IdleHolder(NamedTuple):
    """A Workload that holds quota and has not run for longer than is normal."""

    info: WorkloadInfo
    seconds: int
    stuck: bool


_IDLE: WeakKeyDictionary[ClusterState, Mapping[WorkloadInfo, IdleHolder]] = WeakKeyDictionary()
"""Each state's idle holders, since every row of a table asks for them."""


def idle_holders(job: Explanation) -> list[IdleHolder]:
    """Return the idle holders in the Job's way."""
    cluster = job.cluster
    if not job.info.cluster_queue:
        return []
    idle = finish(find_idle(cluster))
    if not idle:
        return []
    in_the_way: Iterable[WorkloadInfo] = job.queue.with_quota
    if job.reason is not Reason.BLOCKED_BY_HEAD:
        in_the_way = dict.fromkeys(holder.info for holder in holders(job, among=idle))
    return [idle[info] for info in in_the_way if info in idle]


def find_idle(cluster: ClusterState) -> Steps[Mapping[WorkloadInfo, IdleHolder]]:
    """Return the idle holders of the whole cluster. They are found once for each state."""
    if cluster in _IDLE:
        return _IDLE[cluster]
    idle = {}
    for batch in batches(filter(cluster.not_running.__contains__, cluster.affecting_others())):
        for info in batch:
            assert info.after_quota
            stall = present_stall(cluster, info)
            since = stall.since if stall else reason_since(cluster, info, info.after_quota)
            stuck = bool(is_stuck(cluster, info))
            if stuck or overdue(info.after_quota, since, cluster.view.now):
                idle[info] = IdleHolder(info, cluster.view.now - since if since else 0, stuck)
        yield
    _IDLE[cluster] = idle
    return idle


def needs_quota_of(job: Explanation, stuck: Sequence[WorkloadInfo]) -> bool:
    """Return whether the Job would still lack quota once every Workload but these had finished or been preempted."""
    queue = job.info.cluster_queue or ""
    if not stuck or queue not in job.cluster.tree_of:
        return False
    victims = job.prediction.gone if job.prediction and job.prediction.admitted else set()
    tree = job.cluster.tree_of[queue].tree
    usage = TreeUsage(defaultdict(dict))
    for info in stuck:
        makes_way = info in victims and _eviction_frees(info)
        if info.cluster_queue in tree.nodes and not makes_way:
            usage.add(tree.nodes[info.cluster_queue], info.usage, 1)

    fits_by_flavor: defaultdict[str | None, dict[str, bool]] = defaultdict(dict)
    flavors_by_need: defaultdict[tuple[str | None, str], list[str]] = defaultdict(list)
    for row in job.fit:
        if row.flavor and not row.rejection:
            fits = (row.requested or 0) <= usage.available(tree.nodes[queue], row.pair)
            fits_by_flavor[row.pod_set][row.flavor] = fits_by_flavor[row.pod_set].get(row.flavor, True) and fits
            flavors_by_need[row.pod_set, row.resource].append(row.flavor)
    for (pod_set, _), flavors in flavors_by_need.items():
        if not any(fits_by_flavor[pod_set][flavor] for flavor in flavors):
            return True
    return False


def _eviction_frees(info: WorkloadInfo) -> bool:
    """Return whether a stuck holder would give back its quota if it were preempted. That takes an owner which acts."""
    finding = info.after_quota
    if finding is None or finding.reason is Reason.EVICTING:
        return False
    return finding.stall is None or finding.stall.kind in (StallKind.POD_CANNOT_START, StallKind.CRASH_LOOP)
