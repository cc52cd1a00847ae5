"""The recorded Jobs under one set-up: a playback for each of its cohort trees."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ...diagnosis.cache.cluster import ClusterState, TreeState
from ...model import kinds
from ...model.fields import share
from ...model.quantity import base_units
from ...model.queues import FlavorResource
from ...model.steps import Steps, batches
from ...scheduler.flavors import FlavorOptions
from ...scheduler.ordering import QueueOrder, Request
from ...scheduler.quota import Quantity
from ..playback import Playback, PlayedJob
from ..usage_order import DecayingUsage, LocalQueueKey
from .jobs import RecordedJob, RecordedRun, RunTime
from .routing import Route, Router

ASSUMED_HALF_LIFE = 7 * 86_400
"""Of a LocalQueue's usage under admission fair sharing, where Kueue's configuration cannot be read."""


class ReplayInput(NamedTuple):
    """What all scenarios share."""

    today: ClusterState
    jobs: Sequence[RecordedJob]
    """In order of submission."""
    run_times: Sequence[RunTime]
    start: int
    end: int
    """The Jobs that were submitted from `start` until `end` are counted. The others only compete with them."""


class TreePlayback:
    """One tree's Jobs, and a clock that can be run in stages."""

    def __init__(self, given: ReplayInput, cluster: ClusterState, tree: TreeState, routes: Mapping[int, Route]) -> None:
        self.jobs: dict[int, PlayedJob] = {}
        """By their index in the input."""
        self.is_over = False
        self.routes = routes
        self.tree = tree.tree
        self.local_weights = _local_weights(cluster, tree)

        self._given = given
        config = tree.snapshot.config
        self._resource_weights = dict(config.usage_weights)
        local_usage = None
        if any(cluster.queues[name].members.inputs.usage_order for name in tree.quota):
            half_life = ASSUMED_HALF_LIFE if config.usage_half_life is None else config.usage_half_life
            local_usage = DecayingUsage(half_life, self.local_weights)
        self._playback = Playback(tree.snapshot.recounted(()), given.start, local_usage)

    @property
    def cost(self) -> int:
        """The computation so far, in the units of a Budget."""
        return self._playback.snapshot.budget.spent

    @cached_property
    def _steps(self) -> Steps[None]:
        """The playback. It refers back to this object, so a tree that is never played does not make it."""
        return self._play()

    def plays_the_same_as(self, other: "TreePlayback") -> bool:
        same_quota = self.tree.members == other.tree.members and self.tree.cohorts == other.tree.cohorts
        return same_quota and self.local_weights == other.local_weights and self.routes == other.routes

    def advance(self, until: float, most_cost: float) -> Steps[bool]:
        """Run the clock past a time. Return False if the `cost` exceeded `most_cost` first."""
        playback = self._playback
        if self.is_over or playback.time > until:
            return True
        for _ in self._steps:
            if playback.time > until:
                return True
            if self.cost > most_cost:
                return False
            yield
        self.is_over = True
        return True

    def close(self) -> None:
        """Break the cycles of references, which the server's garbage collector may not look at for a day."""
        self._steps.close()
        for job in self.jobs.values():
            job.request.subject = None
            job.runs.clear()

    def _play(self) -> Steps[None]:
        given = self._given
        to_submit = []
        awaited = []
        for batch in batches(self.routes.items()):
            for index, route in batch:
                recorded = given.jobs[index]
                job = self._to_play(recorded, route, given.run_times[index])
                self.jobs[index] = job
                run = recorded.run_at(given.start)
                if run:
                    self._playback.add_running(job, self._held(run, job.request), run.started)
                else:
                    to_submit.append(job)
                if route.fits and given.start <= recorded.submitted < given.end:
                    awaited.append(job)
            yield
        yield from self._playback.play(to_submit, awaited=awaited)

    def _to_play(self, job: RecordedJob, route: Route, run_time: RunTime) -> PlayedJob:
        assert route.cluster_queue
        assert route.options
        order = QueueOrder(usage=0, negative_priority=-route.priority, queued_at=job.submitted)
        return PlayedJob(
            request=Request(route.cluster_queue, route.options, order, subject=None),
            submitted=job.submitted,
            seconds=run_time.seconds,
            resumes=run_time.resumes,
            check_seconds=job.check_seconds,
            deleted_at=math.inf if job.deleted_at is None else job.deleted_at,
            local_queue=share((job.namespace, job.local_queue)),
            usage=self._weighted_request(route.options) if self.local_weights else 0,
        )

    def _weighted_request(self, options: FlavorOptions) -> float:
        total = 0.0
        for pod_set in options.pod_sets:
            for resource, amount in pod_set.amounts.items():
                total += self._resource_weights.get(resource, 1) * (base_units(resource, amount) or 0)
        return total

    def _held(self, run: RecordedRun, request: Request) -> Quantity:
        """Return the quota of a run under way at the start: in its own flavors, or else the first that it may use."""
        quotas = self.tree.members[request.queue].quotas
        held = {FlavorResource(flavor or "", resource): amount for (flavor, resource), amount in run.held.items()}
        if held and all(pair in quotas for pair in held):
            return held
        steps = request.options.steps
        if not all(step.flavors for step in steps):
            return {pair: amount for pair, amount in held.items() if pair in quotas}
        return request.options.usage(tuple(next(iter(step.flavors)) for step in steps))


def _local_weights(cluster: ClusterState, tree: TreeState) -> dict[LocalQueueKey, float]:
    """Return the weight of each LocalQueue that feeds a queue of the tree which is ordered by usage."""
    by_usage = {name for name, spec in tree.tree.members.items() if spec.orders_by_usage}
    weights: dict[LocalQueueKey, float] = {}
    for local in cluster.view.all(kinds.LOCAL_QUEUES) if by_usage else ():
        if local.cluster_queue in by_usage:
            weights[local.namespace, local.name] = 1 if local.weight is None else local.weight
    return weights


class Scenario(NamedTuple):
    routes: Sequence[Route]
    """One for each Job of the input."""
    trees: Mapping[str, TreePlayback]
    """By ClusterQueue."""

    def played(self, index: int) -> PlayedJob | None:
        """Return the Job of the input with this index, unless it gets into no queue."""
        tree = self.trees.get(self.routes[index].cluster_queue or "")
        return tree.jobs.get(index) if tree else None


def scenario_of(given: ReplayInput, cluster: ClusterState, unchanged: Scenario | None = None) -> Steps[Scenario]:
    """Return the scenario of a set-up. It shares with `unchanged` the trees in which nothing differs."""
    router = Router(cluster, given.today)
    routes = []
    routes_by_tree: dict[TreeState, dict[int, Route]] = defaultdict(dict)
    for batch in batches(enumerate(given.jobs)):
        for index, job in batch:
            route = router.route(job)
            routes.append(route)
            if route.cluster_queue and route.options:
                routes_by_tree[cluster.tree_of[route.cluster_queue]][index] = route
        yield

    trees: dict[str, TreePlayback] = {}
    for tree, tree_routes in routes_by_tree.items():
        playback = TreePlayback(given, cluster, tree, tree_routes)
        twin = unchanged.trees.get(next(iter(tree.quota))) if unchanged else None
        if twin and twin.plays_the_same_as(playback):
            playback = twin
        trees |= dict.fromkeys(tree.quota, playback)
        yield
    return Scenario(routes, trees)
