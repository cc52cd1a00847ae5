"""The running or stuck Jobs of a waiting Job's own namespace whose end would start it."""

from collections.abc import Collection, Iterable, Sequence

from ...scheduler.evaluate import Mode, evaluate
from ...scheduler.ordering import Request
from ...scheduler.snapshot import Admitted, Budget, CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason, StallKind
from .prediction import Prediction, predict_after_edit
from .stuck import is_stuck

_PODS_DO_NOT_RUN = (Reason.PODS_NOT_CREATED, Reason.PODS_UNSCHEDULABLE, Reason.PODS_STARTING)
_FAILING_PODS = (StallKind.CRASH_LOOP, StallKind.POD_CANNOT_START)


def predict_after_stopping_stuck(
    cluster: ClusterState, info: WorkloadInfo, in_the_way: Collection[WorkloadInfo], budget: Budget
) -> Prediction | None:
    """Return the same as `predict_after_stopping`, where only stuck Jobs may be stopped."""
    own = cluster.namespace(info.workload.namespace).infos.values()
    stuck = [
        other for other in filter(cluster.not_running.__contains__, own) if _is_stuck_until_stopped(cluster, other)
    ]
    return predict_after_stopping(cluster, info, in_the_way, budget, among=stuck) if stuck else None


def _is_stuck_until_stopped(cluster: ClusterState, info: WorkloadInfo) -> bool:
    """Return whether it is stuck, and stopping it would free its quota. That is not so if it is already going."""
    finding = info.after_quota
    if finding is None or not is_stuck(cluster, info):
        return False
    return finding.stall.kind in _FAILING_PODS if finding.stall else finding.reason in _PODS_DO_NOT_RUN


def predict_after_stopping(
    cluster: ClusterState,
    info: WorkloadInfo,
    in_the_way: Iterable[WorkloadInfo],
    budget: Budget,
    among: Collection[WorkloadInfo] | None = None,
) -> Prediction | None:
    """Return what Kueue would do once some of its namespace's Jobs have stopped, or None if that makes no room.

    Those `in_the_way` on the Nodes are tried first and in that order, then those that only hold quota. None of the
    chosen ones can be spared. With `among`, only those are tried. It raises UndecidedError when the budget ends.
    """
    shared = cluster.snapshot(info.cluster_queue)
    request = cluster.queues[info.cluster_queue].members.request(info)
    if not (shared and request and shared.admitted):
        return None
    trial = _Trial(cluster, shared.copy(budget), request)
    candidates = dict.fromkeys((*in_the_way, *trial.in_tree))
    if among is not None:
        candidates = dict.fromkeys(other for other in among if other in candidates)
    stopped = trial.stop_until_it_fits([other for other in candidates if trial.may_stop(other, info)])
    if not stopped:
        return None
    # The end of a Workload makes Kueue try all that wait, so one that is ahead may take the room.
    prediction = predict_after_edit(cluster, trial.snapshot, info)
    return prediction._replace(stopped=tuple(stopped))


class _Trial:
    """A snapshot from which running Workloads are taken, and put back."""

    def __init__(self, cluster: ClusterState, snapshot: CohortSnapshot, request: Request) -> None:
        self._cluster = cluster
        self._request = request
        self.snapshot = snapshot
        self.in_tree: dict[WorkloadInfo, Admitted] = {
            admitted.request.subject: admitted for admitted in snapshot.candidates()
        }

    def may_stop(self, other: WorkloadInfo, waiting: WorkloadInfo) -> bool:
        """Return whether to suggest stopping a Workload. One that the team has given a higher priority stays."""
        if other.workload.namespace != waiting.workload.namespace:
            return False
        if (other.workload.priority or 0) > (waiting.workload.priority or 0):
            return False
        if other in self.in_tree:
            return True
        # The cycles of another cohort tree are not played, so nothing there may be waiting for the room.
        tree = self._cluster.tree_of.get(other.cluster_queue or "")
        return tree is not None and not any(self._cluster.queues[name].pending for name in tree.quota)

    def stop_until_it_fits(self, candidates: Sequence[WorkloadInfo]) -> list[WorkloadInfo]:
        """Return the Workloads that are left out of the snapshot for the request to fit, or none if it never does."""
        stopped = []
        for candidate in candidates:
            self._count(candidate, -1)
            stopped.append(candidate)
            if self._fits():
                break
        else:
            return []
        for candidate in reversed(stopped[:-1]):
            self._count(candidate, 1)
            if self._fits():
                stopped.remove(candidate)
            else:
                self._count(candidate, -1)
        return stopped

    def _fits(self) -> bool:
        return evaluate(self.snapshot, self._request, preempt=False).mode is Mode.FIT

    def _count(self, info: WorkloadInfo, sign: int) -> None:
        """Add or take away a Workload. One of another cohort tree shares only the Nodes."""
        if info not in self.in_tree:
            self.snapshot.occupy(self._cluster.queues[info.cluster_queue].members.placements[info], sign)
        elif sign > 0:
            self.snapshot.add(self.in_tree[info])
        else:
            self.snapshot.remove(self.in_tree[info])
