"""The metrics of Workloads, queues and quota."""

from collections.abc import Callable, Collection, Iterator, Mapping

from ...diagnosis.reasons.codes import NOT_RUNNING, Reason
from ...model.quantity import base_units
from ...scheduler.quota import QuotaStatus
from .family import Declaration, MetricFamily, Sample
from .samples import LocalCount, QueueCount

WAIT_BOUNDS = (60, 300, 900, 1800, 3600, 2 * 3600, 6 * 3600, 12 * 3600, 86_400, 3 * 86_400, 7 * 86_400)
_LOCAL = ("cluster_queue", "namespace", "local_queue")
_QUEUE = ("cluster_queue",)


def _by_reason(
    local: LocalCount, counts: Mapping[Reason, int] | None, always: Reason, among: Collection[Reason] | None = None
) -> Iterator[Sample]:
    """Yield a sample for each reason that has a count, and for `always`, so that an empty queue adds up to 0."""
    if counts is not None:
        for reason, count in {always: 0, **counts}.items():
            if among is None or reason in among:
                yield (*local.labels, reason.value), count


def _never_starting(local: LocalCount) -> Iterator[Sample]:
    requests_known = local.admitted is not None
    return _by_reason(local, local.never_starting if requests_known else None, Reason.EXCEEDS_MAX_QUOTA)


def _not_running(local: LocalCount) -> Iterator[Sample]:
    return _by_reason(local, local.admitted if local.pods_known else None, Reason.PODS_UNSCHEDULABLE, NOT_RUNNING)


OF_LOCAL_QUEUES: tuple[MetricFamily[LocalCount], ...] = (
    MetricFamily(
        Declaration("pending_workloads", (*_LOCAL, "reason"), "Workloads that are neither admitted nor finished."),
        lambda local: _by_reason(local, local.pending, Reason.WAITING_FOR_QUOTA),
    ),
    MetricFamily(
        Declaration(
            "never_starting_workloads", (*_LOCAL, "reason"), "Pending Workloads that can never start as submitted."
        ),
        _never_starting,
    ),
    MetricFamily(
        Declaration("pending_oldest_wait_seconds", _LOCAL, "The longest wait of a pending Workload; 0 if none waits."),
        lambda local: [(local.labels, local.oldest_wait)],
    ),
    MetricFamily(
        Declaration(
            "pending_oldest_startable_wait_seconds",
            _LOCAL,
            "The longest wait, without the Workloads that can never start, are deactivated, "
            "or whose queue is missing, stopped or inactive.",
        ),
        lambda local: [(local.labels, local.oldest_startable_wait)],
    ),
    MetricFamily(
        Declaration(
            "pending_demand", (*_LOCAL, "resource"), "What the pending Workloads ask for, in cores, bytes or a count."
        ),
        lambda local: [((*local.labels, resource), amount) for resource, amount in local.demand.items()],
    ),
    MetricFamily(
        Declaration("admitted_workloads", _LOCAL, "Workloads that are admitted and not finished."),
        lambda local: [(local.labels, None if local.admitted is None else sum(local.admitted.values()))],
    ),
    MetricFamily(
        Declaration(
            "admitted_not_running_workloads",
            (*_LOCAL, "reason"),
            "Admitted Workloads whose Pods are missing, unschedulable or still starting.",
        ),
        _not_running,
    ),
)


def _by_wait(count: QueueCount) -> Iterator[Sample]:
    if count.waits:
        for bound in WAIT_BOUNDS:
            yield (count.name, str(bound)), count.waits.at_most(bound)
        yield (count.name, "+Inf"), count.waits.total


def _quota(name: str, meaning: str, amount: Callable[[QuotaStatus], int | None]) -> MetricFamily[QueueCount]:
    def read(count: QueueCount) -> Iterator[Sample]:
        for pair, status in count.quota.items():
            yield (count.name, pair.flavor, pair.resource), base_units(pair.resource, amount(status))

    return MetricFamily(Declaration(f"quota_{name}", (*_QUEUE, "flavor", "resource"), meaning), read)


OF_CLUSTER_QUEUES: tuple[MetricFamily[QueueCount], ...] = (
    MetricFamily(
        # A histogram's buckets only grow, and a gauge may not have `le`.
        Declaration(
            "pending_workloads_by_wait",
            (*_QUEUE, "le"),
            "Pending Workloads whose current wait is at most le seconds. Use histogram_quantile without rate.",
            "untyped",
        ),
        _by_wait,
    ),
    MetricFamily(
        Declaration(
            "head_blocked_workloads_that_fit",
            _QUEUE,
            "Workloads of a StrictFIFO queue that would each fit in the free quota, but for the Workload in front.",
        ),
        lambda count: [((count.name,), count.blocked_that_fit)],
    ),
    MetricFamily(
        Declaration(
            "disagreeing_workloads",
            _QUEUE,
            "Pending Workloads on which a current message of Kueue's contradicts what kueue-board works out.",
        ),
        lambda count: [((count.name,), count.disagreements)],
    ),
    _quota("nominal", "The queue's own quota, in cores, bytes or a count.", lambda status: status.nominal),
    _quota("reserved", "What its Workloads hold, borrowed quota included.", lambda status: status.reserved),
    _quota(
        "available",
        "What it could reserve now, with borrowing. The figures of a cohort's queues overlap: never add them.",
        lambda status: status.available,
    ),
    _quota(
        "max_available",
        "The most that it could ever reserve, with borrowing.",
        lambda status: status.potential_available,
    ),
    MetricFamily(
        Declaration("cluster_queue_active", _QUEUE, "1 if the ClusterQueue can admit Workloads, else 0."),
        lambda count: [((count.name,), count.active)],
    ),
    MetricFamily(
        Declaration("cluster_queue_stopped", _QUEUE, "1 if the ClusterQueue has a stop policy, else 0."),
        lambda count: [((count.name,), bool(count.queue.stop_policy))] if count.queue else [],
    ),
    MetricFamily(
        Declaration("cluster_queue_info", (*_QUEUE, "cohort", "strategy"), "Always 1."),
        lambda count: [((count.name, count.queue.cohort or "", count.queue.strategy or ""), 1)] if count.queue else [],
    ),
)
