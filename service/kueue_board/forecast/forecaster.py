"""Keeps the estimates up to date, by simulating again each cohort tree that changes."""

import logging
from collections.abc import Collection
from typing import NamedTuple
from weakref import ref

from ..diagnosis.cache.cluster import ClusterState, TreeState
from ..history.runs import NO_RECORDED_RUNS, RecordedRuns
from ..model.steps import Steps, finish
from ..scheduler.quota import TreeKey
from .answers import FAILED, Forecast
from .known_runs import KnownRuns
from .queue_forecast import QueueForecast, forecast_tree

_WORK_IN_ALL = 1_500_000
_LEAST_WORK_PER_TREE = 20_000
_MOST_WORK_PER_TREE = 300_000
"""A tree may have this much again for every 32 queues."""
_MAX_AGE_SECONDS = 60
"""After this long a tree is simulated again though nothing changed, since its Workloads have run for longer."""

_log = logging.getLogger(__name__)


class _LastSimulation(NamedTuple):
    """When a tree was simulated, and its `_fingerprint` then."""

    time: int
    fingerprint: tuple[object, ...]


_NEVER = _LastSimulation(0, ())


class Forecaster:
    """Holds the known runs and the latest Forecast.

    Run `observe` for every state, and `refresh` when there is time. One of each may be under way at once. Neither
    raises: an exception costs the estimates that it concerns, and is logged when they are first lost.
    """

    def __init__(self) -> None:
        self.forecast = Forecast()
        self.known_runs = KnownRuns()
        self._history_failed = False
        self._last: dict[TreeKey, _LastSimulation] = {}

    def observe(self, cluster: ClusterState, recorded: RecordedRuns = NO_RECORDED_RUNS) -> Steps[None]:
        """Take in the runs that the cluster tells of, and the `recorded` ones."""
        try:
            yield from self.known_runs.update(cluster.view, recorded)
            self._history_failed = False
        except Exception:
            if not self._history_failed:
                _log.exception("The start estimates failed to note the finished runs.")
            self._history_failed = True

    def refresh(self, cluster: ClusterState) -> Steps[bool]:
        """Simulate the one tree that has been due the longest. Return False if none is due."""
        self._last = {key: last for key, last in self._last.items() if key in cluster.trees}
        due = [key for key in cluster.trees if self._is_due(cluster, key)]
        if not due:
            return False

        def urgency(key: TreeKey) -> tuple[int, int, TreeKey]:
            return self._last.get(key, _NEVER).time, -_count_pending(cluster, cluster.trees[key]), key

        yield from self._simulate(cluster, min(due, key=urgency))
        return True

    def complete(
        self,
        cluster: ClusterState,
        cluster_queues: Collection[str] | None = None,
        recorded: RecordedRuns = NO_RECORDED_RUNS,
    ) -> Forecast:
        """Observe and simulate without pausing: all trees, or those that hold these queues."""
        finish(self.observe(cluster, recorded))
        for key, tree in cluster.trees.items():
            is_wanted = cluster_queues is None or not tree.quota.keys().isdisjoint(cluster_queues)
            if is_wanted and self._is_due(cluster, key):
                finish(self._simulate(cluster, key, cluster_queues))
        return self.forecast

    def _is_due(self, cluster: ClusterState, key: TreeKey) -> bool:
        tree = cluster.trees[key]
        if not tree.quota:
            return False
        last = self._last.get(key, _NEVER)
        has_changed = last.fingerprint != self._fingerprint(cluster, tree)
        return has_changed or cluster.view.now - last.time >= _MAX_AGE_SECONDS

    def _fingerprint(self, cluster: ClusterState, tree: TreeState) -> tuple[object, ...]:
        """Return a value that changes with the tree. Its references are weak, to keep no old Workloads alive."""
        queues = [ref(cluster.queues[name]) for name in tree.quota]
        return self._history_failed, ref(tree), *queues

    def _simulate(self, cluster: ClusterState, key: TreeKey, wanted: Collection[str] | None = None) -> Steps[None]:
        """Replace the estimates of one tree."""
        tree = cluster.trees[key]
        self._last[key] = _LastSimulation(cluster.view.now, self._fingerprint(cluster, tree))
        results = dict.fromkeys(tree.quota, QueueForecast(FAILED))
        try:
            if not self._history_failed:
                results = yield from forecast_tree(cluster, tree, self.known_runs, _work_for(cluster, tree), wanted)
        except Exception:
            already_logged = tree.quota.keys() <= set(self.forecast.failed())
            if not already_logged:
                _log.exception("The start estimates of %s %s failed.", *key)
        earlier = {name: result for name, result in self.forecast.queues.items() if name in cluster.tree_of}
        self.forecast = Forecast(earlier | results)


def _work_for(cluster: ClusterState, tree: TreeState) -> int:
    """Return a tree's share of the work, by its number of queues among those of all trees in which something waits."""
    busy_queues = sum(len(other.quota) for other in cluster.trees.values() if _count_pending(cluster, other))
    share = _WORK_IN_ALL * len(tree.quota) // max(busy_queues, 1)
    most = _MOST_WORK_PER_TREE * (1 + len(tree.quota) // 32)
    return min(max(share, _LEAST_WORK_PER_TREE), most)


def _count_pending(cluster: ClusterState, tree: TreeState) -> int:
    return sum(len(cluster.queues[name].pending) for name in tree.quota)
