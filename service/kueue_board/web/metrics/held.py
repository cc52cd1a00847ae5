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
    open_runs: dict[tuple[HeldLabels, Demand], int] = defaultdict(int)
    for batch in batches(past.logs.values(), 1024):
        for log in batch:
            for run in reversed(log.runs):
                if run.ended is not None and view.now - run.ended > ZERO_SECONDS:
                    break
                if demand := run.last_demand:
                    user = (by_user and log.user) or ""
                    by = HeldLabels(run.cluster_queue or "", log.namespace, log.local_queue or "", user)
                    open_runs[by, demand] += run.ended is None
        yield
    queues: Counter[tuple[str, ...]] = Counter()
    users: Counter[tuple[str, ...]] = Counter()
    for groups in batches(open_runs.items()):
        for (by, demand), count in groups:
            # A stale replica would go on counting runs that have ended.
            if (status := view.source_status(kinds.WORKLOADS, by.namespace)) is None or status.state != "ok":
                continue
            for pod_set in demand.pod_sets:
                for resource in pod_set.flavors.keys() & pod_set.amounts.keys():
                    held, flavor = count * pod_set.amounts[resource], pod_set.flavors[resource]
                    queues[by.cluster_queue, by.namespace, by.local_queue, flavor, resource] += held
                    users[by.cluster_queue, by.namespace, by.user, resource] += held
        yield
    return HeldSums(queues, users if by_user else {})


def _samples(sums: Mapping[tuple[str, ...], int]) -> Iterator[Sample]:
    return ((labels, base_units(labels[-1], amount)) for labels, amount in sums.items())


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
