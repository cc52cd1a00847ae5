"""Kueue's classic preemption, for a Workload that fits within its queue's nominal quota."""

from collections.abc import Iterable, Iterator, Mapping

from ..diagnosis.fit import usage_of
from ..model.queues import FlavorResource
from .pending_queue import PendingQueue, Running
from .scenario import Task


def may_preempt(line: PendingQueue) -> bool:
    spec = line.queue.spec
    return spec.preempts_within != "Never" or (spec.reclaims != "Never" and line.node.parent is not None)


def victims_for(task: Task, line: PendingQueue, lines: Iterable[PendingQueue]) -> list[Running]:
    """The fewest Workloads whose eviction makes room, by Kueue's order of preference. Empty if there are none."""
    choice = line.awaited_choice(task.options)
    if choice is None:
        return []
    usage = usage_of(task.options, choice)

    def fits() -> bool:
        room = line.room()
        may_borrow = all(victim.line is line for victim in victims)
        return all(n <= room[pair] and (may_borrow or n <= line.unborrowed(pair)) for pair, n in usage.items())

    victims: list[Running] = []
    for candidate in _candidates(task, usage, line, lines):
        if candidate.line is line or _borrows(candidate.line, usage):
            victims.append(candidate)
            candidate.line.reserve(candidate.usage, -1)
            if fits():
                break
    enough = bool(victims) and fits()
    for victim in victims[::-1] if enough else ():
        victim.line.reserve(victim.usage)
        if fits():
            victims.remove(victim)
        else:
            victim.line.reserve(victim.usage, -1)
    for victim in victims:
        victim.line.reserve(victim.usage)
    return victims if enough else []


def _borrows(line: PendingQueue, usage: Mapping[FlavorResource, int]) -> bool:
    return any(line.unborrowed(pair) < 0 for pair in usage)


def _candidates(
    task: Task, usage: Mapping[FlavorResource, int], line: PendingQueue, lines: Iterable[PendingQueue]
) -> Iterator[Running]:
    """Borrowers first; then the lowest priority, and the latest to start."""
    spec = line.queue.spec
    others: list[Running] = []
    if spec.reclaims != "Never" and all(amount <= line.unborrowed(pair) for pair, amount in usage.items()):
        borrowers = (each for other in lines if other is not line and _borrows(other, usage) for each in other.running)
        others = [each for each in borrowers if spec.reclaims == "Any" or each.task.priority < task.priority]
    own = (
        [each for each in line.running if each.task.priority < task.priority] if spec.preempts_within != "Never" else []
    )
    for group in (others, own):
        useful = (each for each in group if not usage.keys().isdisjoint(each.usage))
        yield from sorted(useful, key=lambda each: (each.task.priority, -each.started))
