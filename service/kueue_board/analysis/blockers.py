"""The Workloads that hold what another one needs."""

from collections.abc import Iterator
from typing import NamedTuple

from ..model.queues import Pair
from .board import Board
from .entry import Entry
from .fit import FitRow


class Holder(NamedTuple):
    entry: Entry
    pair: Pair
    amount: int


def held_by(entry: Entry, pair: Pair) -> int:
    flavor, resource = pair
    pod_sets = entry.demand.pod_sets if entry.demand else ()
    held = (each for each in pod_sets if each.flavors.get(resource) == flavor)
    return sum(each.pods if resource == "pods" else each.amounts.get(resource, 0) for each in held)


def holders(board: Board, queue: str, fit: list[FitRow]) -> list[Holder]:
    """Each once, for the resource that is most needed among those it holds; the largest holdings first."""
    usable = [row for row in fit if row.shortfall and row.flavor and not row.rejection]
    too_small = {row.flavor for row in fit if row.exceeds}
    usable.sort(key=lambda row: (row.chosen, row.severity), reverse=True)
    found: dict[Entry, Holder] = {}
    for pair in dict.fromkeys((row.flavor or "", row.resource) for row in usable if row.flavor not in too_small):
        holding = (entry for name in _rivals(board, queue, pair) for entry in board.queues[name].holding)
        amounts = [Holder(entry, pair, amount) for entry in holding if (amount := held_by(entry, pair))]
        for holder in sorted(amounts, key=lambda each: -each.amount):
            found.setdefault(holder.entry, holder)
    return list(found.values())


def _rivals(board: Board, queue: str, pair: Pair) -> Iterator[str]:
    """The queue itself, and those of its cohort whose usage takes from what it could have."""
    yield queue
    if (state := board.tree_of.get(queue)) is None:
        return
    tree, own = state.tree, state.tree.nodes[queue]
    others = {name: (queue.reserved or {}).get(pair) or 0 for name, queue in tree.members.items()}
    del others[queue]
    # Start from a cohort in which only this queue holds anything, and see which others can make a difference.
    alone = tree.ledger.copy()
    for name, amount in others.items():
        alone.add(tree.nodes[name], pair, -amount)
    if alone.available(own, pair) > tree.ledger.available(own, pair):
        yield from (name for name, amount in others.items() if amount > tree.nodes[name].kept.get(pair, 0))


def may_preempt(board: Board, entry: Entry, short: FitRow) -> bool:
    """Whether the queue's policy lets it take quota from some Workload. Whether that would be enough is not known."""
    state = board.queues[entry.cluster_queue]
    queue, pair = state.queue, (short.flavor or "", short.resource)
    figures = state.inputs.figures.get(pair)
    if queue is None or figures is None or short.requested is None:
        return False
    priority = entry.workload.priority or 0
    lower = (each for each in state.holding if (each.workload.priority or 0) < priority)
    if queue.preempts_within != "Never" and any(held_by(each, pair) for each in lower):
        return True
    return queue.reclaims != "Never" and (figures.reserved or 0) + short.requested <= (figures.nominal or 0)
