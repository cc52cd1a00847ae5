"""What admitted Workloads hold, from the same runs as `usage`. Prometheus sums it over time."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...history.past import Past
from ...model import kinds
from ...model.quantity import base_units
from ...model.requests import Demand
from ...model.steps import Steps, batches
from ...model.view import View
from .family import Declaration, MetricFamily, Sample

ZERO_SECONDS = 600
"""A series stays at 0 for this long after its last run, so that a query can tell an end from a gap in scraping."""


class HeldLabels(NamedTuple):
    cluster_queue: str
    namespace: str
    local_queue: str
    user: str


class HeldSums(NamedTuple):
    """Kueue's amounts, by the values of the labels."""

    by_queue: Mapping[tuple[str, ...], int]
    by_user: Mapping[tuple[str, ...], int]


def count_held(past: Past, view: View, by_user: bool) -> Steps[HeldSums]:
    """Return what the open runs hold, with a 0 for the labels of those that have just ended."""
    open_runs = yield from _count_open_runs(past, view.now, by_user)
    by_queue: Counter[tuple[str, ...]] = Counter()
    by_users: Counter[tuple[str, ...]] = Counter()
    for batch in batches(open_runs.items()):
        for (labels, demand), count in batch:
            source = view.source_status(kinds.WORKLOADS, labels.namespace)
            if source is None or source.state != "ok":
                continue  # A stale replica would go on counting runs that have ended.
            for pod_set in demand.pod_sets:
                for resource in pod_set.flavors.keys() & pod_set.amounts.keys():
                    held = count * pod_set.amounts[resource]
                    flavor = pod_set.flavors[resource]
                    by_queue[labels.cluster_queue, labels.namespace, labels.local_queue, flavor, resource] += held
                    by_users[labels.cluster_queue, labels.namespace, labels.user, resource] += held
        yield
    return HeldSums(by_queue, by_users if by_user else {})


def _count_open_runs(past: Past, now: int, by_user: bool) -> Steps[dict[tuple[HeldLabels, Demand], int]]:
    open_runs: dict[tuple[HeldLabels, Demand], int] = defaultdict(int)
    for batch in batches(past.logs.values(), 1024):
        for log in batch:
            for run in reversed(log.runs):
                if run.ended is not None and now - run.ended > ZERO_SECONDS:
                    break
                if run.last_demand:
                    user = log.user if by_user else None
                    labels = HeldLabels(run.cluster_queue or "", log.namespace, log.local_queue or "", user or "")
                    open_runs[labels, run.last_demand] += run.ended is None
        yield
    return open_runs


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
