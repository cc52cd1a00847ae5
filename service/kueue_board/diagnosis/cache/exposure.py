"""Whether Workloads that hold quota could be preempted. Nothing is worked out until a queue is asked about."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ...model import kinds
from ...model.queues import FlavorResource
from ...model.view import View
from ...scheduler.ordering import QueueOrder
from ...scheduler.quota import Quantity
from ...scheduler.rules import Rule
from ...scheduler.snapshot import Budget, CohortSnapshot
from ..reasons.claims import Claim, TreeClaims
from .cluster_queue import QueueState
from .workload import WorkloadInfo


class Exposure(NamedTuple):
    """Who could have a Workload preempted. None is unknown."""

    on_borrowed_quota: bool | None = None
    in_queue: bool | None = None
    by_cohort: bool | None = None
    at_any_priority: bool = False
    """Some other queue needs no higher priority for it."""

    @property
    def exposed(self) -> bool:
        return bool(self.in_queue or self.by_cohort)

    @property
    def safe(self) -> bool:
        return self.in_queue is False and self.by_cohort is False


UNKNOWN_EXPOSURE = Exposure()


def highest_class_priority(view: View, snapshot: CohortSnapshot) -> float:
    """Return the highest priority that a new Job can have, which is infinite where that cannot be told.

    Kubernetes' own two classes are for the cluster's components, and do not count.
    """
    pod_classes_missing = not view.from_files and not view.knows(kinds.POD_PRIORITY_CLASSES)
    classes_missing = not view.knows(kinds.PRIORITY_CLASSES) or view.unsaved(kinds.PRIORITY_CLASSES)
    if classes_missing or pod_classes_missing or Rule.PRIORITY_BOOST in snapshot.rules:
        return math.inf
    values = [priority_class.value or 0 for priority_class in view.all(kinds.PRIORITY_CLASSES)]
    for pod_class in view.all(kinds.POD_PRIORITY_CLASSES):
        if not pod_class.name.startswith("system-"):
            values.append(pod_class.value)
    return max([0, *values])


class TreeExposure:
    """The exposure of one cohort tree's Workloads, at the usage of a snapshot."""

    def __init__(self, view: View, snapshot: CohortSnapshot, queues: Mapping[str | None, QueueState]) -> None:
        self._snapshot = snapshot
        self._states = {name: queues[name] for name in snapshot.tree.members}
        self._queues: dict[str, QueueExposure] = {}
        by_class = highest_class_priority(view, snapshot)
        self._highest_priority = {
            name: max(by_class, state.members.highest_priority)
            for name, state in self._states.items()
            if not state.members.faults and snapshot.tree.members[name].namespace_selector is not None
        }
        with_topology = frozenset(flavor.name for flavor in view.all(kinds.FLAVORS) if flavor.topology)
        self._by_release = [
            TreeClaims(snapshot.under(rules, Budget()), self._highest_priority, with_topology)
            for rules in (snapshot.rules, *snapshot.rules.alternatives)
        ]

    def of_queue(self, name: str) -> "QueueExposure":
        if name not in self._queues:
            highest_priority = self._highest_priority.get(name, -math.inf)
            self._queues[name] = QueueExposure(self._snapshot, self._states[name], self._by_release, highest_priority)
        return self._queues[name]


class QueueExposure:
    """What threatens one ClusterQueue's Workloads. Those of equal priority, flavors and resources share an answer."""

    def __init__(
        self, snapshot: CohortSnapshot, state: QueueState, by_release: list[TreeClaims], highest_priority: float
    ) -> None:
        assert state.name
        self._members = state.members
        self._tree = snapshot.tree
        self._spec = snapshot.tree.members[state.name]
        self._highest_priority = highest_priority
        node = snapshot.tree.nodes[state.name]
        unused = {pair: snapshot.usage.unused(node, pair) for pair in snapshot.usage.used[node]}
        self.borrowed = {pair: -amount for pair, amount in unused.items() if amount < 0}
        """What it holds above its nominal quota."""
        self._contested = [claims.contested_in_queue(state.name) for claims in by_release]
        self._claims = [claims.against(state.name) for claims in by_release]
        self._answers: dict[tuple[frozenset[FlavorResource], int, bool], Exposure] = {}

    @cached_property
    def by_workload(self) -> Mapping[WorkloadInfo, Exposure]:
        return {
            admitted.request.subject: self.of(admitted.request.subject, admitted.usage, admitted.request.order)
            for admitted in self._members.admitted
        }

    def of(self, info: WorkloadInfo, usage: Quantity, order: QueueOrder) -> Exposure:
        """Return the exposure of a Workload that holds this usage at this place in the order."""
        held = frozenset(pair for pair, amount in usage.items() if amount)
        key = (held, -order.negative_priority, self._is_newer_than_an_equal(order))
        if key not in self._answers:
            self._answers[key] = self._exposure(*key)
        exposure = self._answers[key]
        if info.workload.remote_cluster:
            # The worker's own Kueue may preempt it too.
            return exposure._replace(in_queue=exposure.in_queue or None, by_cohort=exposure.by_cohort or None)
        return exposure

    def _is_newer_than_an_equal(self, order: QueueOrder) -> bool:
        """Return whether an older Workload of its priority waits, and the policy lets that one preempt it."""
        if self._spec.preempts_within != "LowerOrNewerEqualPriority":
            return False
        return self._members.oldest_waiting.get(-order.negative_priority, math.inf) < order.queued_at

    def _exposure(self, held: frozenset[FlavorResource], priority: int, newer_than_an_equal: bool) -> Exposure:
        reserved = self._spec.reserved
        usage_known = reserved is not None and all(reserved.get(pair, 0) is not None for pair in held)
        on_borrowed_quota = None
        if usage_known and held.isdisjoint(self._tree.unreadable):
            on_borrowed_quota = not held.isdisjoint(self.borrowed)
        if self._members.faults:
            # Kueue preempts nothing in a queue that is stopped or inactive.
            return Exposure(on_borrowed_quota, in_queue=False, by_cohort=False)

        outranked = priority < self._highest_priority or newer_than_an_equal
        in_queue: bool | None = False
        if outranked and self._spec.preempts_within != "Never":
            in_queue = _agreed([not held.isdisjoint(contested) for contested in self._contested])

        reaching = [_reaching(claims, held, priority) for claims in self._claims]
        by_cohort = _agreed([bool(claims) for claims in reaching])
        if self._spec.cohort and self._is_open(held, by_cohort):
            by_cohort = None
        at_any_priority = bool(by_cohort) and any(not claim.needs_higher_priority for claim in reaching[0])
        return Exposure(on_borrowed_quota, in_queue, by_cohort, at_any_priority)

    def _is_open(self, held: frozenset[FlavorResource], by_cohort: bool | None) -> bool:
        """Return whether queues or figures that cannot be read could change the answer about the cohort."""
        if held.isdisjoint(self._tree.unknown):
            return False
        return not by_cohort or self._spec.reserved is None


def _reaching(claims: set[Claim], held: frozenset[FlavorResource], priority: int) -> list[Claim]:
    return [claim for claim in claims if claim.pair in held and priority <= claim.highest_victim]


def _agreed(by_release: list[bool]) -> bool | None:
    """Return the answer of all the releases that may be running, or None if they differ."""
    return by_release[0] if len(set(by_release)) == 1 else None
