"""Sums over Workloads. Each queue keeps its own, so that a summary of the cluster adds up few of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..model.steps import Steps, batches
from .findings import Finding
from .workload_info import WorkloadInfo


@dataclass(slots=True)
class Tally:
    sample: WorkloadInfo | None = None
    """One of the entries, which stands for all in the traits that they share."""
    workloads: int = 0
    pending: int = 0
    admitted: int = 0
    never_starting: int = 0
    not_running: int = 0
    oldest_wait_started: int | None = None
    demand: dict[str, int] = field(default_factory=dict)
    """What the pending ones ask for, as amounts by resource, with `pods`."""
    pending_gpu: float = 0
    admitted_gpu: float = 0
    unknown_requests: int = 0
    """Pending ones whose request is not wholly known."""

    def count(self, info: WorkloadInfo, finding: Finding) -> None:
        self.workloads += 1
        if info.workload.duplicate:
            return
        if info.workload.status == "admitted":
            self.admitted += 1
            self.not_running += finding.reason.info.stage == "scheduling"
            self.admitted_gpu += info.totals.gpu or 0
        elif info.workload.status != "finished":
            self.pending += 1
            self.never_starting += finding.never_starts
            self.pending_gpu += info.totals.gpu or 0
            self._note_wait(info.wait_started)
            demand = info.demand
            self.unknown_requests += demand is None or demand.unresolved or bool(demand.unreadable)
            if demand:
                self._add_demand((*demand.totals.items(), ("pods", demand.pods)))

    def _note_wait(self, started: int | None) -> None:
        if started is not None and (self.oldest_wait_started is None or started < self.oldest_wait_started):
            self.oldest_wait_started = started

    def _add_demand(self, amounts: Iterable[tuple[str, int]]) -> None:
        for resource, amount in amounts:
            self.demand[resource] = self.demand.get(resource, 0) + amount

    def oldest_wait(self, now: int) -> int | None:
        return None if self.oldest_wait_started is None else max(0, now - self.oldest_wait_started)


def add_up(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for each in tallies:
        total.sample = total.sample or each.sample
        total.workloads += each.workloads
        total.admitted += each.admitted
        total.not_running += each.not_running
        total.admitted_gpu += each.admitted_gpu
        if each.pending:
            total.pending += each.pending
            total.never_starting += each.never_starting
            total.pending_gpu += each.pending_gpu
            total.unknown_requests += each.unknown_requests
            total._note_wait(each.oldest_wait_started)
            total._add_demand(each.demand.items())
    return total


def tally_alike(infos: Iterable[tuple[WorkloadInfo, Finding]]) -> Steps[list[Tally]]:
    """A tally for each namespace, LocalQueue, status, reason, user, priority class and kind of owner."""
    tallies: dict[object, Tally] = {}
    for batch in batches(infos, 2048):
        for info, finding in batch:
            each, reason = info.workload, (finding.reason, finding.never_starts)
            traits = (
                each.namespace,
                each.local_queue,
                each.status,
                reason,
                info.user,
                each.priority_class,
                each.job_kind,
            )
            if (tally := tallies.get(traits)) is None:
                tally = tallies[traits] = Tally(info)
            tally.count(info, finding)
        yield
    return list(tallies.values())
