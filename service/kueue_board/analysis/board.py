"""A view with its analysis, and the builder that carries unchanged analysis from one view to the next."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from ..model import kinds
from ..model.queues import Pair
from ..model.view import View
from .entry import Entry
from .namespace import NamespaceState, inputs_of
from .queue import QueueInputs, QueueState, awaited_pods
from .quota import Figures, QuotaTree, group_into_trees
from .reasons import Finding, Reason
from .setup import NodeCensus, Setup, count_nodes, setup_of
from .totals import DEFAULT_GPU_RESOURCES

_NAMESPACED: tuple[kinds.Kind[Any], ...] = (
    kinds.WORKLOADS,
    kinds.LOCAL_QUEUES,
    kinds.VISIBILITY,
    kinds.JOBS,
    kinds.HELD_PODS,
)


@dataclass(frozen=True, eq=False)
class TreeState:
    inputs: object
    tree: QuotaTree
    figures: Mapping[str, Mapping[Pair, Figures]]
    """By ClusterQueue."""


@dataclass(eq=False)
class Board:
    """Never changed once it is published."""

    view: View
    setup: Setup
    gpu_resources: tuple[str, ...]
    namespaces: dict[str, NamespaceState] = field(default_factory=dict)
    """In order of name, as are the queues."""
    queues: dict[str | None, QueueState] = field(default_factory=dict)
    trees: dict[tuple[str, str], TreeState] = field(default_factory=dict)
    tree_of: dict[str, TreeState] = field(default_factory=dict)
    """By ClusterQueue."""

    def namespace(self, name: str) -> NamespaceState:
        """An empty state for a namespace that has nothing of interest."""
        return self.namespaces.get(name) or NamespaceState(inputs_of(self.view, name, self.gpu_resources))

    def findings(self, entry: Entry) -> tuple[Finding, ...]:
        """Everything that stands in its way; the first is its reason."""
        return (entry.outcome,) if entry.outcome else self.queues[entry.cluster_queue].verdicts[entry]

    def reason(self, entry: Entry) -> Reason:
        return (entry.outcome or self.queues[entry.cluster_queue].verdicts[entry][0]).reason

    def entries(self) -> Iterator[Entry]:
        return chain.from_iterable(namespace.entries.values() for namespace in self.namespaces.values())

    @cached_property
    def preemptors(self) -> Mapping[str, Entry]:
        """By UID, the Workloads that an eviction names as its cause."""
        wanted = {uid for namespace in self.namespaces.values() for uid in namespace.preemptor_uids}
        return {entry.workload.uid: entry for entry in self.entries() if entry.workload.uid in wanted} if wanted else {}


class Analyst:
    """Builds a board for each view, in short slices. Namespaces, trees and queues that did not change are kept."""

    def __init__(self, gpu_resources: tuple[str, ...] = DEFAULT_GPU_RESOURCES) -> None:
        self._gpu_resources = gpu_resources
        self._last: Board | None = None
        self._census_inputs: object = None
        self._census: dict[str, NodeCensus] = {}

    def analyse(self, view: View) -> Board:
        """Build a board in one go."""
        for _ in self.steps(view):
            pass
        return self.board

    @property
    def board(self) -> Board:
        assert self._last is not None
        return self._last

    def steps(self, view: View) -> Iterator[None]:
        if self._last and view.holds_the_same_as(self._last.view):
            self._last = replace(self._last, view=view)
            return
        board = Board(view, setup_of(view, self._count_nodes(view)), self._gpu_resources)
        last = self._last or Board(view, board.setup, self._gpu_resources)
        yield from _fill_namespaces(board, last)
        yield from _fill_trees(board, last)
        yield from _fill_queues(board, last)
        self._last = board

    def _count_nodes(self, view: View) -> Mapping[str, NodeCensus]:
        inputs = view.of(kinds.FLAVORS), view.of(kinds.TOPOLOGIES), view.of(kinds.NODES), view.knows(kinds.NODES)
        if inputs != self._census_inputs:
            flavors, topologies, nodes, known = self._census_inputs = inputs
            self._census = {
                name: count_nodes(flavor, topologies.get(flavor.topology or ""), nodes.values())
                for name, flavor in flavors.items()
                if known
            }
        return self._census


def _fill_namespaces(board: Board, last: Board) -> Iterator[None]:
    for name in sorted({name for kind in _NAMESPACED for name in board.view.namespaces(kind)}):
        inputs, previous = inputs_of(board.view, name, board.gpu_resources), last.namespaces.get(name)
        if previous and previous.inputs == inputs:
            board.namespaces[name] = previous
        else:
            board.namespaces[name] = NamespaceState(inputs)
            yield from board.namespaces[name].fill(previous)
            yield


def _fill_trees(board: Board, last: Board) -> Iterator[None]:
    view = board.view
    queues = view.of(kinds.CLUSTER_QUEUES)
    cohorts_known = view.knows_optional(kinds.COHORTS) and not view.skipped_any(kinds.COHORTS)
    # A queue with no status yet holds nothing, unless a Workload shows otherwise.
    unreported = {name for name, queue in queues.items() if queue.reserved is None}
    if unreported and view.knows(kinds.WORKLOADS):
        holders = (entry for namespace in board.namespaces.values() for entry in namespace.notable if entry.outcome)
        unreported &= {entry.cluster_queue for entry in holders}
    for key, (members, cohorts) in group_into_trees(queues, view.of(kinds.COHORTS)).items():
        complete = not cohorts or (cohorts_known and board.setup.queues_known)
        inputs = members, cohorts, complete, [queue.name for queue in members if queue.name in unreported]
        state = last.trees.get(key)
        if state is None or state.inputs != inputs:
            tree = QuotaTree(*inputs)
            state = TreeState(inputs, tree, {name: tree.figures(name) for name in tree.members})
            yield
        board.trees[key] = state
        board.tree_of.update(dict.fromkeys(state.figures, state))


def _fill_queues(board: Board, last: Board) -> Iterator[None]:
    view = board.view
    queues = view.of(kinds.CLUSTER_QUEUES)
    members: dict[str | None, list[list[Entry]]] = {name: [] for name in queues}
    partly_seen: set[str | None] = set()
    for name, namespace in board.namespaces.items():
        for route in namespace.home.routes.values():
            members.setdefault(route.cluster_queue, [])
            if not view.knows(kinds.WORKLOADS, name):
                partly_seen.add(route.cluster_queue)
        for queue_name, entries in namespace.by_queue.items():
            members.setdefault(queue_name, []).append(entries)
    members.setdefault(None, [])
    all_seen, routes_seen = view.knows(kinds.WORKLOADS), view.knows(kinds.LOCAL_QUEUES)
    notable = [entry for namespace in board.namespaces.values() for entry in namespace.notable]
    awaited = awaited_pods(notable, all_seen) if any(entry.word for entry in notable) else None
    evicting = (entry.workload for entry in notable if entry.outcome and entry.outcome.reason is Reason.EVICTING)
    preemptors = frozenset(uid for workload in evicting if (uid := workload.preemptor_uid))
    for queue_name in sorted(members, key=lambda name: (name is None, name)):
        tree = board.tree_of.get(queue_name or "")
        previous = last.queues.get(queue_name)
        inputs = QueueInputs(
            queue_name,
            queues.get(queue_name or ""),
            tree.figures[queue_name or ""] if tree else {},
            bool(tree and tree.tree.cyclic),
            board.setup,
            tuple(members[queue_name]),
            (all_seen or routes_seen) and queue_name not in partly_seen,
            awaited,
            _own_preemptors(preemptors, members[queue_name]) if all_seen else None,
        )
        if previous and previous.inputs == inputs:
            board.queues[queue_name] = previous
        else:
            state = board.queues[queue_name] = QueueState(inputs)
            yield from state.fill(previous)
            if previous is None:
                # Else the first summary would count the whole cluster in one go.
                _ = state.tallies
            yield


def _own_preemptors(uids: frozenset[str], members: list[list[Entry]]) -> frozenset[str]:
    """Only a queue's own, so that a preemption elsewhere does not make it look changed."""
    return uids.intersection(entry.workload.uid for entries in members for entry in entries) if uids else uids
