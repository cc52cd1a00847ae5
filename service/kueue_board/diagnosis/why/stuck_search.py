"""Finds the stuck Jobs of a cluster. Dashboards ask every second, so Jobs that are plainly in order are passed over."""

from collections.abc import Iterable

from ...model.steps import Steps, batches
from ..cache.cluster import ClusterState
from ..cache.cluster_queue import QueueState
from ..cache.namespace import Subject
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Cause
from .stuck import ORDINARY_WAITS, subject_is_stuck
from .subject import subjects_in

_WAITS_IN_LINE = ORDINARY_WAITS | {Cause.BLOCKED_BY_HEAD, Cause.PENDING_EVALUATION}


def stuck_subjects(cluster: ClusterState, namespaces: Iterable[str]) -> Steps[list[Subject]]:
    """Return the stuck Jobs of these namespaces."""
    suspects = yield from _maybe_stuck(cluster)
    with_suspects = {info.workload.namespace for info in suspects}
    stuck: list[Subject] = []
    for namespace in namespaces:
        state = cluster.namespaces[namespace]
        if not cluster.health.not_working and namespace not in with_suspects and state.all_have_workloads:
            continue
        subjects = yield from subjects_in(cluster, state)
        if not cluster.health.not_working:
            subjects = [subject for subject in subjects if subject.info is None or subject.info in suspects]
        for batch in batches(subjects, 1024, first=64):
            stuck += [subject for subject in batch if subject_is_stuck(cluster, subject)]
            yield
        yield
    return stuck


def _maybe_stuck(cluster: ClusterState) -> Steps[set[WorkloadInfo]]:
    """Return the Workloads that could be stuck while Kueue works. Only the queues that have changed are looked at."""
    suspects: set[WorkloadInfo] = set()
    for queue in cluster.queues.values():
        if queue.maybe_stuck is None:
            infos: list[WorkloadInfo] = []
            for batch in batches(queue.infos, 4096, first=256):
                infos += [info for info in batch if not _is_in_order(info, queue)]
                yield
            queue.maybe_stuck = infos
        suspects.update(queue.maybe_stuck)
    return suspects


def _is_in_order(info: WorkloadInfo, queue: QueueState) -> bool:
    """Return whether a Workload has finished, runs or waits in line, so that no passing of time makes it stuck."""
    if info.workload.repeated_eviction:
        return False
    if info.after_quota:
        return info.after_quota.cause in (Cause.RUNNING, Cause.FINISHED) and not info.after_quota.stall
    return all(finding.cause in _WAITS_IN_LINE for finding in queue.findings[info])
