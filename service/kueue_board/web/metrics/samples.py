"""A cluster's counts, grouped by labels that users cannot multiply. None is unknown, and gives no series."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...diagnosis.cache.cluster_queue import QueueState
from ...diagnosis.cache.tally import Tally, add_up
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import NEEDS_A_PERSON, Reason
from ...diagnosis.why.disagreement import contradicts, count_current
from ...model import kinds
from ...model.pending import QueueKey
from ...model.queues import ClusterQueue, FlavorResource
from ...model.steps import Steps, batches
from ...scheduler.quota import QuotaStatus
from ...scope import ScopedState
from ...tables.catalog.counts import Counts, demand_for, may_miss_pending
from ...tables.catalog.queue_state import is_active

COMMON_RESOURCES = ("cpu", "memory", "nvidia.com/gpu", "amd.com/gpu")
"""Named even where no ClusterQueue can be seen to cover them."""
_LARGEST_BATCH = 2048

Place = tuple[str, str]
"""A namespace and a LocalQueue."""


class LocalCount(NamedTuple):
    """The figures of one LocalQueue."""

    labels: tuple[str, str, str]
    """ClusterQueue, namespace and LocalQueue."""
    pending: Mapping[Reason, int] | None
    never_starting: Mapping[Reason, int] | None
    admitted: Mapping[Reason, int] | None
    pods_known: bool
    oldest_wait: int | None
    oldest_startable_wait: int | None
    demand: Mapping[str, float | None]


class Waits(NamedTuple):
    """The distribution of a queue's present waits."""

    now: int
    starts: "array[int]"
    """In order. A Workload without a creation time is not among them."""
    total: int

    def at_most(self, seconds: int) -> int:
        """Return how many Workloads have waited no longer than this."""
        return len(self.starts) - bisect_left(self.starts, self.now - seconds)


class QueueCount(NamedTuple):
    """The figures of one ClusterQueue."""

    name: str
    queue: ClusterQueue | None
    active: bool | None
    quota: Mapping[FlavorResource, QuotaStatus]
    waits: Waits | None
    blocked_that_fit: int | None
    disagreements: int | None


@dataclass(slots=True)
class QueueSamples:
    """The figures of all queues. They do not refer to the state, which a slow scraper would keep in memory."""

    queues: list[QueueCount] = field(default_factory=list)
    local_queues: list[LocalCount] = field(default_factory=list)


class _Scan(NamedTuple):
    """The figures that take a look at each of a queue's pending Workloads."""

    wait_starts: "array[int]"
    blocked_that_fit: int | None
    contradicted: list[WorkloadInfo]
    """Those whose message, current or not, contradicts their reason."""


class SampleCollector:
    """Counts the queues for each scrape, and scans a queue's Workloads again only if it has changed."""

    def __init__(self) -> None:
        self._scans: WeakKeyDictionary[QueueState, _Scan] = WeakKeyDictionary()

    def fill(self, samples: QueueSamples, scoped: ScopedState) -> Steps[None]:
        cluster = scoped.cluster
        places: dict[str | None, list[Place]] = {}
        for namespace in cluster.namespaces.values():
            for name, local_queue in namespace.context.local_queues.items():
                places.setdefault(local_queue.cluster_queue, []).append((namespace.context.name, name))
        covered = {pair.resource for state in cluster.queues.values() for pair in state.quota}
        covered.update(COMMON_RESOURCES)

        for state in cluster.queues.values():
            if state not in self._scans:
                self._scans[state] = yield from _scan(state)
            counts = []
            for place, tallies in _tallies_by_place(state, places.get(state.name, [])).items():
                counts.append(_count_local(scoped, state, place, tallies, covered))
                yield
            samples.local_queues += counts
            disagreements = yield from count_current(cluster, self._scans[state].contradicted)
            samples.queues.append(_count_queue(scoped, state, self._scans[state], counts, disagreements))
            yield


def _scan(state: QueueState) -> Steps[_Scan]:
    wait_starts: list[int] = []
    fitting = 0
    perhaps_fitting = 0
    contradicted: list[WorkloadInfo] = []
    for infos in batches(state.members.pending_without_duplicates, _LARGEST_BATCH):
        wait_starts += [info.wait_started for info in infos if info.wait_started is not None]
        contradicted += [info for info in infos if info.kueue_message and contradicts(state, info, state.finding(info))]
        for info in infos if state.strict else ():
            findings = state.findings.get(info)
            if findings and findings[0].reason is Reason.BLOCKED_BY_HEAD:
                if len(findings) == 1:
                    fitting += 1
                elif findings[1].reason is Reason.UNKNOWN:
                    perhaps_fitting += 1
        yield
    known = state.strict and (fitting or not perhaps_fitting)
    return _Scan(array("q", sorted(wait_starts)), fitting if known else None, contradicted)


def _tallies_by_place(state: QueueState, existing: list[Place]) -> dict[Place, list[Tally]]:
    grouped: dict[Place, list[Tally]] = {place: [] for place in existing}
    for tally in state.tallies:
        if tally.sample is None:
            continue
        context = tally.sample.context
        name = tally.sample.workload.local_queue or ""
        if state.name is None and name not in context.local_queues:
            name = ""  # Until it has led to a ClusterQueue, the name is only what a user typed.
        grouped.setdefault((context.name, name), []).append(tally)
    return grouped


def _count_local(
    scoped: ScopedState, state: QueueState, place: Place, tallies: list[Tally], covered: set[str]
) -> LocalCount:
    namespace, local_queue = place
    pending_known, admitted_known = scoped.can_count(namespace)
    if not admitted_known and not tallies and not _was_polled(scoped, state.name, place):
        pending_known = False
    if may_miss_pending([state], scoped):
        pending_known = False

    pending: Counter[Reason] = Counter()
    admitted: Counter[Reason] = Counter()
    never_starting: Counter[Reason] = Counter()
    startable = []
    for tally in tallies:
        if tally.sample is None:
            continue
        reason = state.finding(tally.sample).reason
        if tally.pending:
            pending[reason] += tally.pending
        elif tally.admitted:
            admitted[reason] += tally.admitted
        if tally.never_starting:
            never_starting[reason] += tally.never_starting
        elif tally.pending and reason not in NEEDS_A_PERSON:
            startable.append(tally)

    total = add_up(tallies)
    counts = Counts(total, pending_known, admitted_known)
    resources = {pair.resource for pair in state.quota}
    resources.update(resource for resource in total.demand if resource in covered and resource != "pods")
    return LocalCount(
        labels=(state.name or "", namespace, local_queue),
        pending=pending if pending_known else None,
        never_starting=never_starting if never_starting or (pending_known and not total.may_never_start) else None,
        admitted=admitted if admitted_known else None,
        pods_known=scoped.reads(kinds.PODS, namespace),
        oldest_wait=_longest_wait(total, scoped.now) if pending_known else None,
        oldest_startable_wait=_longest_wait(add_up(startable), scoped.now) if pending_known else None,
        demand={resource: demand_for(counts, resource) for resource in sorted(resources)},
    )


def _was_polled(scoped: ScopedState, cluster_queue: str | None, place: Place) -> bool:
    """Return whether the visibility API has listed the LocalQueue, or its ClusterQueue."""
    polls = [scoped.view.polls.get(key) for key in (QueueKey("", cluster_queue or ""), QueueKey(*place))]
    return any(poll and poll.read_at is not None for poll in polls)


def _longest_wait(tally: Tally, now: int) -> int | None:
    return tally.oldest_wait(now) if tally.pending else 0


def _count_queue(
    scoped: ScopedState, state: QueueState, scan: _Scan, counts: list[LocalCount], disagreements: int
) -> QueueCount:
    unused = state.queue is not None and state.all_seen and not counts
    pending_known = unused or any(count.pending is not None for count in counts)
    if may_miss_pending([state], scoped):
        pending_known = False
    requests_known = unused or any(count.admitted is not None for count in counts)
    pending = sum(tally.pending for tally in state.tallies)
    return QueueCount(
        name=state.name or "",
        queue=state.queue,
        active=is_active(state),
        quota=state.quota,
        waits=Waits(scoped.now, scan.wait_starts, pending) if pending_known else None,
        blocked_that_fit=scan.blocked_that_fit if requests_known else None,
        disagreements=disagreements if requests_known and state.queue else None,
    )
