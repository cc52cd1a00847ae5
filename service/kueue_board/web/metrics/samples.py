"""A cluster's counts, grouped by labels that users cannot multiply. None is unknown, and gives no series."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.tally import Tally, add_up
from ...diagnosis.reasons.codes import NEEDS_A_PERSON, Reason
from ...model import kinds
from ...model.pending import QueueKey
from ...model.queues import ClusterQueue, FlavorResource
from ...scheduler.quota import QuotaStatus
from ...scope import ScopedState
from ...tables.catalog.counts import Counts, demand_for
from ...tables.catalog.queues import is_active

COMMON_RESOURCES = ("cpu", "memory", "nvidia.com/gpu", "amd.com/gpu")
"""Named even where no ClusterQueue can be seen to cover them."""
_SLICE = 2000

Place = tuple[str, str]
"""A namespace and a LocalQueue."""


class LocalCount(NamedTuple):
    labels: tuple[str, str, str]
    """ClusterQueue, namespace and LocalQueue."""
    pending: Mapping[Reason, int] | None
    never_starting: Mapping[Reason, int]
    admitted: Mapping[Reason, int] | None
    pods_known: bool
    oldest_wait: int | None
    oldest_startable_wait: int | None
    demand: Mapping[str, float | None]


class QueueCount(NamedTuple):
    name: str
    queue: ClusterQueue | None
    active: bool | None
    figures: Mapping[FlavorResource, QuotaStatus]
    waits: "Waits | None"
    blocked_that_fit: int | None


class Waits(NamedTuple):
    now: int
    starts: "array[int]"
    """In order. A Workload without a creation time is not among them."""
    total: int

    def at_most(self, seconds: int) -> int:
        return len(self.starts) - bisect_left(self.starts, self.now - seconds)


@dataclass(slots=True)
class QueueSamples:
    """It does not refer to the cluster's state, which a slow scraper would otherwise keep in memory."""

    queues: list[QueueCount] = field(default_factory=list)
    local_queues: list[LocalCount] = field(default_factory=list)


class _Walk(NamedTuple):
    """All that takes a walk over a queue's Workloads."""

    wait_starts: "array[int]"
    blocked_that_fit: int | None


class SampleCollector:
    """Keeps what it has walked for as long as a queue does not change."""

    def __init__(self) -> None:
        self._walks: WeakKeyDictionary[QueueState, _Walk] = WeakKeyDictionary()

    def fill(self, samples: QueueSamples, scoped: ScopedState) -> Iterator[None]:
        cluster = scoped.cluster
        places: dict[str | None, list[Place]] = {}
        for name, namespace in cluster.namespaces.items():
            for local_queue, route in namespace.context.local_queues.items():
                places.setdefault(route.cluster_queue, []).append((name, local_queue))
        covered = {resource for state in cluster.queues.values() for _, resource in state.quota}
        covered.update(COMMON_RESOURCES)
        for state in cluster.queues.values():
            if state not in self._walks:
                yield from self._walk(state)
            walk = self._walks[state]
            counts = []
            for place, tallies in _by_place(state, state.tallies, places.get(state.name, [])).items():
                counts.append(_count_local(scoped, state, place, tallies, covered))
                yield
            samples.local_queues += counts
            samples.queues.append(_count_queue(scoped, state, walk, counts))
            yield

    def _walk(self, state: QueueState) -> Iterator[None]:
        starts: list[int] = []
        behind_head: Counter[Reason | None] = Counter()
        pending = state.members.pending_without_duplicates
        for start in range(0, len(pending), _SLICE):
            infos = pending[start : start + _SLICE]
            starts += [info.wait_started for info in infos if info.wait_started is not None]
            for findings in (state.findings.get(info, ()) for info in infos if state.strict):
                if findings and findings[0].reason is Reason.BLOCKED_BY_HEAD:
                    behind_head[findings[1].reason if len(findings) > 1 else None] += 1
            yield
        fitting = behind_head[None] or (None if behind_head[Reason.UNKNOWN] else 0)
        self._walks[state] = _Walk(array("q", sorted(starts)), fitting if state.strict else None)


def _by_place(state: QueueState, tallies: list[Tally], existing: list[Place]) -> dict[Place, list[Tally]]:
    grouped: dict[Place, list[Tally]] = {place: [] for place in existing}
    for tally in tallies:
        if info := tally.sample:
            name = info.workload.local_queue or ""
            # Until the name has led to a ClusterQueue, it is only what a user typed.
            real = state.name is not None or name in info.context.local_queues
            grouped.setdefault((info.context.name, name if real else ""), []).append(tally)
    return grouped


def _count_local(
    scoped: ScopedState, state: QueueState, place: Place, tallies: list[Tally], covered: set[str]
) -> LocalCount:
    namespace = place[0]
    pending_known, admitted_known = scoped.can_count(namespace)
    if not admitted_known:
        pending_known = pending_known and (bool(tallies) or _was_polled(scoped, state.name, place))
    pending: dict[Reason, int] = defaultdict(int)
    admitted: dict[Reason, int] = defaultdict(int)
    never_starting: Counter[Reason] = Counter()
    startable = []
    for tally in tallies:
        if tally.sample and (tally.pending or tally.admitted):
            reason = state.finding(tally.sample).reason
            (pending if tally.pending else admitted)[reason] += tally.pending or tally.admitted
            if tally.never_starting:
                never_starting[reason] += tally.never_starting
            elif tally.pending and reason not in NEEDS_A_PERSON:
                startable.append(tally.oldest_wait(scoped.now))
    total = add_up(tallies)
    counts = Counts(total, pending_known, admitted_known)
    resources = {resource for _, resource in state.quota}
    resources.update(name for name in total.demand if name in covered and name != "pods")
    return LocalCount(
        (state.name or "", *place),
        pending if pending_known else None,
        never_starting,
        admitted if admitted_known else None,
        scoped.reads(kinds.PODS, namespace),
        _longest([total.oldest_wait(scoped.now)] if total.pending else []) if pending_known else None,
        _longest(startable) if pending_known else None,
        {resource: demand_for(counts, resource) for resource in sorted(resources)},
    )


def _was_polled(scoped: ScopedState, cluster_queue: str | None, place: Place) -> bool:
    polls = map(scoped.view.polls.get, (QueueKey("", cluster_queue or ""), QueueKey(*place)))
    return any(poll and poll.read_at is not None for poll in polls)


def _longest(waits: list[int | None]) -> int | None:
    return max((wait for wait in waits if wait is not None), default=None) if waits else 0


def _count_queue(scoped: ScopedState, state: QueueState, walk: _Walk, counts: list[LocalCount]) -> QueueCount:
    unused = state.queue is not None and state.all_seen and not counts
    pending_known = unused or any(count.pending is not None for count in counts)
    requests_known = unused or any(count.admitted is not None for count in counts)
    return QueueCount(
        state.name or "",
        state.queue,
        is_active(state),
        state.quota,
        Waits(scoped.now, walk.wait_starts, sum(tally.pending for tally in state.tallies)) if pending_known else None,
        walk.blocked_that_fit if requests_known else None,
    )
