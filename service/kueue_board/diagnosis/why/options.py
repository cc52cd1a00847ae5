"""Single changes that would start a waiting Workload now. Each is tried through the scheduler.

A user's change is tried as a new submission that takes the place of the present one. An administrator's is tried as an
edit of the ClusterQueue, after which Kueue tries every waiting Workload of the cohort tree again.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from ...model import kinds
from ...model.pod_set import PodSet, TopologyRequest, shape_of
from ...model.quantity import quantity_text
from ...model.queues import ClusterQueue, Flavor, FlavorResource, PriorityClass
from ...model.selectors import Taint, Toleration, untolerated
from ...model.steps import Steps
from ...model.workload import Workload
from ...scheduler.evaluate import Mode, evaluate
from ...scheduler.flavors import UndecidedError
from ...scheduler.snapshot import Budget, CohortSnapshot
from ..cache.cluster import ClusterState
from ..cache.workload import WorkloadInfo, workload_info
from ..reasons.codes import Cause
from ..reasons.fit import FitRow
from ..reasons.resource_quota import QuotaRefusal
from .own_jobs import predict_after_stopping, predict_after_stopping_stuck
from .placement import TopologyFit, exceeds_nodes
from .pod_size import largest_size, resized
from .prediction import Prediction, predict, predict_after_edit
from .requeue import is_up_to_the_queue, is_up_to_the_scheduler
from .room import UNKNOWN_FIT, NodeFit, fit_of_prediction

Change = Literal[
    "pods", "requests", "stop", "local_queue", "priority_class", "toleration", "node_selector", "topology", "quota",
    "policy",
]  # fmt: skip
_NewTopology = Mapping[TopologyRequest | None, TopologyRequest | None]
"""What each topology request of the pod sets becomes. None is no annotation."""
_WAITS = Prediction("waits")
_WORK_TO_DIAGNOSE = 120
_MOST_RAISES = 12
_MOST_WORK_ON_QUOTA = 6_000
_WIDER_RECLAIM_POLICIES = {"Never": ("LowerPriority", "Any"), "LowerPriority": ("Any",)}


class Option(NamedTuple):
    """One change, and what Kueue would do after it."""

    change: Change
    value: str | None
    """None where the work budget ended before this kind of change had been tried."""
    prediction: Prediction
    pod_set: str | None = None
    """The one to change, where there are several."""
    nominal: Mapping[FlavorResource, int] = {}
    """The quotas to raise, with their new amounts."""
    pod_size: Mapping[str, int] = {}
    """The requests to lower, with their new amounts for one Pod."""
    node_fit: NodeFit = UNKNOWN_FIT
    exceeds_nodes: bool = False
    """The Nodes' room is not known, but the queues would then hold more quota than the Nodes have."""
    annotated: tuple[PodSet, ...] = ()
    """The pod sets whose topology annotation changes, as they are now."""
    administrators_only: bool = False
    """It is about a priority class that the namespace does not use, which is for an administrator to grant."""
    quota_refusal: QuotaRefusal | None = None

    @property
    def would_not_run(self) -> bool:
        """Whether the Nodes lack room, or a ResourceQuota that surely applies refuses the Pods."""
        return self.lacks_room or (self.quota_refusal is not None and not self.quota_refusal.quota.scopes)

    @property
    def lacks_room(self) -> bool:
        return self.node_fit.fits is False or self.exceeds_nodes

    @property
    def who(self) -> str:
        return "administrator" if self.change in ("quota", "policy") else "user"


class OptionSearch:
    """Tries each kind of change for one Workload, within a budget of work."""

    def __init__(
        self,
        cluster: ClusterState,
        info: WorkloadInfo,
        fit: list[FitRow],
        unplaced: TopologyFit | None,
        in_the_way: Sequence[WorkloadInfo],
        budget: Budget,
    ) -> None:
        self._cluster = cluster
        self._info = info
        self._fit = fit
        self._unplaced = unplaced
        self._in_the_way = in_the_way
        self._budget = budget
        self._pod_sets = info.workload.shape.pod_sets if info.workload.shape else ()
        self._queue_state = cluster.queues[info.cluster_queue]
        self._layout = self._queue_state.members.layout
        self._flavors = list(self._layout.flavors.values()) if self._layout else []

    def options(self) -> Steps[list[Option]]:
        """Return the changes that get it admitted, and one unknown option for each kind that the budget cut short."""
        # If it would start as it is, then what holds it back is nothing that these changes end.
        if not self._pod_sets or self._info.workload.replaces or self._starts_unchanged():
            return []
        searches: dict[Change, Iterator[Option]] = {
            "pods": self._fewer_pods(),
            "toleration": self._tolerations(),
            "node_selector": self._selectors(),
            "topology": self._topologies(),
            "local_queue": self._local_queues(),
            "priority_class": self._priority_classes(),
            "policy": self._policies(),
            "quota": self._quota(),
            "requests": self._smaller_pods(),
            "stop": self._own_jobs(),
        }
        options: list[Option] = []
        for change, search in searches.items():
            yield
            try:
                for option in search:
                    if option.prediction.admitted:
                        options.append(self._with_node_fit(option))
                    elif option.value is None:
                        options.append(option)
                    yield
            except UndecidedError:
                options.append(_undecided(change))
        return options

    def _starts_unchanged(self) -> bool:
        try:
            return self._info.submitted and self._submit().admitted
        except UndecidedError:
            return False

    def _with_node_fit(self, option: Option) -> Option:
        decision = option.prediction.decision
        assert decision
        node_fit = fit_of_prediction(self._cluster, option.prediction)
        exceeds = (exceeds_nodes(self._cluster, pair, decision.usage.get(pair, 0)) for pair in option.nominal)
        return option._replace(node_fit=node_fit, exceeds_nodes=node_fit.fits is None and any(exceeds))

    # A user's changes

    def _submit(self, pod_sets: Iterable[PodSet] | None = None, **changes: Any) -> Prediction:
        """Return what Kueue would do if the Job were submitted again, with these pod sets or fields of its Workload.

        Raise UndecidedError when the budget ends.
        """
        cluster = self._cluster
        self._budget.spend(_WORK_TO_DIAGNOSE * len(self._pod_sets))
        workload = resubmitted(self._info.workload, cluster.view.now, pod_sets)._replace(**changes)
        info = workload_info(workload, self._info.context)
        findings = cluster.findings(info)
        if any(finding.cause is Cause.TOO_MANY_FLAVOR_CHOICES for finding in findings):
            raise UndecidedError

        snapshot = cluster.snapshot(info.cluster_queue)
        request = cluster.queues[info.cluster_queue].members.request(info)
        if not (snapshot and request and all(is_up_to_the_scheduler(finding) for finding in findings)):
            return _WAITS
        # One evaluation rules out most changes, and costs far less than the cycles.
        if evaluate(snapshot.copy(self._budget), request).mode < Mode.PREEMPT:
            return _WAITS
        prediction = predict(cluster, info, findings, self._budget, all_evictions=True)
        if prediction.cause == "budget":
            raise UndecidedError
        return prediction

    def _fewer_pods(self) -> Iterator[Option]:
        """Yield the most Pods of its largest pod set that start, and the most that start without preempting."""
        largest = max(self._pod_sets, key=lambda pod_set: pod_set.pods)
        pod_set_name = largest.name if len(self._pod_sets) > 1 else None
        counts = smaller_counts(largest)
        if not counts:
            return

        @cache
        def with_pods(pods: int) -> Prediction:
            smaller = largest._replace(pods=pods, min_pods=None)
            return self._submit(smaller if pod_set is largest else pod_set for pod_set in self._pod_sets)

        index = 0
        last = len(counts) - 1
        for outcomes in (("starts", "preempts"), ("starts",)):
            if with_pods(counts[last]).outcome not in outcomes:
                return
            index = bisect_left(counts, True, lo=index, hi=last, key=lambda pods: with_pods(pods).outcome in outcomes)
            prediction = with_pods(counts[index])
            yield Option("pods", str(counts[index]), prediction, pod_set=pod_set_name)
            if not prediction.victims:
                return

    def _smaller_pods(self) -> Iterator[Option]:
        """Yield the largest Pods that start without preempting, for a pod set that its topology has no room for.

        Below half of a request it would be another Job, which is worth suggesting only if this one never starts.
        """
        if not self._unplaced:
            return
        name = self._unplaced.pod_set.spec.name
        present = next(pod_set for pod_set in self._pod_sets if pod_set.name == name)

        @cache
        def submit(changed: PodSet) -> Prediction:
            return self._submit(changed if pod_set is present else pod_set for pod_set in self._pod_sets)

        never = any(finding.never_starts for finding in self._cluster.findings(self._info))
        size = largest_size(present, lambda changed: submit(changed).outcome == "starts", below_half=never)
        if size:
            value = ",".join(f"{resource}={quantity_text(resource, amount)}" for resource, amount in size.items())
            pod_set_name = name if len(self._pod_sets) > 1 else None
            yield Option("requests", value, submit(resized(present, size)), pod_set=pod_set_name, pod_size=size)

    def _own_jobs(self) -> Iterator[Option]:
        """Yield the Jobs of its own namespace to stop: stuck ones, or else those that take its room in a topology."""
        if not self._queue_to_edit():
            return
        namespace = self._info.workload.namespace
        prediction = predict_after_stopping_stuck(self._cluster, self._info, self._in_the_way, self._budget)
        stuck_ones_do = prediction is not None and prediction.admitted
        if not stuck_ones_do and any(other.workload.namespace == namespace for other in self._in_the_way):
            prediction = predict_after_stopping(self._cluster, self._info, self._in_the_way, self._budget)
        if prediction:
            yield Option("stop", ",".join(stopped_jobs(prediction)), prediction)

    def _tolerations(self) -> Iterator[Option]:
        """Try the taints that each flavor declares. Any other taint of a Node is there to keep Pods off it."""
        taint_sets = dict.fromkeys(self._untolerated_taints(flavor) for flavor in self._flavors)
        for taints in sorted(taint_sets, key=len):
            if not taints:
                continue
            added = tuple(Toleration(taint.key, "Equal", taint.value, taint.effect) for taint in taints)
            changed = [pod_set._replace(tolerations=pod_set.tolerations + added) for pod_set in self._pod_sets]
            yield Option("toleration", ",".join(str(taint) for taint in taints), self._submit(changed))

    def _untolerated_taints(self, flavor: Flavor) -> tuple[Taint, ...]:
        return tuple(
            taint
            for taint in dict.fromkeys(flavor.taints)
            if any(untolerated([taint], pod_set.tolerations + flavor.tolerations) for pod_set in self._pod_sets)
        )

    def _selectors(self) -> Iterator[Option]:
        """Try it without each entry of its node selectors, and then without its node affinity."""
        requirements = [requirement for pod_set in self._pod_sets for requirement in pod_set.node_selector]
        for dropped in dict.fromkeys(requirements):
            changed = []
            for pod_set in self._pod_sets:
                kept = tuple(requirement for requirement in pod_set.node_selector if requirement != dropped)
                changed.append(pod_set._replace(node_selector=kept))
            yield Option("node_selector", str(dropped), self._submit(changed))
        if any(pod_set.affinity for pod_set in self._pod_sets):
            changed = [pod_set._replace(affinity=()) for pod_set in self._pod_sets]
            yield Option("node_selector", "affinity", self._submit(changed))

    def _topologies(self) -> Iterator[Option]:
        """Yield the mildest change of its topology annotations that gets it admitted."""
        for value, new_topology in self._topology_changes().items():
            changed = [
                pod_set._replace(topology=new_topology.get(pod_set.topology, pod_set.topology))
                for pod_set in self._pod_sets
            ]
            prediction = self._submit(changed)
            if prediction.admitted:
                annotated = tuple(pod_set for pod_set in self._pod_sets if pod_set.topology in new_topology)
                yield Option("topology", value, prediction, annotated=annotated)
                return

    def _topology_changes(self) -> dict[str, _NewTopology]:
        """Return each wider level, then its level as a preference, then the annotation dropped or added."""
        requests = [pod_set.topology for pod_set in self._pod_sets if pod_set.topology]
        required = [request for request in requests if request.mode == "required"]
        changes: dict[str, _NewTopology] = {}
        if required:
            changes |= self._wider_levels(required)
            changes["preferred"] = {request: request._replace(mode="preferred") for request in required}

        some_flavor_has_topology = any(flavor.topology for flavor in self._flavors)
        some_flavor_has_none = any(not flavor.topology for flavor in self._flavors)
        if requests and some_flavor_has_none:
            changes["none"] = dict.fromkeys(requests)
        if not requests and some_flavor_has_topology and some_flavor_has_none:
            changes["unconstrained"] = {None: TopologyRequest("unconstrained", None, (), None)}
        return changes

    def _wider_levels(self, required: Sequence[TopologyRequest]) -> dict[str, _NewTopology]:
        """Return, by level and the nearest first, the requests widened to each level above one that is required."""
        changes: dict[str, _NewTopology] = {}
        if not self._layout:
            return changes
        for levels in self._layout.levels.values():
            for index, level in reversed(list(enumerate(levels))):
                levels_below = levels[index + 1 :]
                narrower = [request for request in required if request.level in levels_below]
                if narrower:
                    changes[level] = {request: request._replace(level=level) for request in narrower}
        return changes

    def _local_queues(self) -> Iterator[Option]:
        other_queues = self._info.context.local_queues.keys() - {self._info.workload.local_queue}
        for name in sorted(other_queues):
            yield Option("local_queue", name, self._submit(local_queue=name))

    def _priority_classes(self) -> Iterator[Option]:
        """Yield the lowest class that gets it admitted among those that its namespace uses, and any lower other one."""
        workload = self._info.workload
        higher = [
            priority_class
            for priority_class in self._cluster.view.all(kinds.PRIORITY_CLASSES)
            if (priority_class.value or 0) > (workload.priority or 0)
        ]
        if not higher:
            return
        higher.sort(key=lambda priority_class: (priority_class.value or 0, priority_class.name))
        in_use = self._cluster.namespace(workload.namespace).priority_classes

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

    # An administrator's changes

    def _queue_to_edit(self) -> ClusterQueue | None:
        """Return its ClusterQueue, if other quota or policies there could end all that stands in its way."""
        if all(is_up_to_the_queue(finding) for finding in self._cluster.findings(self._info)):
            return self._queue_state.queue
        return None

    def _policies(self) -> Iterator[Option]:
        """Yield, for each policy of its ClusterQueue, the mildest value that gets it admitted."""
        queue = self._queue_to_edit()
        snapshot = self._cluster.snapshot(self._info.cluster_queue)
        request = self._queue_state.members.request(self._info)
        if not (queue and snapshot and request):
            return
        for edits in self._policy_edits(queue):
            for value, edited_queue in edits.items():
                edited = snapshot.with_queue(edited_queue, self._budget)
                if evaluate(edited, request).mode < Mode.PREEMPT:
                    continue
                prediction = predict_after_edit(self._cluster, edited, self._info)
                if prediction.admitted:
                    yield Option("policy", value, prediction)
                    break

    def _policy_edits(self, queue: ClusterQueue) -> Iterator[dict[str, ClusterQueue]]:
        """Yield, for each policy, the queue with each more permissive value, the mildest first."""
        if self._queue_state.strict:
            yield {"queueingStrategy=BestEffortFIFO": queue._replace(strategy="BestEffortFIFO")}
        if queue.preempts_within == "Never":
            yield {"withinClusterQueue=LowerPriority": queue._replace(preempts_within="LowerPriority")}
        if queue.cohort:
            wider = _WIDER_RECLAIM_POLICIES.get(queue.reclaims, ())
            yield {f"reclaimWithinCohort={policy}": queue._replace(reclaims=policy) for policy in wider}

    def _quota(self) -> Iterator[Option]:
        """Yield the nominal quota that gets it admitted."""
        queue = self._queue_to_edit()
        snapshot = self._cluster.snapshot(self._info.cluster_queue)
        needs = {row.pair: row.requested or 0 for row in self._fit if row.chosen}
        if not (queue and snapshot and needs.keys() <= queue.quotas.keys()):
            return
        # In a large cohort the backlog borrows whatever is added, and the search would use up any budget.
        work_left = self._budget.most - self._budget.spent
        budget = Budget(min(work_left, _MOST_WORK_ON_QUOTA))
        try:
            option = self._raise_quota(queue, snapshot, needs, budget)
        finally:
            self._budget.spent += budget.spent
        if option:
            yield option

    def _raise_quota(
        self, queue: ClusterQueue, snapshot: CohortSnapshot, needs: Mapping[FlavorResource, int], budget: Budget
    ) -> Option | None:
        """Raise the quota by what it lacks, and again for as long as those that Kueue tries before it take that."""
        nominal: dict[FlavorResource, int] = {}
        edited = snapshot
        for _ in range(_MOST_RAISES):
            available = edited.available(queue.name)
            lacking = {pair: need - available(pair) for pair, need in needs.items() if need > available(pair)}
            if not lacking:
                return None
            quotas = dict(edited.tree.members[queue.name].quotas)
            for pair, shortfall in lacking.items():
                nominal[pair] = (quotas[pair].nominal or 0) + shortfall
                quotas[pair] = quotas[pair]._replace(nominal=nominal[pair])
            edited = snapshot.with_queue(queue._replace(quotas=quotas), budget)
            prediction = predict_after_edit(self._cluster, edited, self._info)
            if prediction.admitted:
                return Option("quota", _quota_text(nominal), prediction, nominal=nominal)
        raise UndecidedError


def resubmitted(present: Workload, now: int, pod_sets: Iterable[PodSet] | None = None) -> Workload:
    """Return a Workload made now. It keeps the UID, by which it takes the place of the present one."""
    return Workload(
        namespace=present.namespace,
        name="",
        created=now,
        local_queue=present.local_queue,
        priority=present.priority,
        job=None,
        job_kind=None,
        shape=present.shape if pod_sets is None else shape_of(tuple(pod_sets)),
        uid=present.uid or present.name or None,
        priority_boost=present.priority_boost,
    )


def smaller_counts(pod_set: PodSet) -> range:
    """Return the numbers of Pods to try, the largest first and in whole slices.

    Below half of its Pods it would be another Job, unless its own minCount allows that.
    """
    slice_size = 1
    if pod_set.topology and pod_set.topology.slices:
        slice_size = max(1, pod_set.topology.slices[0].size)
    most = (pod_set.pods - 1) // slice_size * slice_size
    fewest = min(math.ceil(pod_set.pods / 2), pod_set.min_pods or pod_set.pods)
    return range(most, max(fewest, 1) - 1, -slice_size)


def stopped_jobs(prediction: Prediction) -> list[str]:
    """Return the names of the Jobs that an option stops, in order."""
    return sorted({info.workload.job or info.workload.name for info in prediction.stopped})


def smallest_first(option: Option) -> tuple[bool, bool, bool, int]:
    """Return a sort key: the known that would run first, a user's before an administrator's, then by the Jobs lost."""
    return option.value is None, option.would_not_run, option.who != "user", len(option.prediction.gone)


def _undecided(change: Change) -> Option:
    return Option(change, None, Prediction("unknown", "budget"))


def _quota_text(nominal: Mapping[FlavorResource, int]) -> str:
    """Return the one amount, or `resource=amount` pairs; with `flavor:` before each if a resource is in several."""
    amounts = {pair: quantity_text(pair.resource, amount) for pair, amount in nominal.items()}
    if len(amounts) == 1:
        return next(iter(amounts.values()))
    resources = {pair.resource for pair in amounts}
    if len(resources) == len(amounts):
        return ",".join(f"{pair.resource}={amount}" for pair, amount in amounts.items())
    return ",".join(f"{pair.flavor}:{pair.resource}={amount}" for pair, amount in amounts.items())
