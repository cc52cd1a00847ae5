"""A Workload joined to everything in its namespace that bears on it, like Kueue's `workload.Info`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...model.core import Job, Pod
from ...model.fields import Condition, share
from ...model.pending import PendingItem
from ...model.queues import Flavor, FlavorResource
from ...model.requests import Demand, demand_of
from ...model.workload import Workload
from ...scheduler.domains import HOSTNAME, Placement
from ...scheduler.rules import Rule, Rules
from ..reasons.codes import Finding
from ..reasons.evidence import NamespaceContext
from ..reasons.message import KueueMessage, message_on
from ..reasons.workload import obstacles
from .totals import Totals, totals_of

_STATUSES_BY_PROGRESS = ("admitted", "quota_reserved", "pending", "finished")


@dataclass(slots=True, eq=False)
class WorkloadInfo:
    """A Workload with what follows from its namespace alone.

    It is never changed once made. It is not frozen only because that would slow the making of 50,000.
    """

    workload: Workload
    context: NamespaceContext
    job: Job | None
    item: PendingItem | None
    """Its entry in the visibility API."""
    after_quota: Finding | None
    """Its diagnosis once it has quota or has finished. While it is pending, its queue's state has the diagnosis."""
    cluster_queue: str | None
    demand: Demand | None
    totals: Totals
    kueue_message: KueueMessage | None
    obstacles: tuple[Finding, ...]
    """What keeps it out of its ClusterQueue's line."""
    wait_started: int | None
    condition: Condition | None
    """The condition that explains its present status."""

    @property
    def position(self) -> int | None:
        return self.item.position if self.item else None

    @property
    def submitted(self) -> bool:
        """Whether it exists. That of a dry run or of an option does not."""
        return bool(self.workload.name)

    def takes_the_place_of(self, other: "WorkloadInfo") -> bool:
        """Return whether it is the other, or the other as it would be submitted again with a change."""
        if self.submitted:
            return self is other
        return self is other or self.workload.uid == (other.workload.uid or other.workload.name)

    @property
    def usage(self) -> dict[FlavorResource, int]:
        """The quota that it has reserved."""
        admission = self.workload.admission
        if admission is None or self.demand is None:
            return {}
        flavors_of = {assignment.pod_set: assignment.flavors for assignment in admission.assignments}
        usage: dict[FlavorResource, int] = {}
        for pod_set in self.demand.pod_sets:
            for resource, flavor in flavors_of.get(pod_set.spec.name, ()):
                pair = FlavorResource(flavor, resource)
                amount = pod_set.pods if resource == "pods" else pod_set.amounts.get(resource, 0)
                usage[pair] = usage.get(pair, 0) + amount
        return usage

    @property
    def user(self) -> str | None:
        if self.workload.user:
            return self.workload.user
        return self.job.user if self.job else None

    def pod_set_name(self, pod: Pod) -> str | None:
        """Return which of its pod sets a Pod belongs to. With only one, the Pod need not say."""
        if self.demand and len(self.demand.pod_sets) == 1:
            return self.demand.pod_sets[0].spec.name
        return pod.pod_set

    def placements(self, flavors: Mapping[str, Flavor], rules: Rules) -> Iterator[Placement]:
        """Yield where in a topology Kueue has put its Pods."""
        admission = self.workload.admission
        if admission is None or self.demand is None:
            return
        pod_sets = {pod_set.spec.name: pod_set for pod_set in self.demand.pod_sets}
        for assigned in admission.placements:
            pod_set = pod_sets.get(assigned.pod_set)
            if pod_set is None or (not pod_set.pods and Rule.FINISHED_POD_SET_FREES_NODES in rules):
                continue
            with_topology = (name for name in pod_set.flavors.values() if name in flavors and flavors[name].topology)
            by_hostname = assigned.levels[-1:] == (HOSTNAME,)
            yield Placement(next(with_topology, ""), pod_set.per_pod, by_hostname, assigned.domains)


def workload_info(
    workload: Workload,
    context: NamespaceContext,
    job: Job | None = None,
    item: PendingItem | None = None,
    after_quota: Finding | None = None,
) -> WorkloadInfo:
    demand = demand_of(workload, context.limits or (), context.pod_defaults)
    message = None
    in_the_way: tuple[Finding, ...] = ()
    if after_quota is None:
        message = message_on(workload)
        in_the_way = share(tuple(obstacles(workload, context, message, listed=item is not None)))
    return WorkloadInfo(
        workload=workload,
        context=context,
        job=job,
        item=item,
        after_quota=after_quota,
        cluster_queue=_cluster_queue_of(workload, context, item),
        demand=demand,
        totals=totals_of(demand, context.gpu_resources),
        kueue_message=message,
        obstacles=in_the_way,
        wait_started=workload.wait_started,
        condition=_present_condition(workload),
    )


def _cluster_queue_of(workload: Workload, context: NamespaceContext, item: PendingItem | None) -> str | None:
    if workload.admission and workload.status != "pending":
        return workload.admission.cluster_queue
    local_queue = context.local_queues.get(workload.local_queue or "")
    if local_queue:
        return local_queue.cluster_queue
    if item and item.listed_by and not item.listed_by.namespace:
        return item.listed_by.name
    return None


def _present_condition(workload: Workload) -> Condition | None:
    if workload.status == "pending":
        return workload.condition("QuotaReserved") or workload.true_condition("Evicted")
    for condition_type in ("Finished", "Evicted", "Admitted", "QuotaReserved"):
        condition = workload.true_condition(condition_type)
        if condition:
            return condition
    return None


def listed_item(workload: Workload, item: PendingItem | None, context: NamespaceContext) -> PendingItem | None:
    """Return the visibility API's item if it still describes this Workload. That API lags behind the watch."""
    if item is None or workload.status != "pending" or not workload.active:
        return None
    if item.created != workload.created and None not in (item.created, workload.created):
        return None
    if item.local_queue != workload.local_queue:
        return None
    local_queue = context.local_queues.get(workload.local_queue or "")
    if local_queue and local_queue.stop_policy:
        return None
    return item


def with_variants_joined(workloads: Mapping[str, Workload]) -> Mapping[str, Workload]:
    """Return the Workloads so that a Job under concurrent admission is counted once.

    Such a Job has a parent Workload, and a variant for each flavor that queues and reserves quota. Each variant takes
    its parent's owner here, and all of a family but the one that is furthest on are marked as duplicates.
    """
    variants_of: defaultdict[str, list[Workload]] = defaultdict(list)
    for workload in workloads.values():
        if workload.job_kind == "Workload" and workload.job and workload.job in workloads:
            variants_of[workload.job].append(workload)
    if not variants_of:
        return workloads

    joined = dict(workloads)
    for name, variants in variants_of.items():
        parent = workloads[name]
        counted = parent
        if _is_live(parent):
            counted = min(filter(_is_live, variants), key=_prospects, default=parent)
        for member in (parent, *variants):
            joined[member.name] = member._replace(
                job=parent.job,
                job_kind=parent.job_kind,
                job_uid=parent.job_uid,
                members=parent.members,
                variant_of=None if member is parent else name,
                duplicate=member is not counted,
            )
    return joined


def _is_live(workload: Workload) -> bool:
    return workload.active and workload.status != "finished"


def _prospects(variant: Workload) -> tuple[bool, int, bool, str]:
    """Return a sort key by which the variant that is nearest to running is the least."""
    evicted = variant.true_condition("Evicted") is not None
    message = message_on(variant)
    never_fits = bool(message and message.quota_reason and message.quota_reason.info.never_starts)
    return evicted, _STATUSES_BY_PROGRESS.index(variant.status), never_fits, variant.name
