"""The Workloads that hold what a Job waits for and make no use of it, and whether the Job can do without that."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason
from .blockers import holders
from .explanation import Explanation
from .since import overdue, reason_since
from .stuck import is_stuck, present_stall


class IdleHolder(NamedTuple):
    """A Workload that holds quota and has not run for longer than is normal."""

    info: WorkloadInfo
    seconds: int
    stuck: bool


def idle_holders(job: Explanation) -> list[IdleHolder]:
    """Return the idle holders in the Job's way."""
    cluster = job.cluster
    # Few are idle, and finding out who is in the way takes long in a large cohort.
    if not job.info.cluster_queue or not cluster.not_running:
        return []
    in_the_way: Iterable[WorkloadInfo] = job.queue.with_quota
    if job.reason is not Reason.BLOCKED_BY_HEAD:
        in_the_way = [holder.info for holder in holders(job)]

    idle = []
    for info in in_the_way:
        if info not in cluster.not_running or not info.after_quota:
            continue
        stall = present_stall(cluster, info)
        since = stall.since if stall else reason_since(cluster, info, info.after_quota)
        stuck = bool(is_stuck(cluster, info))
        if stuck or overdue(info.after_quota, since, cluster.view.now):
            idle.append(IdleHolder(info, cluster.view.now - since if since else 0, stuck))
    return idle


def needs_quota_of(job: Explanation, stuck: Sequence[WorkloadInfo]) -> bool:
    """Return whether the Job would still lack quota once every Workload but these had finished."""
    queue = job.info.cluster_queue or ""
    if not stuck or queue not in job.cluster.tree_of:
        return False
    tree = job.cluster.tree_of[queue].tree
    usage = tree.usage.copy()
    for node in tree.nodes.values():
        usage.add(node, dict(tree.usage.used[node]), -1)
    for info in stuck:
        if info.cluster_queue in tree.nodes:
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
