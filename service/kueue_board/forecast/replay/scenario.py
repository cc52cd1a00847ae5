"""The recorded Jobs under one set-up: a playback for each of its cohort trees."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, MutableSequence, Sequence
from typing import NamedTuple

from ...diagnosis.cache.cluster import ClusterState, TreeState
from ...model.steps import Steps, batches
from ..decisions import MOST_DECISIONS, DecisionCache
from .routing import Route, Router
from .tree import ReplayInput, Run, RunLog, TreeClock, TreeInput, local_weights


class TreePlayback:
    """One tree, played in stages. It has a clock only from the first stage until it is over."""

    def __init__(self, given: ReplayInput, tree: TreeInput, ran: int) -> None:
        """`ran` is how many of its Jobs have a recorded run."""
        self.jobs = len(tree.indexes)
        self.is_backlog = 2 * ran < self.jobs
        self.log = RunLog(tree.indexes)
        """It is complete after `stop`."""
        self.is_over = False
        self.cost = 0
        """The computation so far, in the units of a Budget."""

        self._given = given
        self._tree = tree
        self._clock: TreeClock | None = None
        self._steps: Steps[None] | None = None

    def plays_the_same_as(self, other: TreeInput) -> bool:
        own = self._tree
        if own.state.tree.members != other.state.tree.members or own.state.tree.cohorts != other.state.tree.cohorts:
            return False
        if own.indexes != other.indexes or local_weights(own) != local_weights(other):
            return False
        return all(own.routes[index] == other.routes[index] for index in own.indexes)

    def advance(self, until: float, most_cost: float) -> Steps[bool]:
        """Run the clock past a time. Return False if the `cost` exceeded `most_cost` first."""
        if self.is_over:
            return True
        if self._clock is None or self._steps is None:
            # Many trees may be played side by side, so each has the part of the cache that it has of the Jobs.
            decisions = DecisionCache(MOST_DECISIONS * self.jobs // len(self._given.jobs))
            self._clock = TreeClock(self._given, self._tree, self.log, decisions)
            self._steps = self._clock.replay()
        clock = self._clock
        budget = clock.snapshot.budget
        if clock.time > until:
            return True
        for _ in self._steps:
            self.cost = budget.spent
            if clock.time > until:
                return True
            if self.cost > most_cost:
                return False
            yield
        self.cost = budget.spent
        self.is_over = True
        yield from self.stop()
        return True

    def stop(self) -> Steps[None]:
        """Log the runs of the Jobs that have not left, and give up the clock."""
        if self._clock:
            for job in self._clock.remaining():
                if job.runs:
                    self._clock.log_runs(job)
                    yield
            self.close()
            yield

    def close(self) -> None:
        if self._clock:
            self._clock.close()
        self._clock = None
        self._steps = None


class Scenario(NamedTuple):
    routes: Sequence[Route]
    """One for each Job of the input."""
    trees: Mapping[str, TreePlayback]
    """By ClusterQueue."""

    def runs_of(self, index: int) -> list[Run]:
        """Return the replayed runs of the Job of the input with this index."""
        route = self.routes[index]
        if not route.cluster_queue or not route.options:
            return []
        return self.trees[route.cluster_queue].log.of(index)


def scenario_of(given: ReplayInput, cluster: ClusterState, unchanged: Scenario | None = None) -> Steps[Scenario]:
    """Return the scenario of a set-up. It shares with `unchanged` the trees in which nothing differs."""
    router = Router(cluster, given.today)
    routes = []
    indexes_by_tree: dict[TreeState, MutableSequence[int]] = defaultdict(lambda: array("I"))
    ran_by_tree: Counter[TreeState] = Counter()
    for batch in batches(enumerate(given.jobs)):
        for index, job in batch:
            route = router.route(job)
            routes.append(route)
            if route.cluster_queue and route.options:
                state = cluster.tree_of[route.cluster_queue]
                indexes_by_tree[state].append(index)
                ran_by_tree[state] += bool(job.runs)
        yield

    trees: dict[str, TreePlayback] = {}
    for state, indexes in indexes_by_tree.items():
        tree = TreeInput(cluster, state, indexes, routes)
        playback = unchanged.trees.get(next(iter(state.quota))) if unchanged else None
        if playback is None or not playback.plays_the_same_as(tree):
            playback = TreePlayback(given, tree, ran_by_tree[state])
        trees |= dict.fromkeys(state.quota, playback)
        yield
    return Scenario(routes, trees)
