"""What a change to the set-up would do to the Workloads: the diagnosis and the scheduler's cycles, before and after."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from ...model.steps import Steps
from ...model.workload import Workload
from ...scheduler.cycle import Cycle
from ...scheduler.evaluate import Decision
from ...scheduler.flavors import UndecidedError
from ...scheduler.snapshot import Admitted, Budget, CohortSnapshot
from ..cache.cluster import ClusterState, TreeState
from ..cache.cluster_queue import QueueState
from ..cache.node_room import find_awaiting_pods, room_left
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Finding, Reason
from ..reasons.fit import FitRow, bottleneck
from ..reasons.quota import fit_of
from ..why.prediction import placement_is_open
from ..why.requeue import cycles_after_edit
from ..why.room import UNKNOWN_FIT, NodeFit, fit_in, lack_of_nodes, pods_of_decision, runs_elsewhere, take_room
from .edited_state import EditedState

Effect = Literal["unknown", "preempted", "evicted", "never_starts", "blocked", "starts", "can_start"]
"""In the order of the table."""
MOST_WORK = 150_000
_MOST_NODES_TRIED = 1_000_000
_COMPARED_AT_ONCE = 512
_WorkloadKey = tuple[str, str]


Fate = Literal["keeps_quota", "awaits_replacement", "node_replaced", "requeued", "ends"]


class Displacement(NamedTuple):
    """What a drain does to a Workload on its Nodes."""

    nodes: Sequence[str]
    """Those that it loses."""
    fate: Fate
    fit: NodeFit
    """How its lost Pods fit the remaining Nodes, if it keeps its quota."""
    contested: bool = False
    """They fit, but not together with the lost Pods of all the others."""


class Affected(NamedTuple):
    """What a change would do to one Workload."""

    effect: Effect
    info: WorkloadInfo | None
    """None for all the Workloads of a cohort tree."""
    cluster_queue: str | None
    cause: str = ""
    """Kueue's cause of a preemption, the kind that drains it, or why the effect is unknown."""
    finding: Finding | None = None
    """What would stand in its way; for `can_start`, what does now."""
    shortage: FitRow | None = None
    flavors: tuple[str, ...] = ()
    preemptor: Workload | None = None
    restarts: bool | None = False
    """It would be admitted again at once, or after a drain have all its Pods again. None is unknown."""
    decision: Decision | None = None
    """Its admission, if it gets one."""
    node_fit: NodeFit = UNKNOWN_FIT
    displaced: Displacement | None = None
    victims: tuple[Workload, ...] = ()
    """Those that it would preempt, where it starts only later and so they have no rows."""


_Effects = dict[_WorkloadKey | TreeState, Affected]


class _Obstacle(NamedTuple):
    """Something in a Workload's way that waiting would not end."""

    effect: Effect
    finding: Finding


def effects(before: ClusterState, edited: EditedState) -> Steps[list[Affected]]:
    """Return the Workloads that the edit would affect. A later phase overrides what an earlier one says of one."""
    after = edited.cluster
    found: _Effects = {}

    # 1. Which pending Workloads gain or lose an obstacle?
    for name in edited.queues:
        if name in after.queues:
            yield from _compare_obstacles(before, after, after.queues[name], found)

    budget = Budget(MOST_WORK)
    names = sorted(name for name in edited.queues if name)
    for tree in dict.fromkeys(after.tree_of[name] for name in names if name in after.tree_of):
        # 2. Which running ones does a stop policy evict?
        drained = _drained(after, tree)
        found.update(drained)

        # 3. What does the scheduler then do?
        try:
            scheduled = yield from _scheduled(before, after, tree, drained, budget)
        except UndecidedError:
            found[tree] = _unknown_for(tree, "budget")
            continue
        if not tree.quota.keys() <= set(edited.requeued):
            scheduled = _without_requeueing(after, scheduled)
        found.update(scheduled)

    # 4. Do the Nodes hold those that would start?
    return (yield from _with_node_fits(after, list(found.values())))


def _with_node_fits(cluster: ClusterState, rows: list[Affected]) -> Steps[list[Affected]]:
    """Pack the Pods of those that would be admitted, in their order, where the evicted ones have left."""
    gone = {row.info for row in rows if row.info and row.effect in ("preempted", "evicted")}
    fits: dict[int, NodeFit] = {}
    try:
        left = None
        if cluster.view.node_usage is not None and any(row.decision for row in rows):
            yield from find_awaiting_pods(cluster)
            left = room_left(cluster, Budget(_MOST_NODES_TRIED), gone)
        for index, row in enumerate(rows):
            yield
            if row.info and row.decision and not runs_elsewhere(cluster, row.info, row.decision.flavors):
                wanted = pods_of_decision(row.decision)
                fits[index] = fit_in(cluster, left, wanted)
                if left:
                    take_room(cluster, left.room, wanted)
            elif row.info and row.effect == "can_start":
                shortage = lack_of_nodes(cluster, row.info)
                fits[index] = NodeFit(False, shortage) if shortage else UNKNOWN_FIT
    except UndecidedError:
        pass  # For the remaining rows it stays unknown.
    return [row._replace(node_fit=fits.get(index, UNKNOWN_FIT)) for index, row in enumerate(rows)]


def key_of(info: WorkloadInfo) -> _WorkloadKey:
    return info.workload.namespace, info.workload.name


def info_in(cluster: ClusterState, workload: Workload) -> WorkloadInfo:
    return cluster.namespaces[workload.namespace].infos[workload.name]


def _unknown_for(tree: TreeState, cause: str) -> Affected:
    return Affected("unknown", None, next(iter(tree.quota)), cause)


def _snapshot_of(cluster: ClusterState, tree: TreeState, budget: Budget) -> CohortSnapshot:
    snapshot = cluster.snapshot(next(iter(tree.quota)))
    assert snapshot
    return snapshot.copy(budget)


def _worst_obstacle(cluster: ClusterState, findings: tuple[Finding, ...]) -> _Obstacle | None:
    for finding in findings:
        if finding.never_starts:
            return _Obstacle("never_starts", finding)
    for finding in findings:
        if finding.uncertain:
            return _Obstacle("unknown", finding)
        if finding.reason.info.needs_person or _is_behind_a_head_that_never_starts(cluster, finding):
            return _Obstacle("blocked", finding)
    return None


def _is_behind_a_head_that_never_starts(cluster: ClusterState, finding: Finding) -> bool:
    if finding.reason is not Reason.BLOCKED_BY_HEAD or finding.other is None:
        return False
    return any(of_head.never_starts for of_head in cluster.findings(info_in(cluster, finding.other)))


def _compare_obstacles(before: ClusterState, after: ClusterState, queue: QueueState, found: _Effects) -> Steps[None]:
    """Add the pending Workloads of an edited queue whose worst obstacle is another kind than before."""
    known: dict[tuple[ClusterState, int], tuple[object, _Obstacle | None]] = {}

    def obstacle_of(cluster: ClusterState, findings: tuple[Finding, ...]) -> _Obstacle | None:
        # Most Workloads share their findings. Those are kept, so that no others can get their id.
        key = cluster, id(findings)
        if key not in known:
            known[key] = (findings, _worst_obstacle(cluster, findings))
        return known[key][1]

    for group in queue.members.classes:
        # If the class holds the head and that never starts, none of the class does. So one stands for all.
        new = obstacle_of(after, queue.findings[group.infos[0]])
        shortage = None
        if new and new.finding.reason is Reason.EXCEEDS_MAX_QUOTA:
            evidence = queue.members.evidence(group.infos[0])
            shortage = bottleneck(fit_of(evidence, queue.quota, None)) if evidence else None
        for index, info in enumerate(group.infos):
            old = obstacle_of(before, before.findings(info_in(before, info.workload)))
            if new and (old is None or old.effect != new.effect):
                found[key_of(info)] = Affected(new.effect, info, queue.name, finding=new.finding, shortage=shortage)
            elif new is None and old and old.effect != "unknown" and not old.finding.from_message:
                found[key_of(info)] = Affected("can_start", info, queue.name, finding=old.finding)
            if index % _COMPARED_AT_ONCE == 0:
                yield


def _drained(cluster: ClusterState, tree: TreeState) -> _Effects:
    """Return the Workloads that would lose their quota because their queue is stopped."""
    drained: _Effects = {}
    for name in tree.quota:
        queue = cluster.queues[name]
        for info in queue.with_quota:
            kind = _draining_kind(info, queue)
            if kind and not info.workload.true_condition("Evicted"):
                drained[key_of(info)] = Affected("evicted", info, name, kind)
    return drained


def _draining_kind(info: WorkloadInfo, queue: QueueState) -> str | None:
    """Return which of its queues takes its quota. HoldAndDrain evicts; Hold only takes back a mere reservation."""
    draining = ("HoldAndDrain",) if info.workload.status == "admitted" else ("HoldAndDrain", "Hold")
    local_queue = info.context.local_queues.get(info.workload.local_queue or "")
    if local_queue and local_queue.stop_policy in draining:
        return "LocalQueue"
    if queue.queue and queue.queue.stop_policy in draining:
        return "ClusterQueue"
    return None


def _scheduled(
    before: ClusterState, after: ClusterState, tree: TreeState, drained: _Effects, budget: Budget
) -> Steps[_Effects]:
    """Return who starts and who is preempted in an edited tree, less what would happen without the change."""
    snapshot = _snapshot_of(after, tree, budget)
    for name in tree.quota:
        for admitted in after.queues[name].members.admitted:
            if key_of(admitted.request.subject) in drained:
                _release(snapshot, admitted)
    found = yield from _play(after, snapshot, edited=tree.quota)

    if found:
        for old_tree in dict.fromkeys(before.tree_of[name] for name in tree.quota if name in before.tree_of):
            anyway = yield from _play(before, _snapshot_of(before, old_tree, budget), edited=())
            for key, affected in anyway.items():
                if key in found and found[key].effect == affected.effect:
                    del found[key]
    found = _checked_against_kueue(before, found)
    if snapshot.admitted is None:
        found[tree] = _unknown_for(tree, "unseen")
    return found


def _release(snapshot: CohortSnapshot, admitted: Admitted) -> None:
    """Free a Workload's quota. Those of a stopped ClusterQueue count in the usage, but are no candidates."""
    candidates = (snapshot.admitted or {}).get(admitted.request.queue, ())
    if admitted in candidates:
        snapshot.remove(admitted)
    else:
        snapshot.count(admitted, -1)


def _checked_against_kueue(before: ClusterState, found: _Effects) -> _Effects:
    """Drop the starts that Kueue has under way already, and doubt those that only its message explains the wait of."""
    checked: _Effects = {}
    for key, affected in found.items():
        findings: tuple[Finding, ...] = ()
        if affected.info and affected.effect == "starts":
            findings = before.findings(info_in(before, affected.info.workload))
        if any(finding.reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS for finding in findings):
            continue
        from_message = next((finding for finding in findings if finding.from_message), None)
        if from_message:
            affected = affected._replace(effect="unknown", cause="message", finding=from_message)
        checked[key] = affected
    return checked


def _without_requeueing(cluster: ClusterState, scheduled: _Effects) -> _Effects:
    """Return the effects in a tree that Kueue does not requeue: it keeps trying only the heads of StrictFIFO queues."""
    victims: defaultdict[_WorkloadKey, list[Workload]] = defaultdict(list)
    for affected in scheduled.values():
        if affected.preemptor and affected.info:
            victims[affected.preemptor.namespace, affected.preemptor.name].append(affected.info.workload)

    found: _Effects = {}
    for key, affected in scheduled.items():
        acting_queue = affected.cluster_queue
        if affected.preemptor:
            acting_queue = info_in(cluster, affected.preemptor).cluster_queue
        if affected.effect == "unknown" or cluster.queues[acting_queue].strict:
            found[key] = affected
        elif affected.effect == "starts" and affected.info:
            preempted = tuple(victims[key_of(affected.info)])
            found[key] = affected._replace(effect="can_start", cause="not_requeued", victims=preempted)
    return found


def _play(cluster: ClusterState, snapshot: CohortSnapshot, edited: Collection[str]) -> Steps[_Effects]:
    """Run the scheduler's cycles until nothing changes, and return where each Workload that moved has ended up."""
    found: _Effects = {}
    for cycle in cycles_after_edit(cluster, snapshot, edited):
        yield
        if cycle is not None:
            _note_preemptions(cycle, found)
            _note_admissions(cluster, cycle, found)
    return found


def _note_preemptions(cycle: Cycle, found: _Effects) -> None:
    for head in cycle.preemptors:
        preemptor = head.request.subject.workload
        for victim, cause in head.decision.targets:
            info = victim.request.subject
            if info.after_quota is None:  # It had started only in an earlier one of these cycles.
                del found[key_of(info)]
            elif victim.order.running:
                found[key_of(info)] = Affected("preempted", info, victim.request.queue, cause, preemptor=preemptor)


def _note_admissions(cluster: ClusterState, cycle: Cycle, found: _Effects) -> None:
    for admitted, decision in cycle.admitted.items():
        info = admitted.request.subject
        key = key_of(info)
        flavors = tuple(decision.flavors)
        if info.after_quota:
            if key in found:
                found[key] = found[key]._replace(restarts=True, flavors=flavors, decision=decision)
        elif placement_is_open(cluster, decision):
            found[key] = Affected("unknown", info, admitted.request.queue, "topology")
        else:
            found[key] = Affected("starts", info, admitted.request.queue, flavors=flavors, decision=decision)
