"""Start estimates, looked up in the last simulations.

This runs for every row of a reply, so the common cases return shared objects.
"""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from ..diagnosis.cache.cluster import ClusterState
from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.codes import Reason
from ..diagnosis.why.disagreement import contradicts, current_refusal
from ..diagnosis.why.room import lack_of_nodes
from ..scheduler.ordering import Request
from .estimate import Basis, Estimate, Window, key_of, window_of
from .queue_forecast import QueueForecast
from .scenario import obstacle, request_of

FAILED = Estimate(Basis.FAILED)
_NOT_WAITING = Estimate(Basis.NOT_WAITING)
_KUEUE_NOT_WORKING = Estimate(Basis.KUEUE_NOT_WORKING)
_NOT_YET = Estimate(Basis.NOT_YET)
_PARTIAL_VIEW = Estimate(Basis.PARTIAL_VIEW)
_OBSTACLES: dict[Reason, Estimate] = {reason: Estimate(Basis.OBSTACLE, obstacle=reason) for reason in Reason}

_log = logging.getLogger(__name__)


class Forecast(NamedTuple):
    """The results of the last simulation of each ClusterQueue. It is never changed once made.

    It may be older than the state that it is read with, whose diagnosis then wins.
    """

    queues: Mapping[str, QueueForecast] = {}

    def failed(self) -> list[str]:
        """Return the ClusterQueues whose simulation raised an exception."""
        return [name for name, queue_forecast in self.queues.items() if queue_forecast.fallback is FAILED]

    def estimate(self, cluster: ClusterState, info: WorkloadInfo) -> Estimate:
        """Return when a Workload will start, or why that cannot be told."""
        if cluster.health.working is False and info.workload.waiting:
            return _KUEUE_NOT_WORKING
        if info.after_quota:
            return _OBSTACLES[info.after_quota.reason] if info.workload.waiting else _NOT_WAITING
        reason = obstacle(cluster, info)
        if reason:
            return _OBSTACLES[reason]
        if info.demand is None or info.cluster_queue not in cluster.tree_of:
            return _PARTIAL_VIEW
        queue_forecast = self.queues.get(info.cluster_queue)
        if queue_forecast is None:
            return _NOT_YET
        estimate = queue_forecast.estimates.get(key_of(info.workload))
        if estimate:
            return _overruled(cluster, info) or _from_now_on(estimate, cluster.view.now)
        if _came_after_simulation(info, queue_forecast):
            return _NOT_YET
        return queue_forecast.fallback

    def dry_run(self, cluster: ClusterState, info: WorkloadInfo) -> Estimate:
        """Return the estimate for a Job that has not been submitted, and that the diagnosis says would have to wait."""
        if cluster.health.not_working:
            return _KUEUE_NOT_WORKING
        reason = obstacle(cluster, info, placing=False)
        if reason:
            return _OBSTACLES[reason]
        request = request_of(cluster, info)
        if request is None or info.cluster_queue not in cluster.tree_of:
            return _PARTIAL_VIEW
        queue_forecast = self.queues.get(info.cluster_queue)
        if queue_forecast is None:
            return _NOT_YET
        return _from_now_on(_from_free_quota(request, queue_forecast), cluster.view.now)


def _overruled(cluster: ClusterState, info: WorkloadInfo) -> Estimate | None:
    """Return why a simulated start must not be promised. Only the front of a queue has one, so few are checked."""
    queue = cluster.queues[info.cluster_queue]
    if contradicts(queue, info, cluster.findings(info)[0]) and current_refusal(cluster, info):
        return Estimate(Basis.DISPUTED)
    if lack_of_nodes(cluster, info):
        return Estimate(Basis.NO_NODES)
    return None


def _from_free_quota(request: Request, queue_forecast: QueueForecast) -> Estimate:
    """Estimate the start of a request that was not simulated, from the quota that came free in each future."""
    fallback = queue_forecast.fallback
    timeline = queue_forecast.free_quota
    if timeline is None or fallback.made_at is None:
        return fallback
    try:
        starts = timeline.starts(request)
        window = window_of(starts, timeline.samples, fallback.made_at)
    except Exception:
        _log.exception("The start estimate of a dry run failed.")
        return FAILED
    if fallback.basis is Basis.NO_HISTORY:
        return fallback.bounded_by(starts[0]) if starts else fallback
    if window:
        return fallback._replace(basis=Basis.SIMULATED, window=window)
    if queue_forecast.cut_short:
        return fallback._replace(basis=Basis.BEYOND_FRONT, front=len(queue_forecast.estimates))
    return fallback


def _came_after_simulation(info: WorkloadInfo, queue_forecast: QueueForecast) -> bool:
    """Return whether a Workload lacks an estimate only because the whole queue was simulated before it came."""
    fallback = queue_forecast.fallback
    if queue_forecast.free_quota is None or fallback.front is not None:
        return False
    if not queue_forecast.some_never_start:
        return True
    return (info.workload.wait_started or 0) > (fallback.made_at or 0)


def _from_now_on(estimate: Estimate, now: int) -> Estimate:
    """Move the instants that have passed to now, since a start that was expected by then is still to come."""
    if estimate.latest is not None and estimate.latest < now:
        return estimate._replace(latest=now)
    if estimate.window is None or estimate.window.low >= now:
        return estimate
    window = Window(*(max(instant, now) for instant in estimate.window))
    return estimate._replace(window=window)
