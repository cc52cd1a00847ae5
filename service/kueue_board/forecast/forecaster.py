"""Keeps estimates up to date for the trees that change."""

import logging
from collections.abc import Collection
from weakref import ref

from ..diagnosis.cache.cluster import ClusterState, TreeState
from ..history.history import History
from ..model.steps import Steps, finish
from .answers import FAILED, Forecast
from .queue_forecast import QueueForecast, forecast_tree

_WORK_IN_ALL = 1_500_000
_WORK_PER_TREE = (20_000, 300_000)
_OLDEST = 60
"""Seconds after which a tree is simulated again though nothing changed, since the time already run has."""

_log = logging.getLogger(__name__)


class Forecaster:
    """Run `observe` for every state, and `refresh` when there is time. One of each may be under way at once.

    Neither raises: an exception costs the estimates that it concerns, and is logged when they are first lost.
    """

    def __init__(self) -> None:
        self.forecast = Forecast()
        self.history = History()
        self._history_failed = False
        self._made: dict[tuple[str, str], tuple[int, tuple[object, ...]]] = {}
        """When each tree was simulated, and its state then."""

    def observe(self, cluster: ClusterState) -> Steps[None]:
        """Note the runs that began and ended, before their Workloads are cleaned away."""
        try:
            yield from self.history.observe(cluster.view)
            self._history_failed = False
        except Exception:
            if not self._history_failed:
                _log.exception("The start estimates failed to note the finished runs.")
            self._history_failed = True

    def refresh(self, cluster: ClusterState) -> Steps[bool]:
        """Simulate the one tree that has been due the longest. Returns False if none is due."""
        self._made = {key: made for key, made in self._made.items() if key in cluster.trees}
        due = [key for key, tree in cluster.trees.items() if self._is_due(key, tree, cluster)]
        if not due:
            return False
        ages = {key: made[0] for key, made in self._made.items()}
        key = min(due, key=lambda key: (ages.get(key, 0), -_waiting(cluster, cluster.trees[key]), key))
        yield from self._simulate(cluster, key)
        return True

    def complete(self, cluster: ClusterState, cluster_queues: Collection[str] | None = None) -> Forecast:
        """Do everything at once: for all trees, or for those that hold these queues."""
        finish(self.observe(cluster))
        for key, tree in cluster.trees.items():
            wanted = cluster_queues is None or not tree.quota.keys().isdisjoint(cluster_queues)
            if wanted and self._is_due(key, tree, cluster):
                finish(self._simulate(cluster, key, cluster_queues))
        return self.forecast

    def _is_due(self, key: tuple[str, str], tree: TreeState, cluster: ClusterState) -> bool:
        at, state = self._made.get(key, (0, None))
        return bool(tree.quota) and (state != self._state(cluster, tree) or cluster.view.now - at >= _OLDEST)

    def _state(self, cluster: ClusterState, tree: TreeState) -> tuple[object, ...]:
        """Tells that something changed, without keeping an old state's Workloads alive."""
        return self._history_failed, ref(tree), *(ref(cluster.queues[name]) for name in tree.quota)

    def _simulate(
        self, cluster: ClusterState, key: tuple[str, str], wanted: Collection[str] | None = None
    ) -> Steps[None]:
        tree = cluster.trees[key]
        self._made[key] = cluster.view.now, self._state(cluster, tree)
        crowded = sum(len(each.quota) for each in cluster.trees.values() if _waiting(cluster, each))
        share = _WORK_IN_ALL * len(tree.quota) // max(crowded, 1)
        work = min(max(share, _WORK_PER_TREE[0]), _WORK_PER_TREE[1] * (1 + len(tree.quota) // 32))
        made = dict.fromkeys(tree.quota, QueueForecast(FAILED))
        try:
            if not self._history_failed:
                made = yield from forecast_tree(cluster, tree, self.history, work, wanted)
        except Exception:
            if not tree.quota.keys() <= set(self.forecast.failed()):
                _log.exception("The start estimates of %s %s failed.", *key)
        kept = {name: each for name, each in self.forecast.queues.items() if name in cluster.tree_of}
        self.forecast = Forecast(kept | made)


def _waiting(cluster: ClusterState, tree: TreeState) -> int:
    return sum(len(cluster.queues[name].pending) for name in tree.quota)
