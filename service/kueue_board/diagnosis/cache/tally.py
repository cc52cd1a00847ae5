"""Sums over Workloads. Each queue keeps its own, so that a summary of the cluster adds up few of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...model.steps import Steps, batches
from ..reasons.codes import NOT_RUNNING, Finding, Reason, never_starts
from .workload import WorkloadInfo


@dataclass(slots=True)
class Tally:
    """The counts and requests of some Workloads. One with only a quota reservation still counts as pending."""

    sample: WorkloadInfo | None = None
    """One of the Workloads, which stands for all in the traits that they share."""
    workloads: int = 0
    pending: int = 0
    admitted: int = 0
    never_starting: int = 0
    may_never_start: int = 0
    """Pending ones of which it is not known whether they can ever start."""
    not_running: int = 0
    oldest_wait_started: int | None = None
    demand: dict[str, int] = field(default_factory=dict)
    """What the pending ones ask for, as amounts by resource, with `pods`."""
    pending_gpu: float = 0
    admitted_gpu: float = 0
    unknown_requests: int = 0
    """Pending ones whose request is not wholly known."""

    def count(self, info: WorkloadInfo, reason: Reason, never_starting: bool | None) -> None:
        """Add one Workload."""
        self.workloads += 1
        if info.workload.duplicate or info.workload.status == "finished":
            return
        if info.workload.status == "admitted":
            self.admitted += 1
            self.not_running += reason in NOT_RUNNING
            self.admitted_gpu += info.totals.gpu or 0
            return
        self.pending += 1
        if never_starting is None:
            self.may_never_start += 1
        else:
            self.never_starting += never_starting
        self.pending_gpu += info.totals.gpu or 0
        self._note_wait(info.wait_started)
        demand = info.demand
        if demand is None or demand.unresolved or demand.unreadable:
            self.unknown_requests += 1
        if demand:
            self._add_demand(demand.totals)
            self.demand["pods"] = self.demand.get("pods", 0) + demand.pods

    def add(self, other: "Tally") -> None:
        """Add all the Workloads of another tally."""
        self.sample = self.sample or other.sample
        self.workloads += other.workloads
        self.admitted += other.admitted
        self.not_running += other.not_running
        self.admitted_gpu += other.admitted_gpu
        if other.pending:
            self.pending += other.pending
            self.never_starting += other.never_starting
            self.may_never_start += other.may_never_start
            self.pending_gpu += other.pending_gpu
            self.unknown_requests += other.unknown_requests
            self._note_wait(other.oldest_wait_started)
            self._add_demand(other.demand)

    def _note_wait(self, started: int | None) -> None:
        if started is not None and (self.oldest_wait_started is None or started < self.oldest_wait_started):
            self.oldest_wait_started = started

    def _add_demand(self, amounts: Mapping[str, int]) -> None:
        for resource, amount in amounts.items():
            self.demand[resource] = self.demand.get(resource, 0) + amount

    def oldest_wait(self, now: int) -> int | None:
        if self.oldest_wait_started is None:
            return None
        return max(0, now - self.oldest_wait_started)


def add_up(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.add(tally)
    return total


def tally_by_traits(
    infos: Iterable[WorkloadInfo], findings_of_pending: Mapping[WorkloadInfo, tuple[Finding, ...]]
) -> Steps[list[Tally]]:
    """Return a tally for each namespace, LocalQueue, status, reason, user, priority class and kind of owner."""
    tallies: dict[object, Tally] = {}
    verdicts: dict[int, tuple[Reason, bool | None]] = {}  # By the id of findings, which most Workloads share.
    for batch in batches(infos, 2048):
        for info in batch:
            if info.after_quota:
                reason = info.after_quota.reason
                never_starting: bool | None = False
            else:
                findings = findings_of_pending[info]
                if id(findings) not in verdicts:
                    verdicts[id(findings)] = (findings[0].reason, never_starts(findings))
                reason, never_starting = verdicts[id(findings)]
            workload = info.workload
            traits = (
                workload.namespace,
                workload.local_queue,
                workload.status,
                reason,
                never_starting,
                info.user,
                workload.priority_class,
                workload.job_kind,
            )
            tally = tallies.get(traits)
            if tally is None:
                tally = tallies[traits] = Tally(info)
            tally.count(info, reason, never_starting)
        yield
    return list(tallies.values())
