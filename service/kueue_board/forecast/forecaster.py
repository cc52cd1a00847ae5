"""Keeps estimates up to date for the trees that change."""

from collections.abc import Collection
from typing import NamedTuple
from weakref import ref

from ..diagnosis.state import ClusterState, TreeState
from ..history.history import History
from ..model.steps import Steps, finish
from .answers import Forecast
from .queue_forecast import forecast_tree

_WORK_IN_ALL = 1_500_000
_WORK_PER_TREE = (20_000, 300_000)
_OLDEST = 60
"""Seconds after which a tree is simulated again though nothing changed, since the time already run has."""


class _Made(NamedTuple):
    at: int
    state: tuple[object, ...]


class Forecaster:
    """Run `observe` for every state, and `refresh` when there is time. One of each may be under way at once."""

    def __init__(self) -> None:
        self.forecast = Forecast()
        self.history = History()
        self._made: dict[tuple[str, str], _Made] = {}

    def observe(self, cluster: ClusterState) -> Steps[None]:
        """Note the runs that began and ended, before their Workloads are cleaned away."""
        return self.history.observe(cluster.view)

    def refresh(self, cluster: ClusterState) -> Steps[bool]:
        """Simulate the one tree that has been due the longest. Returns False if none is due."""
        self._made = {key: made for key, made in self._made.items() if key in cluster.trees}
        due = [key for key, tree in cluster.trees.items() if self._is_due(key, tree, cluster)]
        if not due:
            return False
        key = min(
            due,
            key=lambda key: (
                self._made[key].at if key in self._made else 0,
                -_waiting(cluster, cluster.trees[key]),
                key,
            ),
        )
        yield from self._simulate(cluster, key)
        return True

    def complete(self, cluster: ClusterState, cluster_queues: Collection[str] | None = None) -> Forecast:
        """Do everything at once: for all trees, or for those that hold these queues."""
        finish(self.observe(cluster))
        for key, tree in cluster.trees.items():
            wanted = cluster_queues is None or not tree.quota.keys().isdisjoint(cluster_queues)
            if wanted and self._is_due(key, tree, cluster):
                finish(self._simulate(cluster, key))
        return self.forecast

    def _is_due(self, key: tuple[str, str], tree: TreeState, cluster: ClusterState) -> bool:
        made = self._made.get(key)
        return bool(tree.quota) and (
            made is None or made.state != _state(cluster, tree) or cluster.view.now - made.at >= _OLDEST
        )

    def _simulate(self, cluster: ClusterState, key: tuple[str, str]) -> Steps[None]:
        tree = cluster.trees[key]
        # Noted first, so that a tree whose simulation fails does not keep the others from their turn.
        self._made[key] = _Made(cluster.view.now, _state(cluster, tree))
        crowded = sum(len(each.quota) for each in cluster.trees.values() if _waiting(cluster, each))
        share = _WORK_IN_ALL * len(tree.quota) // max(crowded, 1)
        work = min(max(share, _WORK_PER_TREE[0]), _WORK_PER_TREE[1] * (1 + len(tree.quota) // 32))
        queue_forecasts = yield from forecast_tree(cluster, tree, self.history, work)
        kept = {
            name: queue_forecast for name, queue_forecast in self.forecast.queues.items() if name in cluster.tree_of
        }
        self.forecast = Forecast(kept | queue_forecasts)


def _waiting(cluster: ClusterState, tree: TreeState) -> int:
    return sum(len(cluster.queues[name].pending) for name in tree.quota)


def _state(cluster: ClusterState, tree: TreeState) -> tuple[object, ...]:
    """Tells that something changed, without keeping an old state's Workloads alive."""
    return ref(tree), *(ref(cluster.queues[name]) for name in tree.quota)
