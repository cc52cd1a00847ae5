"""A Workload joined to everything in its namespace that bears on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..model.core import Job, Limit
from ..model.fields import Condition, share
from ..model.pending import PendingItem
from ..model.queues import FlavorResource
from ..model.requests import Demand, demand_of
from ..model.workload import Workload
from .findings import FROM_MESSAGE, Finding
from .messages import KueueMessage, claims_fault, message_on
from .reasons import Reason
from .totals import Totals, totals_of


class Route(NamedTuple):
    """The part of a LocalQueue that does not change with its counts."""

    cluster_queue: str | None
    stop_policy: str | None
    inactive: Condition | None


@dataclass(frozen=True, slots=True)
class NamespaceContext:
    """What a namespace means for all of its Workloads. None stands for what cannot be read."""

    name: str
    labels: Mapping[str, str] | None
    limits: tuple[Limit, ...] | None
    routes: Mapping[str, Route]
    all_routes_known: bool
    gpu_resources: tuple[str, ...]


@dataclass(slots=True, eq=False)
class WorkloadInfo:
    """Never changed once made; it is not frozen only because that would slow the making of 50,000."""

    workload: Workload
    context: NamespaceContext
    job: Job | None
    item: PendingItem | None
    outcome: Finding | None
    """The diagnosis, unless it still waits for quota."""
    cluster_queue: str | None
    demand: Demand | None
    totals: Totals
    kueue_message: KueueMessage | None
    holds: tuple[Finding, ...]
    """What keeps it out of its ClusterQueue's line."""
    wait_started: int | None
    told: Condition | None
    """The condition that explains its present status."""

    @property
    def position(self) -> int | None:
        return self.item.position if self.item else None

    @property
    def submitted(self) -> bool:
        """False in a dry run."""
        return bool(self.workload.name)

    def takes_the_place_of(self, other: "WorkloadInfo") -> bool:
        """It is the other, or the other as it would be submitted again with a change."""
        return self is other or (
            not self.workload.name and self.workload.uid == (other.workload.uid or other.workload.name)
        )

    @property
    def usage(self) -> dict[FlavorResource, int]:
        """The quota that it holds."""
        usage: dict[FlavorResource, int] = {}
        assignments = self.workload.admission.assignments if self.workload.admission else ()
        flavors = {assignment.pod_set: assignment.flavors for assignment in assignments}
        for each in self.demand.pod_sets if self.demand else ():
            for resource, flavor in flavors.get(each.spec.name, ()):
                pair, amount = FlavorResource(flavor, resource), each.amounts.get(resource, 0)
                usage[pair] = usage.get(pair, 0) + (each.pods if resource == "pods" else amount)
        return usage

    @property
    def user(self) -> str | None:
        return self.workload.user or (self.job.user if self.job else None)


def listed_item(workload: Workload, item: PendingItem | None, context: NamespaceContext) -> PendingItem | None:
    """The visibility API lags, so its item counts only while the Workload is still the one that was listed."""
    if item is None or workload.status != "pending" or not workload.active:
        return None
    if item.created != workload.created and None not in (item.created, workload.created):
        return None
    if item.local_queue != workload.local_queue:
        return None
    route = context.routes.get(workload.local_queue or "")
    return None if route and route.stop_policy else item


def workload_info(
    workload: Workload,
    context: NamespaceContext,
    job: Job | None = None,
    item: PendingItem | None = None,
    outcome: Finding | None = None,
) -> WorkloadInfo:
    route = context.routes.get(workload.local_queue or "")
    if workload.admission and workload.status != "pending":
        cluster_queue: str | None = workload.admission.cluster_queue
    elif route:
        cluster_queue = route.cluster_queue
    else:
        cluster_queue = item.listed_by.name if item and item.listed_by and not item.listed_by.namespace else None
    demand = demand_of(workload, context.limits or ())
    kueue_message = message_on(workload) if outcome is None else None
    holds = () if outcome else share(tuple(_holds(workload, context, route, kueue_message, listed=item is not None)))
    totals = totals_of(demand, context.gpu_resources)
    return WorkloadInfo(
        workload,
        context,
        job,
        item,
        outcome,
        cluster_queue,
        demand,
        totals,
        kueue_message,
        holds,
        workload.wait_started,
        _told(workload),
    )


def _told(workload: Workload) -> Condition | None:
    if workload.status == "pending":
        return workload.condition("QuotaReserved") or workload.holding("Evicted")
    return next(filter(None, map(workload.holding, ("Finished", "Evicted", "Admitted", "QuotaReserved"))), None)


def _holds(
    workload: Workload, context: NamespaceContext, route: Route | None, kueue_message: KueueMessage | None, listed: bool
) -> Iterator[Finding]:
    said = kueue_message.obstacle if kueue_message else None
    if not workload.active:
        evicted = workload.holding("Evicted")
        by_kueue = evicted and (evicted.reason or "").startswith("DeactivatedDueTo")
        yield Finding(Reason.DEACTIVATED, quote=evicted.message if evicted and by_kueue else None)
    if route is None:
        if context.all_routes_known or not workload.local_queue:
            yield Finding(Reason.LOCAL_QUEUE_MISSING)
        elif kueue_message and said in (Reason.LOCAL_QUEUE_MISSING, Reason.LOCAL_QUEUE_STOPPED) and not listed:
            yield Finding(said, FROM_MESSAGE, quote=kueue_message.text)
    elif route.stop_policy:
        yield Finding(Reason.LOCAL_QUEUE_STOPPED, route.stop_policy)
    if workload.gated_by:
        yield Finding(Reason.GATED, "gate", (workload.gated_by,))
    elif kueue_message and said is Reason.GATED and not kueue_message.text.startswith("Admission is gated"):
        cause = "preemption" if "requires preemption" in kueue_message.text else "hold"
        yield Finding(Reason.GATED, cause, quote=kueue_message.text)
    if replacing := workload.holding("WaitingForReplacementPods"):
        yield Finding(Reason.GATED, "replacement", quote=replacing.message)
    requeued = workload.condition("Requeued")
    refusing = next((check for check in workload.checks if check.state in ("Retry", "Rejected")), None)
    if kueue_message and (claims := claims_fault(kueue_message.text)):
        yield claims
    elif refusing and refusing.state == "Retry":
        yield Finding(Reason.BACKOFF, "AdmissionCheck", (refusing.name,), refusing.message)
    elif refusing:
        yield Finding(Reason.GATED, "rejected", (refusing.name,), refusing.message)
    elif requeued and requeued.status is False:
        if workload.requeue_at or requeued.reason in ("PodsReadyTimeout", "AdmissionCheck"):
            yield Finding(Reason.BACKOFF, requeued.reason or "", quote=requeued.message)
        else:
            yield Finding(Reason.UNKNOWN, "not_requeued", quote=requeued.message)
    elif workload.requeue_at and workload.requeue_at > ((requeued.since or 0) if requeued else 0):
        yield Finding(Reason.BACKOFF)
    if workload.has_variants:
        yield Finding(Reason.UNKNOWN, "variants")
