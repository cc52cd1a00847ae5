"""Single changes that would start a waiting Workload now. Each is tried through the scheduler."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from ...model import kinds
from ...model.pod_set import PodSet, TopologyRequest, shape_of
from ...model.quantity import quantity_text
from ...model.queues import ClusterQueue, FlavorResource, PriorityClass
from ...model.selectors import Taint, Toleration, untolerated
from ...model.workload import Workload
from ...scheduler.evaluate import Mode, evaluate
from ...scheduler.flavors import UndecidedError
from ...scheduler.snapshot import Budget
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo, workload_info
from ..reasons.codes import Cause
from ..reasons.fit import FitRow
from .placement import exceeds_nodes, without_a_node
from .prediction import Prediction, predict, predict_after_edit
from .requeue import is_up_to_the_queue, is_up_to_the_scheduler

Change = Literal["pods", "local_queue", "priority_class", "toleration", "node_selector", "topology", "quota", "policy"]
_WAITS = Prediction("waits")
_WORK_TO_DIAGNOSE = 120
_MOST_RAISES = 12
_MOST_WORK_ON_QUOTA = 6_000


class Option(NamedTuple):
    change: Change
    value: str | None
    """None where the work budget ended before this kind of change had been tried."""
    prediction: Prediction
    pod_set: str | None = None
    """The one to change, where there are several."""
    nominal: Mapping[FlavorResource, int] = {}
    """The quotas to raise, with their new amounts."""
    has_nodes: bool = True
    annotated: tuple[PodSet, ...] = ()
    """The pod sets whose topology annotation changes, as they are now."""
    administrators_only: bool = False
    """It is about a priority class that the namespace does not use, which is for an administrator to grant."""

    @property
    def who(self) -> str:
        return "administrator" if self.change in ("quota", "policy") else "user"


class OptionSearch:
    """A user's change is tried as a new submission that takes the place of the present one."""

    def __init__(self, cluster: ClusterState, info: WorkloadInfo, fit: list[FitRow], budget: Budget) -> None:
        self._cluster, self._info, self._fit, self._budget = cluster, info, fit, budget
        self._pod_sets = info.workload.shape.pod_sets if info.workload.shape else ()
        self._state = cluster.queues[info.cluster_queue]
        self._flavors = list(self._state.members.layout.flavors.values()) if self._state.members.layout else []

    def options(self) -> list[Option]:
        searches: dict[Change, Iterator[Option]] = {
            "pods": self._fewer_pods(),
            "toleration": self._tolerations(),
            "node_selector": self._selectors(),
            "topology": self._topologies(),
            "local_queue": self._local_queues(),
            "priority_class": self._priority_classes(),
            "policy": self._policies(),
            "quota": self._quota(),
        }
        found: list[Option] = []
        # If it would start as it is, then what holds it back is nothing that these changes end.
        if not self._pod_sets or self._info.workload.replaces or self._starts_unchanged():
            return found
        for change, search in searches.items():
            try:
                for option in search:
                    if option.prediction.admitted:
                        found.append(self._with_nodes(option))
                    elif option.value is None:
                        found.append(option)
            except UndecidedError:
                found.append(_undecided(change))
        return sorted(found, key=lambda each: (each.value is None, each.who != "user", len(each.prediction.victims)))

    def _starts_unchanged(self) -> bool:
        try:
            return self._info.submitted and self._submit().admitted
        except UndecidedError:
            return False

    def _with_nodes(self, option: Option) -> Option:
        decision = option.prediction.decision
        assert decision and decision.options
        lacking = without_a_node(self._cluster.nodes, decision.options, decision.flavors) or any(
            exceeds_nodes(self._cluster, pair, decision.usage.get(pair, 0)) for pair in option.nominal
        )
        return option._replace(has_nodes=not lacking)

    def _submit(self, pod_sets: Iterable[PodSet] | None = None, **changes: Any) -> Prediction:
        cluster, old = self._cluster, self._info.workload
        self._budget.spend(_WORK_TO_DIAGNOSE * len(self._pod_sets))
        new = Workload(old.namespace, "", cluster.view.now, old.local_queue, old.priority, None, None)._replace(
            shape=old.shape if pod_sets is None else shape_of(tuple(pod_sets)),
            uid=old.uid or old.name or None,
            priority_boost=old.priority_boost,
        )
        info = workload_info(new._replace(**changes), self._info.context)
        findings, snapshot = cluster.findings(info), cluster.snapshot(info.cluster_queue)
        request = cluster.queues[info.cluster_queue].members.request(info)
        if any(each.cause is Cause.TOO_MANY_FLAVOR_CHOICES for each in findings):
            raise UndecidedError
        if not (snapshot and request and all(map(is_up_to_the_scheduler, findings))):
            return _WAITS
        if evaluate(snapshot.copy(self._budget), request).mode < Mode.PREEMPT:  # It spares the cycles.
            return _WAITS
        prediction = predict(cluster, info, findings, self._budget, all_evictions=True)
        if prediction.cause == "budget":
            raise UndecidedError
        return prediction

    def _fewer_pods(self) -> Iterator[Option]:
        """The most of its largest pod set that start, and the most that start without preempting.

        Below half of its Pods it would be another Job, unless its own minCount allows that.
        """
        largest = max(self._pod_sets, key=lambda each: each.pods)
        step = max(1, largest.topology.slices[0].size) if largest.topology and largest.topology.slices else 1
        fewest = min(math.ceil(largest.pods / 2), largest.min_pods or largest.pods)
        counts = range((largest.pods - 1) // step * step, max(fewest, 1) - 1, -step)

        @cache
        def with_pods(pods: int) -> Prediction:
            return self._submit(
                each._replace(pods=pods, min_pods=None) if each is largest else each for each in self._pod_sets
            )

        at = 0
        for outcomes in (("starts", "preempts"), ("starts",)):
            if not counts or with_pods(counts[-1]).outcome not in outcomes:
                return
            at = bisect_left(counts, True, at, len(counts) - 1, key=lambda pods: with_pods(pods).outcome in outcomes)
            prediction = with_pods(counts[at])
            yield Option("pods", str(counts[at]), prediction, largest.name if len(self._pod_sets) > 1 else None)
            if not prediction.victims:
                return

    def _tolerations(self) -> Iterator[Option]:
        """Try the taints that each flavor declares. Any other taint of a Node is there to keep Pods off it."""
        sets: dict[tuple[Taint, ...], None] = {}
        for flavor in self._flavors:
            barring = (
                taint
                for taint in flavor.taints
                for pod_set in self._pod_sets
                if untolerated([taint], pod_set.tolerations + flavor.tolerations)
            )
            sets[tuple(dict.fromkeys(barring))] = None
        for barred in sorted(filter(None, sets), key=len):
            added = tuple(Toleration(each.key, "Equal", each.value, each.effect) for each in barred)
            changed = (each._replace(tolerations=each.tolerations + added) for each in self._pod_sets)
            yield Option("toleration", ",".join(map(str, barred)), self._submit(changed))

    def _selectors(self) -> Iterator[Option]:
        for dropped in dict.fromkeys(requirement for each in self._pod_sets for requirement in each.node_selector):
            changed = (
                each._replace(node_selector=tuple(kept for kept in each.node_selector if kept != dropped))
                for each in self._pod_sets
            )
            yield Option("node_selector", str(dropped), self._submit(changed))
        if any(each.affinity for each in self._pod_sets):
            yield Option(
                "node_selector", "affinity", self._submit(each._replace(affinity=()) for each in self._pod_sets)
            )

    def _topologies(self) -> Iterator[Option]:
        """The nearest wider level that holds it, else its level as a preference; or the annotation added or dropped."""
        requests = [each.topology for each in self._pod_sets if each.topology]
        placing = [bool(flavor.topology) for flavor in self._flavors]
        changes: dict[str, Mapping[TopologyRequest | None, TopologyRequest | None]] = {}
        if required := [each for each in requests if each.mode == "required"]:
            for levels in self._state.members.layout.levels.values() if self._state.members.layout else ():
                for at in reversed(range(len(levels))):
                    if narrower := [each for each in required if each.level in levels[at + 1 :]]:
                        changes[levels[at]] = {each: each._replace(level=levels[at]) for each in narrower}
            changes["preferred"] = {each: each._replace(mode="preferred") for each in required}
        if requests and not all(placing):
            changes["none"] = dict.fromkeys(requests)
        if not requests and any(placing) and not all(placing):
            changes["unconstrained"] = {None: TopologyRequest("unconstrained", None, (), None)}
        for value, new in changes.items():
            prediction = self._submit(
                each._replace(topology=new.get(each.topology, each.topology)) for each in self._pod_sets
            )
            if prediction.admitted:
                annotated = tuple(pod_set for pod_set in self._pod_sets if pod_set.topology in new)
                yield Option("topology", value, prediction, annotated=annotated)
                return

    def _local_queues(self) -> Iterator[Option]:
        for name in sorted(self._info.context.local_queues.keys() - {self._info.workload.local_queue}):
            yield Option("local_queue", name, self._submit(local_queue=name))

    def _priority_classes(self) -> Iterator[Option]:
        """Find the lowest class that does it among those that the namespace uses, and any lower one among the rest."""
        workload = self._info.workload
        higher = [
            priority_class
            for priority_class in self._cluster.view.all(kinds.PRIORITY_CLASSES)
            if (priority_class.value or 0) > (workload.priority or 0)
        ]
        higher.sort(key=lambda priority_class: (priority_class.value or 0, priority_class.name))
        in_use = self._cluster.namespace(workload.namespace).priority_classes if higher else set()
        used = self._first_class_that_starts([candidate for candidate in higher if candidate.name in in_use])
        if used:
            yield used
            higher = list(takewhile(lambda candidate: candidate.name != used.value, higher))
        try:
            unused = self._first_class_that_starts([candidate for candidate in higher if candidate.name not in in_use])
        except UndecidedError:
            unused = _undecided("priority_class")
        if unused:
            yield unused._replace(administrators_only=True)

    def _first_class_that_starts(self, classes: Sequence[PriorityClass]) -> Option | None:
        for priority_class in classes:
            prediction = self._submit(priority=priority_class.value)
            if prediction.admitted:
                return Option("priority_class", priority_class.name, prediction)
        return None

    def _editable(self) -> ClusterQueue | None:
        return self._state.queue if all(map(is_up_to_the_queue, self._cluster.findings(self._info))) else None

    def _policies(self) -> Iterator[Option]:
        queue, snapshot = self._editable(), self._cluster.snapshot(self._info.cluster_queue)
        request = self._state.members.request(self._info)
        if not (queue and snapshot and request):
            return
        edits: list[dict[str, ClusterQueue]] = []  # For each policy, the mildest value first.
        if self._state.strict:
            edits.append({"queueingStrategy=BestEffortFIFO": queue._replace(strategy="BestEffortFIFO")})
        if queue.preempts_within == "Never":
            edits.append({"withinClusterQueue=LowerPriority": queue._replace(preempts_within="LowerPriority")})
        if queue.cohort:
            wider = {"Never": ("LowerPriority", "Any"), "LowerPriority": ("Any",)}.get(queue.reclaims, ())
            edits.append({f"reclaimWithinCohort={each}": queue._replace(reclaims=each) for each in wider})
        for policy in edits:
            for value, spec in policy.items():
                edited = snapshot.with_queue(spec, self._budget)
                hopeful = evaluate(edited, request).mode >= Mode.PREEMPT
                if hopeful and (prediction := predict_after_edit(self._cluster, edited, self._info)).admitted:
                    yield Option("policy", value, prediction)
                    break

    def _quota(self) -> Iterator[Option]:
        """Raised by what it lacks, and again for as long as those that Kueue tries before it take the new quota."""
        queue, snapshot = self._editable(), self._cluster.snapshot(self._info.cluster_queue)
        needs = {row.pair: row.requested or 0 for row in self._fit if row.chosen}
        if not (queue and snapshot and needs.keys() <= queue.quotas.keys()):
            return
        nominal: dict[FlavorResource, int] = {}
        edited = snapshot
        # In a large cohort the backlog borrows whatever is added, and the search would use up any budget.
        budget = Budget(min(self._budget.most - self._budget.spent, _MOST_WORK_ON_QUOTA))
        try:
            for _ in range(_MOST_RAISES):
                available = edited.available(queue.name)
                if not (lacking := {pair: n - available(pair) for pair, n in needs.items() if n > available(pair)}):
                    return
                quotas = edited.tree.members[queue.name].quotas
                nominal |= {pair: (quotas[pair].nominal or 0) + n for pair, n in lacking.items()}
                quotas = {**quotas, **{pair: quotas[pair]._replace(nominal=n) for pair, n in nominal.items()}}
                edited = snapshot.with_queue(queue._replace(quotas=quotas), budget)
                if (prediction := predict_after_edit(self._cluster, edited, self._info)).admitted:
                    yield Option("quota", _quota_text(nominal), prediction, nominal=nominal)
                    return
        finally:
            self._budget.spent += budget.spent
        raise UndecidedError


def _undecided(change: Change) -> Option:
    return Option(change, None, Prediction("unknown", "budget"))


def _quota_text(nominal: Mapping[FlavorResource, int]) -> str:
    """Return the one amount, or `resource=amount` pairs; with `flavor:` before each if a resource is in several."""
    amounts = {pair: quantity_text(pair.resource, amount) for pair, amount in nominal.items()}
    if len(amounts) == 1:
        return next(iter(amounts.values()))
    if len({pair.resource for pair in amounts}) == len(amounts):
        return ",".join(f"{pair.resource}={amount}" for pair, amount in amounts.items())
    return ",".join(f"{pair.flavor}:{pair.resource}={amount}" for pair, amount in amounts.items())
