"""What admitted Workloads hold, as `usage` counts it. Prometheus sums it over time.

It is read from the objects and not from the record, so it goes on when the record fails.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...history.changes import limits_in
from ...history.runs import job_of
from ...model import kinds
from ...model.quantity import base_units
from ...model.requests import Demand, demand_of
from ...model.steps import Steps, batches
from ...model.view import View
from ...model.workload import Workload
from .family import Declaration, MetricFamily, Sample

ZERO_SECONDS = 600
"""A series stays at 0 for this long after its last run, so that a query can tell an end from a gap in scraping."""

_Labels = tuple[str, ...]


class _Holder(NamedTuple):
    """What equal Workloads share."""

    cluster_queue: str
    local_queue: str
    user: str
    demand: Demand


class HeldSums(NamedTuple):
    """Kueue's amounts, by the values of the labels. The second label is the namespace, and the last the resource."""

    by_queue: Mapping[_Labels, int]
    by_user: Mapping[_Labels, int]


class HeldCounter:
    """Counts what is held at each scrape, and remembers the series that must stay at 0."""

    def __init__(self, by_user: bool) -> None:
        self._by_user = by_user
        self._last_held_by_queue: dict[_Labels, int] = {}
        self._last_held_by_user: dict[_Labels, int] = {}

    def count(self, view: View) -> Steps[HeldSums]:
        by_queue: Counter[_Labels] = Counter()
        by_user: Counter[_Labels] = Counter()
        for namespace in list(view.namespaces(kinds.WORKLOADS)):
            if not _is_current(view, namespace):
                continue
            holders = yield from self._count_holders(view, namespace)
            for batch in batches(holders.items()):
                for holder, count in batch:
                    for flavor, resource, amount in _amounts(holder.demand):
                        by_queue[holder.cluster_queue, namespace, holder.local_queue, flavor, resource] += (
                            count * amount
                        )
                        if self._by_user:
                            by_user[holder.cluster_queue, namespace, holder.user, resource] += count * amount
                yield
        yield from _add_zeros(by_queue, self._last_held_by_queue, view)
        yield from _add_zeros(by_user, self._last_held_by_user, view)
        return HeldSums(by_queue, by_user)

    def _count_holders(self, view: View, namespace: str) -> Steps[Counter[_Holder]]:
        """Return how many of each kind of Workload are admitted, with a 0 for those that have just finished."""
        limits = limits_in(view, namespace)
        holders: Counter[_Holder] = Counter()
        for batch in batches(view.of(kinds.WORKLOADS, namespace).values(), 4096):
            for workload in batch:
                if workload.admission is None or workload.has_variants or not _is_or_was_just_admitted(workload, view):
                    continue
                demand = demand_of(workload, limits)
                if demand:
                    user = _user_of(workload, view) if self._by_user else ""
                    holder = _Holder(workload.admission.cluster_queue, workload.local_queue or "", user, demand)
                    holders[holder] += workload.status != "finished"
            yield
        return holders


def _is_current(view: View, namespace: str) -> bool:
    """Return whether a namespace's Workloads can be read. A stale replica would go on counting runs that have ended."""
    status = view.source_status(kinds.WORKLOADS, namespace)
    return status is not None and status.state == "ok"


def _is_or_was_just_admitted(workload: Workload, view: View) -> bool:
    if workload.status == "finished":
        return view.now - (workload.since("Finished") or 0) <= ZERO_SECONDS
    return workload.true_condition("Admitted") is not None


def _user_of(workload: Workload, view: View) -> str:
    job = job_of(workload, view)
    return workload.user or (job.user if job else None) or ""


def _amounts(demand: Demand) -> Iterator[tuple[str, str, int]]:
    """Yield the flavor, the resource and the amount of all that a request was given."""
    for pod_set in demand.pod_sets:
        for resource in pod_set.flavors.keys() & pod_set.amounts.keys():
            yield pod_set.flavors[resource], resource, pod_set.amounts[resource]


def _add_zeros(sums: Counter[_Labels], last_held: dict[_Labels, int], view: View) -> Steps[None]:
    """Note which series hold something now, and add a 0 for each that did lately."""
    last_held.update({labels: view.now for labels, amount in sums.items() if amount})
    for batch in batches(list(last_held.items()), 4096):
        for labels, time in batch:
            if view.now - time > ZERO_SECONDS:
                last_held.pop(labels, None)
            elif _is_current(view, labels[1]):
                sums.setdefault(labels, 0)
        yield


def _samples(sums: Mapping[tuple[str, ...], int]) -> Iterator[Sample]:
    for labels, amount in sums.items():
        resource = labels[-1]
        yield labels, base_units(resource, amount)


OF_RUNS: tuple[MetricFamily[HeldSums], ...] = (
    MetricFamily(
        Declaration(
            "held_resources",
            ("cluster_queue", "namespace", "local_queue", "flavor", "resource"),
            "What admitted Workloads hold, in cores, bytes or a count.",
        ),
        lambda held: _samples(held.by_queue),
    ),
    MetricFamily(
        Declaration(
            "user_held_resources",
            ("cluster_queue", "namespace", "user", "resource"),
            "What each user's admitted Workloads hold. Only with --metrics-by-user.",
        ),
        lambda held: _samples(held.by_user),
    ),
)
