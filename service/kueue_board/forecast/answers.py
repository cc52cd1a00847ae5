"""Answers from the last simulations. This runs for every row of a reply, so the common cases make nothing new."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from ..diagnosis.cache.cluster import ClusterState
from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.reasons.codes import Reason
from .estimate import Basis, Estimate, Window, window_of
from .queue_forecast import QueueForecast
from .scenario import obstacle, request_of

_NOT_WAITING, _NOT_YET, _PARTIAL_VIEW = map(Estimate, (Basis.NOT_WAITING, Basis.NOT_YET, Basis.PARTIAL_VIEW))
FAILED = Estimate(Basis.FAILED)
_OBSTACLES: dict[Reason, Estimate] = {reason: Estimate(Basis.OBSTACLE, obstacle=reason) for reason in Reason}

_log = logging.getLogger(__name__)


class Forecast(NamedTuple):
    """Never changed once made. It may be older than the state that it is read with, whose diagnosis then wins."""

    queues: Mapping[str, QueueForecast] = {}

    def failed(self) -> list[str]:
        return [name for name, each in self.queues.items() if each.without is FAILED]

    def estimate(self, cluster: ClusterState, info: WorkloadInfo) -> Estimate:
        workload, queue = info.workload, info.cluster_queue
        if info.after_quota:
            return _OBSTACLES[info.after_quota.reason] if workload.waiting else _NOT_WAITING
        if reason := obstacle(cluster, info):
            return _OBSTACLES[reason]
        if info.demand is None or queue not in cluster.tree_of:
            return _PARTIAL_VIEW
        if (queue_forecast := self.queues.get(queue)) is None:
            return _NOT_YET
        if estimate := queue_forecast.estimates.get((workload.namespace, workload.name, workload.created)):
            return _from_now_on(estimate, cluster.view.now)
        if queue_forecast.free_quota and queue_forecast.without.front is None and _came_later(info, queue_forecast):
            return _NOT_YET
        return queue_forecast.without

    def dry_run(self, cluster: ClusterState, info: WorkloadInfo) -> Estimate:
        """For a Job that has not been submitted, and that the diagnosis says would have to wait."""
        queue = info.cluster_queue
        if reason := obstacle(cluster, info, placing=False):
            return _OBSTACLES[reason]
        if (request := request_of(cluster, info)) is None or queue not in cluster.tree_of:
            return _PARTIAL_VIEW
        if (queue_forecast := self.queues.get(queue)) is None:
            return _NOT_YET
        without, free_quota = queue_forecast.without, queue_forecast.free_quota
        if free_quota and without.made_at is not None:
            try:
                window = window_of(free_quota.starts(request), free_quota.samples, without.made_at)
            except Exception:
                _log.exception("The start estimate of a dry run failed.")
                return FAILED
            if window:
                return _from_now_on(without._replace(basis=Basis.SIMULATED, window=window), cluster.view.now)
            if queue_forecast.cut_short:
                return without._replace(basis=Basis.BEYOND_FRONT, front=len(queue_forecast.estimates))
        return without


def _came_later(info: WorkloadInfo, queue_forecast: QueueForecast) -> bool:
    return not queue_forecast.some_never_start or (info.wait_started or 0) > (queue_forecast.without.made_at or 0)


def _from_now_on(estimate: Estimate, now: int) -> Estimate:
    """A start that was expected by now is still to come."""
    if estimate.window is None or estimate.window.low >= now:
        return estimate
    return estimate._replace(window=Window(*(max(instant, now) for instant in estimate.window)))
