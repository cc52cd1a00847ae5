"""One ClusterQueue's Workloads: their order, and everything that stands in the way of each."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from heapq import merge
from itertools import chain
from typing import NamedTuple

from ..model.fields import share
from ..model.queues import ClusterQueue, Pair
from ..model.requests import Demand
from ..model.workload import Workload
from .entry import Entry
from .fit import FitRow, rows_from_claims
from .judge import Judge, hearsay
from .lessons import Lessons, growth_of, least_of
from .messages import Word
from .namespace import SLICE
from .plan import Plan
from .quota import Figures
from .reasons import FROM_MESSAGE, RANK, Finding, Reason
from .setup import Setup
from .tally import Tally, tally_alike

_LAST = 2**62
_NOTHING_IN_THE_WAY = Finding(Reason.PENDING_EVALUATION)


class QueueInputs(NamedTuple):
    """All that a queue's state is made from. While these are equal, the state is kept."""

    name: str | None
    """None gathers the Workloads whose ClusterQueue is not known."""
    queue: ClusterQueue | None
    figures: Mapping[Pair, Figures]
    cyclic: bool
    setup: Setup
    members: tuple[list[Entry], ...]
    """By namespace."""
    whole: bool
    """All of its Workloads can be seen."""
    awaited: Finding | None
    """Set while Kueue admits nothing anywhere until some Pods are ready."""
    preemptors: frozenset[str] | None
    """The UIDs of the Workloads whose victims have not stopped yet, where every victim can be seen."""


def table_order(entry: Entry) -> tuple[int, int, int]:
    position = entry.item.position if entry.item else None
    return _LAST if position is None else position, -(entry.workload.priority or 0), entry.workload.created or 0


def _own_order(entry: Entry) -> tuple[int, int]:
    return -(entry.workload.priority or 0), entry.workload.queued_at


def _rules(inputs: QueueInputs) -> object:
    """Everything that a diagnosis depends on but the amounts that are free."""
    spec = inputs.queue and inputs.queue._replace(reserved=None, used=None, kueue_admitted=None, weighted_share=None)
    bounds = [(pair, each.ceiling, each.available is None) for pair, each in inputs.figures.items()]
    return inputs._replace(queue=spec, figures={}), bounds


class _Alike(NamedTuple):
    """Entries that share a diagnosis. While the rules stay, it turns only on whether their plan fits."""

    entries: list[Entry]
    in_front: Finding | None
    plan: Plan | None
    verdicts: dict[bool, tuple[Finding, ...]]


class QueueState:
    def __init__(self, inputs: QueueInputs) -> None:
        self.inputs = inputs
        self.name, self.queue = inputs.name, inputs.queue
        self.judge = Judge(inputs.queue, inputs.figures, inputs.setup, inputs.cyclic) if inputs.queue else None
        self.strict = inputs.queue is not None and inputs.queue.strategy == "StrictFIFO"
        self.entries: list[Entry] = []
        """By namespace and name."""
        self.pending: list[Entry] = []
        """Neither admitted nor finished, in the order of the `pending-workloads` table."""
        self.holding: list[Entry] = []
        self.verdicts: dict[Entry, tuple[Finding, ...]] = {}
        self._lessons = Lessons((), None)
        self._alike: list[_Alike] | None = None
        self._tallies: list[Tally] | None = None

    @cached_property
    def line(self) -> list[Entry]:
        """Those that Kueue may try, in its order: by position, and by priority and age where there is none."""
        in_line = [entry for entry in self.pending if self._in_line(entry)]
        placed = [entry for entry in in_line if entry.position is not None]
        return list(merge(placed, sorted(in_line[len(placed) :], key=_own_order), key=_own_order))

    def _in_line(self, entry: Entry) -> bool:
        if entry.outcome or entry.holds:
            return False
        return self.judge is None or self.judge.admits(entry.home, entry.word) is not False

    def fill(self, previous: "QueueState | None") -> Iterator[None]:
        """Diagnose every Workload that waits for quota."""
        if previous and previous._alike is not None and _rules(previous.inputs) == _rules(self.inputs):
            self._take_over(previous)
            return
        self.entries = list(chain.from_iterable(self.inputs.members))
        self.pending = sorted((entry for entry in self.entries if entry.workload.waiting), key=table_order)
        yield
        self.holding = [entry for entry in self.entries if entry.outcome and entry.workload.holds_quota]
        self._lessons = Lessons(self.entries, self.judge.layout if self.judge else None)
        groups: dict[object, tuple[_Alike, tuple[Finding, ...]]] = {}
        for index, entry in enumerate(self.pending):
            if index % SLICE == 0:
                yield
            if entry.outcome is None:
                workload = entry.workload
                demand, word = self.request(entry)
                in_front = self._in_front(entry) if self.strict else None
                preempting = workload.uid if word and word.obstacle is Reason.WAITING_FOR_PREEMPTED_WORKLOADS else None
                key = (workload.namespace, workload.local_queue, demand, word, entry.holds, id(in_front), preempting)
                if key not in groups:
                    plan = self.judge.plan(demand, word) if self.judge and demand else None
                    group = _Alike([entry], in_front, plan, {})
                    groups[key] = group, self._verdict(group)
                else:
                    groups[key][0].entries.append(entry)
                self.verdicts[entry] = groups[key][1]
        # Only in a cohort does free quota change while the queue's own Workloads do not.
        if self.queue and self.queue.cohort:
            self._alike = [group for group, _ in groups.values()]

    def _take_over(self, previous: "QueueState") -> None:
        self.entries, self.pending, self.holding = previous.entries, previous.pending, previous.holding
        self._lessons, self._alike = previous._lessons, previous._alike
        self.verdicts, self._tallies = previous.verdicts, previous._tallies
        for group in self._alike or ():
            if (verdict := self._verdict(group)) is not self.verdicts[group.entries[0]]:
                if self.verdicts is previous.verdicts:
                    self.verdicts, self._tallies = dict(previous.verdicts), None
                self.verdicts.update(dict.fromkeys(group.entries, verdict))

    def _verdict(self, group: _Alike) -> tuple[Finding, ...]:
        fits = self.judge is not None and group.plan is not None and self.judge.fits(group.plan)
        if fits not in group.verdicts:
            entry = group.entries[0]
            group.verdicts[fits] = self._findings(entry, *self.request(entry), group.in_front)
        return group.verdicts[fits]

    @property
    def tallies(self) -> list[Tally]:
        """Its entries, added up by the traits that they are commonly grouped by."""
        if self._tallies is None:
            self._tallies = tally_alike(zip(self.entries, map(self.reason, self.entries), strict=True))
        return self._tallies

    def reason(self, entry: Entry) -> Reason:
        return (entry.outcome or self.verdicts[entry][0]).reason

    def request(self, entry: Entry) -> tuple[Demand | None, Word | None]:
        """The least that an entry needs in order to start, and the word of Kueue's that holds for it."""
        demand, word = self._lessons.apply(entry)
        if demand is None:
            return None, word
        if entry.workload.replaces:
            running = self._running_slices.get((entry.home.name, entry.workload.replaces))
            demand = growth_of(demand, running) if running else demand
        return least_of(demand), word

    @cached_property
    def _running_slices(self) -> Mapping[tuple[str, str], Demand | None]:
        return {(entry.home.name, entry.workload.name): entry.demand for entry in self.holding}

    def fit(self, entry: Entry) -> list[FitRow]:
        demand, word = self.request(entry)
        if demand is None or entry.outcome:
            return []
        if self.judge:
            return self.judge.fit(demand, word)
        return rows_from_claims(word.claims, demand.totals) if word else []

    def ahead_of(self, entry: Entry) -> list[Entry]:
        """Those that can be seen in front of an entry, or of a newcomer that is not in the queue."""
        if entry in self.verdicts:
            return self.line[: self.line.index(entry)] if self._in_line(entry) else []
        if entry.outcome or not self._in_line(entry):
            return []
        return [other for other in self.line if (other.workload.priority or 0) >= (entry.workload.priority or 0)]

    def newcomer_findings(self, entry: Entry) -> tuple[Finding, ...]:
        in_front = None
        if self.strict and self._in_line(entry):
            ahead = self.ahead_of(entry)
            in_front = Finding(Reason.BLOCKED_BY_HEAD, other=ahead[0].workload) if ahead else self._unseen_in_front
        return self._findings(entry, *self.request(entry), in_front)

    def _in_front(self, entry: Entry) -> Finding | None:
        if not self._in_line(entry):
            return None
        if entry is not self.line[0] or self._head_is_unseen:
            return self._behind_head
        tried = entry.word is not None and entry.word.about_shape
        return None if tried or entry.position is not None else self._unseen_in_front

    @cached_property
    def _head_is_unseen(self) -> bool:
        position = self.line[0].position
        if self.inputs.whole or position is None:
            return False
        return position > sum(each.position is not None and each.position < position for each in self.pending)

    @cached_property
    def _behind_head(self) -> Finding:
        return Finding(Reason.BLOCKED_BY_HEAD, other=None if self._head_is_unseen else self.line[0].workload)

    @cached_property
    def _unseen_in_front(self) -> Finding | None:
        counted = (self.queue.kueue_pending or 0) if self.queue else 0
        return Finding(Reason.UNKNOWN, "order") if not self.inputs.whole and counted > len(self.line) else None

    def _findings(
        self, entry: Entry, demand: Demand | None, word: Word | None, in_front: Finding | None
    ) -> tuple[Finding, ...]:
        found = list(entry.holds)
        if demand is None:
            found.append(Finding(Reason.UNKNOWN, "workloads"))
        if self.judge:
            found += self.judge.findings(entry.home, demand, word)
        elif self.name and self.inputs.setup.queues_known:
            found.append(Finding(Reason.CLUSTER_QUEUE_MISSING))
        elif not any(each.reason is Reason.LOCAL_QUEUE_MISSING for each in found):
            found += hearsay(entry.home, entry.workload.local_queue, word)
        if demand and demand.violation:
            found.append(Finding(Reason.INVALID_REQUEST, demand.violation.rule))
        if word:
            found += self._from_scheduler(entry, word, found, behind=in_front is not None)
        if in_front:
            found.append(in_front)
        if not found:
            return (self.inputs.awaited or _NOTHING_IN_THE_WAY,)
        if len(found) == 1 and found[0].other is None:
            return share((found[0],))
        return tuple(sorted(found, key=lambda finding: RANK[finding.reason]))

    def _from_scheduler(self, entry: Entry, word: Word, found: list[Finding], behind: bool) -> Iterable[Finding]:
        """What only Kueue's message can tell, as far as the live objects do not contradict it."""
        match word.obstacle:
            case Reason.INVALID_REQUEST if not word.outdated and not any(f.reason is word.obstacle for f in found):
                # With the LimitRanges in sight and none of them broken, the one that it broke has changed.
                if entry.home.limits is None:
                    return [Finding(Reason.INVALID_REQUEST, FROM_MESSAGE, quote=word.message)]
            case Reason.WAITING_FOR_PREEMPTED_WORKLOADS:
                preemptors = self.inputs.preemptors
                if (bool(found) and not behind) if preemptors is None else entry.workload.uid in preemptors:
                    return [Finding(Reason.WAITING_FOR_PREEMPTED_WORKLOADS, quote=word.message)]
            case Reason.WAITING_FOR_PODS_READY if self.inputs.awaited:
                return [self.inputs.awaited]
        return [] if word.understood else [Finding(Reason.UNKNOWN, FROM_MESSAGE, quote=word.message)]


def awaited_pods(notable: Iterable[Entry], all_seen: bool) -> Finding | None:
    """With `blockAdmission` the whole scheduler waits for starting Pods, though only one Workload says so."""
    said = None
    starting: list[Workload] = []
    for entry in notable:
        if entry.word and not entry.holds:
            said = entry.word.message
        elif entry.workload.status == "admitted" and not entry.workload.holding("PodsReady"):
            starting.append(entry.workload)
    if said is None or (all_seen and not starting):
        return None
    first = min(starting, key=lambda each: (each.since("Admitted") or 0, each.namespace, each.name), default=None)
    return Finding(Reason.WAITING_FOR_PODS_READY, quote=said, other=first)
