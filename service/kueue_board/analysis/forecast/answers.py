"""Answers from the last simulations. This runs for every row of a reply, so the common cases make nothing new."""

from collections.abc import Mapping
from typing import NamedTuple

from ..board import Board
from ..entry import Entry
from ..reasons import Finding, Reason
from .estimate import Basis, Estimate, Window, window_of
from .outlook import FEWEST_SAMPLES, QueueOutlook
from .scenario import obstacle, task_of

_NOT_WAITING, _NOT_YET, _PARTIAL_VIEW = map(Estimate, (Basis.NOT_WAITING, Basis.NOT_YET, Basis.PARTIAL_VIEW))
_OBSTACLES: dict[Reason | None, Estimate] = {reason: Estimate(Basis.OBSTACLE, obstacle=reason) for reason in Reason}
_MOST_VERDICTS = 4096
_verdicts: dict[int, tuple[tuple[Finding, ...], Estimate | None]] = {}
"""By the identity of a diagnosis, which many Workloads share and which is slow to hash."""


class Forecast(NamedTuple):
    """Never changed once made. It may be older than the board that it is read with, whose diagnosis then wins."""

    queues: Mapping[str, QueueOutlook] = {}

    def estimate(self, board: Board, entry: Entry) -> Estimate:
        workload, queue = entry.workload, entry.cluster_queue
        if entry.outcome:
            return _OBSTACLES[entry.outcome.reason] if workload.waiting else _NOT_WAITING
        findings = board.findings(entry)
        verdict = None if entry.holds else _verdicts.get(id(findings))
        if blocked := (verdict or _judge(findings, entry))[1]:
            return blocked
        if entry.demand is None or queue not in board.tree_of:
            return _PARTIAL_VIEW
        if (outlook := self.queues.get(queue)) is None:
            return _NOT_YET
        if estimate := outlook.estimates.get((workload.namespace, workload.name, workload.created)):
            return _from_now_on(estimate, board.view.now)
        if outlook.openings and outlook.without.front is None and _came_later(entry, outlook):
            return _NOT_YET
        return outlook.without

    def newcomer(self, board: Board, entry: Entry) -> Estimate:
        """For a Job that has not been submitted, and that the diagnosis says would have to wait."""
        queue = entry.cluster_queue
        state = board.queues.get(queue) or board.queues[None]
        if reason := obstacle(state.newcomer_findings(entry), entry):
            return _OBSTACLES[reason]
        if (task := task_of(board, state, entry)) is None or queue not in board.tree_of:
            return _PARTIAL_VIEW
        if (outlook := self.queues.get(queue)) is None:
            return _NOT_YET
        if outlook.openings and (made_at := outlook.without.made_at) is not None:
            if window := window_of(outlook.openings.starts(task.plan, task.priority), FEWEST_SAMPLES, made_at):
                return _from_now_on(outlook.without._replace(basis=Basis.SIMULATED, window=window), board.view.now)
            if outlook.cut_short:
                return outlook.without._replace(basis=Basis.BEYOND_FRONT, front=len(outlook.estimates))
        return outlook.without


def _judge(findings: tuple[Finding, ...], entry: Entry) -> tuple[tuple[Finding, ...], Estimate | None]:
    if len(_verdicts) >= _MOST_VERDICTS:
        _verdicts.clear()
    # Keeping the findings keeps their identity from being used again.
    verdict = _verdicts[id(findings)] = findings, _OBSTACLES.get(obstacle(findings, entry))
    return verdict


def _came_later(entry: Entry, outlook: QueueOutlook) -> bool:
    return not outlook.some_never_start or (entry.wait_started or 0) > (outlook.without.made_at or 0)


def _from_now_on(estimate: Estimate, now: int) -> Estimate:
    """A start that was expected by now is still to come."""
    if estimate.window is None or estimate.window.low >= now:
        return estimate
    return estimate._replace(window=Window(*(max(instant, now) for instant in estimate.window)))
