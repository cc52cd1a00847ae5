"""A Workload that has not been submitted, judged as if it joined the queue now."""

from ..model.pod_set import Shape
from ..model.workload import Workload
from .board import Board
from .entry import Entry, make_entry
from .namespace import NamespaceState
from .reasons import Finding


def newcomer(
    board: Board, namespace: NamespaceState, local_queue: str, shape: Shape, priority: int, name: str | None = None
) -> tuple[Entry, tuple[Finding, ...]]:
    workload = Workload(namespace.home.name, "", board.view.now, local_queue, priority, name, None, shape=shape)
    entry = make_entry(workload, namespace.home)
    return entry, board.queues[entry.cluster_queue].newcomer_findings(entry)
