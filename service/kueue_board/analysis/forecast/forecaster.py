"""Keeps estimates up to date for the trees that change."""

from collections.abc import Collection
from typing import NamedTuple
from weakref import ref

from ..board import Board, TreeState
from .answers import Forecast
from .history import History
from .outlook import look_ahead
from .steps import Steps, finish

_WORK_IN_ALL = 1_500_000
_WORK_PER_TREE = (20_000, 300_000)
_OLDEST = 60
"""Seconds after which a tree is simulated again though nothing changed, since the time already run has."""


class _Made(NamedTuple):
    at: int
    state: tuple[object, ...]


class Forecaster:
    """Run `observe` for every board, and `refresh` when there is time. One of each may be under way at once."""

    def __init__(self) -> None:
        self.forecast = Forecast()
        self.history = History()
        self._made: dict[tuple[str, str], _Made] = {}

    def observe(self, board: Board) -> Steps[None]:
        """Note the runs that began and ended, before their Workloads are cleaned away."""
        return self.history.observe(board.view)

    def refresh(self, board: Board) -> Steps[bool]:
        """Simulate the one tree that has been due the longest. Returns False if none is due."""
        self._made = {key: made for key, made in self._made.items() if key in board.trees}
        due = [key for key, tree in board.trees.items() if self._is_due(key, tree, board)]
        if not due:
            return False
        key = min(
            due,
            key=lambda key: (self._made[key].at if key in self._made else 0, -_waiting(board, board.trees[key]), key),
        )
        yield from self._simulate(board, key)
        return True

    def complete(self, board: Board, cluster_queues: Collection[str] | None = None) -> Forecast:
        """Do everything at once: for all trees, or for those that hold these queues."""
        finish(self.observe(board))
        for key, tree in board.trees.items():
            wanted = cluster_queues is None or not tree.figures.keys().isdisjoint(cluster_queues)
            if wanted and self._is_due(key, tree, board):
                finish(self._simulate(board, key))
        return self.forecast

    def _is_due(self, key: tuple[str, str], tree: TreeState, board: Board) -> bool:
        made = self._made.get(key)
        return bool(tree.figures) and (
            made is None or made.state != _state(board, tree) or board.view.now - made.at >= _OLDEST
        )

    def _simulate(self, board: Board, key: tuple[str, str]) -> Steps[None]:
        tree = board.trees[key]
        # Noted first, so that a tree whose simulation fails does not keep the others from their turn.
        self._made[key] = _Made(board.view.now, _state(board, tree))
        crowded = sum(len(each.figures) for each in board.trees.values() if _waiting(board, each))
        share = _WORK_IN_ALL * len(tree.figures) // max(crowded, 1)
        work = min(max(share, _WORK_PER_TREE[0]), _WORK_PER_TREE[1] * (1 + len(tree.figures) // 32))
        outlooks = yield from look_ahead(board, tree, self.history, work)
        kept = {name: outlook for name, outlook in self.forecast.queues.items() if name in board.tree_of}
        self.forecast = Forecast(kept | outlooks)


def _waiting(board: Board, tree: TreeState) -> int:
    return sum(len(board.queues[name].pending) for name in tree.figures)


def _state(board: Board, tree: TreeState) -> tuple[object, ...]:
    """Tells that something changed, without keeping an old board's entries alive."""
    return ref(tree), *(ref(board.queues[name]) for name in tree.figures)
