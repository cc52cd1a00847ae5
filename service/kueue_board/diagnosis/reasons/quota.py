"""The Quota step, where the scheduler's decision meets Kueue's message.

The objects decide, since a message is often absent or old. It stands in where they cannot be read, and wins about what
only Kueue can know.
"""

import sys
from collections.abc import Callable, Mapping

from ...model import kinds
from ...model.queues import ClusterQueue, FlavorResource, Quota
from ...model.requests import Demand
from ...model.workload import Workload
from ...scheduler.any_assignment import any_assignment
from ...scheduler.cycle import Head
from ...scheduler.evaluate import Decision, Mode
from ...scheduler.flavors import FlavorOptions, UndecidedError
from ...scheduler.snapshot import CohortSnapshot
from . import topology
from .codes import Cause, Finding, Reason
from .evidence import QuotaEvidence, QuotaLimit
from .fit import FitRow, QueueQuota, fit_rows, rows_from_complaints
from .message import KueueMessage

_QUOTA_IN_USE = Finding(Cause.QUOTA_IN_USE)


def regardless_of_usage(evidence: QuotaEvidence) -> tuple[Finding, ...]:
    """Return the findings that no amount of free quota would change. Without any, the scheduler decides."""
    if evidence.demand.unreadable:
        return (Finding(Cause.QUANTITY_UNREADABLE, tuple(sorted(evidence.demand.unreadable))),)
    findings = _unsuitable_flavors(evidence)
    if not findings:
        finding = _by_kueues_figures(evidence) or _by_maximum(evidence)
        findings = (finding,) if finding else ()
    if evidence.setup.flavors is None and evidence.options.known:
        return tuple(map(_with_flavors_ruled_out_by_kueue, findings))
    return findings


def _with_flavors_ruled_out_by_kueue(finding: Finding) -> Finding:
    """Mark a finding that may not hold in the flavors which only Kueue's message rules out."""
    if finding.cause in (Cause.NO_MATCHING_FLAVOR, Cause.EXCEEDS_MAX_QUOTA):
        return finding._replace(stands_in_for=kinds.FLAVORS.title)
    return finding


def _unsuitable_flavors(evidence: QuotaEvidence) -> tuple[Finding, ...]:
    """Return findings for resources that the queue does not cover, and for a pod set that no flavor suits."""
    options = evidence.options.least
    findings = []
    uncovered = tuple(dict.fromkeys(request.resource for request in options.uncovered))
    if uncovered:
        # Kueue's configuration can exclude a resource that no queue covers, and then it stops nothing.
        counted = any(name in evidence.refused or name in evidence.setup.under_quota for name in uncovered)
        if counted or evidence.setup.config:
            findings.append(Finding(Cause.RESOURCE_NOT_COVERED, uncovered))
        else:
            findings.append(Finding(Cause.RESOURCE_NOT_COVERED_UNLESS_EXCLUDED, uncovered))
    if any(not step.flavors for step in options.steps):
        findings.append(Finding(Cause.NO_MATCHING_FLAVOR))
    refusal = topology.without_one_topology(evidence)
    if refusal:
        findings.append(refusal)
    return tuple(findings)


def _by_kueues_figures(evidence: QuotaEvidence) -> Finding | None:
    """Return a finding where Kueue knows more of the request or of the quota than can be read here."""
    message = evidence.message
    if message and message.quota_reason and _kueue_counts_more(evidence, message):
        return message.as_finding(message.quota_reason)
    if not _lacks_figures(evidence):
        return None
    reason = proven_reason(evidence.options.least, message) if message else None
    if message and reason:
        return message.as_finding(reason, None if _holds_in_any_cohort(evidence, reason) else kinds.COHORTS)
    return Finding(Cause.QUOTA_UNREADABLE, quote=evidence.quote)


def _holds_in_any_cohort(evidence: QuotaEvidence, reason: Reason) -> bool:
    """Return whether the queue's own quota bears out what a reason says: that the Job can start in time, or cannot."""
    if reason.info.never_starts:
        finding = _too_large(_with_maximum(evidence, _borrowing_ceiling))
        return finding is not None and finding.never_starts
    return _too_large(_with_maximum(evidence, _nominal_quota)) is None


def _by_maximum(evidence: QuotaEvidence) -> Finding | None:
    """Return a finding if the request is too large, or would be unless a Cohort that the files lack gave more."""
    finding = _too_large(evidence)
    if finding and finding.never_starts and _rests_on_assumed_cohorts(evidence):
        with_most_quota = _too_large(_with_maximum(evidence, _borrowing_ceiling))
        if not (with_most_quota and with_most_quota.never_starts):
            return Finding(Cause.COHORTS_NOT_SAVED)
    return finding


def _too_large(evidence: QuotaEvidence) -> Finding | None:
    """Return a finding if no choice of flavors could hold the request, even in an idle cluster."""
    try:
        if any_assignment(evidence.options.least.steps, evidence.potential_available) is None:
            return Finding(Cause.EXCEEDS_MAX_QUOTA)
        return topology.too_small(evidence)
    except UndecidedError:
        return Finding(Cause.TOO_MANY_FLAVOR_CHOICES, quote=evidence.quote)


def _rests_on_assumed_cohorts(evidence: QuotaEvidence) -> bool:
    """Return whether the files may lack the queue's Cohort, and Kueue has not judged this very request.

    Kueue judges no dry run, and many clusters have no Cohorts. So a dry run goes by the files, and its summary says so.
    """
    if not (evidence.setup.cohorts_assumed and evidence.queue.cohort and evidence.submitted):
        return False
    message = evidence.message
    return not (message and message.quota_reason and not message.outdated)


def _with_maximum(evidence: QuotaEvidence, maximum: Callable[[Quota], int]) -> QuotaEvidence:
    """Return the evidence with another `potential_available` for each quota. Without a cohort, it is the nominal."""
    if not evidence.queue.cohort:
        maximum = _nominal_quota
    limits = {pair: QuotaLimit(maximum(quota), usage_known=False) for pair, quota in evidence.queue.quotas.items()}
    return evidence._replace(limits=limits)


def _nominal_quota(quota: Quota) -> int:
    return quota.nominal or 0


def _borrowing_ceiling(quota: Quota) -> int:
    """Return the most that any cohort could let the queue reserve."""
    if quota.borrowing_limit is None:
        return sys.maxsize
    return _nominal_quota(quota) + quota.borrowing_limit


def at_present_usage(decision: Decision, evidence: QuotaEvidence, snapshot: CohortSnapshot) -> tuple[Finding, ...]:
    """Return the findings that follow from the scheduler's decision on what is free now, without preemption."""
    if decision.unplaced:
        return (topology.unplaced(evidence, snapshot.rooms[decision.unplaced.flavor]),)
    placement = topology.unmodelled_placement(evidence)
    if decision.mode is not Mode.FIT:
        if len(evidence.options.steps) > 1 and _all_quota_is_free(evidence, snapshot.available(evidence.queue.name)):
            # Some assignment fits, but Kueue picks for one pod set at a time. There is no quota to wait for.
            return (Finding(Cause.FLAVOR_CHOICE_DOES_NOT_FIT, quote=evidence.quote),)
        return (_QUOTA_IN_USE, *placement)
    if placement:
        return placement
    if evidence.demand.unresolved:
        return (Finding(Cause.REQUEST_UNRESOLVED, quote=evidence.quote),)
    if evidence.setup.flavors is None:
        return (Finding(Cause.FLAVORS_UNREADABLE),)
    return ()


def _all_quota_is_free(evidence: QuotaEvidence, available: Callable[[FlavorResource], int]) -> bool:
    return all(available(pair) == limit.potential_available for pair, limit in evidence.limits.items())


def reserved_for(head: Head) -> Finding:
    """Return the finding for a Workload that fits, were it not for the quota that Kueue keeps for another's head."""
    return Finding(Cause.QUOTA_RESERVED_FOR_HEAD, (head.request.queue,), other=head.request.subject.workload)


def waiting_for_victims(
    workload: Workload, message: KueueMessage, preemptors: frozenset[str] | None, behind_head: bool
) -> Finding | None:
    """Return a finding if the preemptions that Kueue's message tells of are still under way.

    `preemptors` are those whose victims have not stopped yet. Where the victims cannot be seen it is None, and the
    message is believed unless another Workload has become the head of a StrictFIFO queue.
    """
    if preemptors is None:
        return None if behind_head else message.as_finding(Reason.WAITING_FOR_PREEMPTED_WORKLOADS)
    if workload.uid in preemptors:
        return Finding(Cause.WAITING_FOR_PREEMPTED_WORKLOADS, quote=message.text)
    return None


def free_by_resource(quota: QueueQuota) -> Mapping[str, int]:
    """Return what is free over all flavors together, leaving out the resources of which that is unknown."""
    free: dict[str, int] = {}
    for pair, status in quota.items():
        free[pair.resource] = free.get(pair.resource, 0) + (status.available or 0)
    unknown = {pair.resource for pair, status in quota.items() if status.available is None}
    return {resource: amount for resource, amount in free.items() if resource not in unknown}


def still_short(findings: tuple[Finding, ...], demand: Demand | None, free: Mapping[str, int]) -> bool:
    """Return whether a request that was short of quota plainly still is. That spares evaluating a backlog."""
    return bool(findings) and findings[0] is _QUOTA_IN_USE and demand is not None and _exceeds(demand, free)


def _exceeds(demand: Demand, free: Mapping[str, int]) -> bool:
    for resource, amount in demand.totals.items():
        if amount > free.get(resource, amount):
            return not demand.may_shrink
    return False


def least_by_resource(queue: ClusterQueue, amounts: Mapping[FlavorResource, int | None]) -> Mapping[str, int]:
    """Return the least amount that any flavor has of each resource. Where one is unknown, it is negative."""
    least = {}
    for group in queue.groups:
        for resource in group.resources:
            by_flavor = (amounts.get(FlavorResource(flavor, resource)) for flavor in group.flavors)
            least[resource] = min((-1 if amount is None else amount for amount in by_flavor), default=-1)
    return least


def fits_every_flavor(demand: Demand, least: Mapping[str, int]) -> bool:
    """Return whether a whole request is within `least_by_resource`, so that the choice of flavors cannot matter."""
    for resource, amount in demand.totals.items():
        if amount > least.get(resource, -1):
            return False
    return demand.pods <= least.get("pods", demand.pods)


def by_totals(
    demand: Demand, message: KueueMessage | None, free: Mapping[str, int], least_free: Mapping[str, int]
) -> tuple[Finding, ...] | None:
    """Return what `at_present_usage` would in a queue without topologies, or None if the totals do not settle it."""
    if message and message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED:
        return None
    if fits_every_flavor(demand, least_free):
        return None if demand.unresolved else ()
    return (_QUOTA_IN_USE,) if _exceeds(demand, free) else None


def fit_of(evidence: QuotaEvidence, quota: QueueQuota, decision: Decision | None) -> list[FitRow]:
    """Return the figures behind these findings: Kueue's own where the findings rest on its message, else ours."""
    message = evidence.message
    if message and message.complaints and (_kueue_counts_more(evidence, message) or _lacks_figures(evidence)):
        return rows_from_complaints(message.complaints, evidence.demand.totals)
    if evidence.demand.unreadable:
        return []
    if decision is None:
        return fit_rows(evidence.options.least, quota)
    return fit_rows(decision.options or evidence.options.least, quota, decision.flavors)


def _lacks_figures(evidence: QuotaEvidence) -> bool:
    """Return whether the usage of some quota that the request could use is unknown."""
    # Most pod sets share one mapping of flavors, which need be looked at only once.
    choices = {id(step.flavors): step.flavors for step in evidence.options.steps}
    for flavors in choices.values():
        for pairs in flavors.values():
            if any(pair in evidence.limits and not evidence.limits[pair].usage_known for pair in pairs):
                return True
    return False


def _kueue_counts_more(evidence: QuotaEvidence, message: KueueMessage) -> bool:
    """Return whether Kueue is short, in every flavor, of a resource that only its configuration can have added."""
    if evidence.demand.source != "estimate" or message.outdated:
        return False
    complained_of = {complaint.resource for complaint in message.complaints}
    for resource in complained_of - {None, "pods", *evidence.demand.totals}:
        flavors = {name for group in evidence.queue.groups if resource in group.resources for name in group.flavors}
        if message.flavors >= flavors:
            return True
    return False


def proven_reason(options: FlavorOptions, message: KueueMessage) -> Reason | None:
    """Return the reason that a message proves.

    It does not prove "never" if it leaves flavors out, or if the Job may start with fewer Pods than it speaks of.
    """
    reason = message.quota_reason
    if reason is None:
        return message.obstacle if message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None
    named = message.flavors
    names_every_flavor = any(named.issuperset(step.flavors) for step in options.steps)
    if reason.info.never_starts and not names_every_flavor:
        return None
    may_shrink = any(pod_set.spec.min_pods is not None for step in options.steps for pod_set in step.pod_sets)
    if reason is Reason.EXCEEDS_MAX_QUOTA and may_shrink:
        return None
    return reason
