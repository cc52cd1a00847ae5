"""What a change to the set-up would do to the Workloads: the diagnosis and the scheduler's cycles, before and after."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from ...model.steps import Steps
from ...model.workload import Workload
from ...scheduler.flavors import UndecidedError
from ...scheduler.snapshot import Budget, CohortSnapshot
from ..cache.cluster import ClusterState, TreeState
from ..cache.cluster_queue import QueueState
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Finding, Reason
from ..reasons.fit import FitRow, bottleneck
from ..reasons.quota import fit_of
from ..why.prediction import placement_is_open
from ..why.requeue import cycles_after_edit
from .edited_state import EditedState

Effect = Literal["unknown", "preempted", "evicted", "never_starts", "blocked", "starts", "can_start"]
"""In the order of the table."""
MOST_WORK = 150_000
_Key = tuple[str, str]


class Affected(NamedTuple):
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
    restarts: bool = False
    """It would be admitted again at once."""


def effects(before: ClusterState, edited: EditedState) -> Steps[list[Affected]]:
    after, budget = edited.cluster, Budget(MOST_WORK)
    names = sorted(name for name in edited.queues if name)
    found: dict[object, Affected] = {}
    for name in edited.queues:
        if name in after.queues:
            yield from _compare(before, after.queues[name], found)
    for tree in dict.fromkeys(after.tree_of[name] for name in names if name in after.tree_of):
        drained = {_key(each.info): each for name in tree.quota for each in _drained(after, name) if each.info}
        found.update(drained.items())
        try:
            played = yield from _played(before, after, tree, drained, budget)
            found.update(played.items() if tree.quota.keys() <= set(edited.requeued) else _unrequeued(after, played))
        except UndecidedError:
            found[tree] = Affected("unknown", None, next(iter(tree.quota)), "budget")
    return list(found.values())


def _unrequeued(cluster: ClusterState, played: dict[object, Affected]) -> Iterator[tuple[object, Affected]]:
    """Until the tree changes again, Kueue keeps trying only the heads of StrictFIFO queues."""
    for key, each in played.items():
        preemptor = each.preemptor and cluster.namespaces[each.preemptor.namespace].infos[each.preemptor.name]
        if each.effect == "unknown" or cluster.queues[(preemptor or each).cluster_queue].strict:
            yield key, each
        elif each.effect == "starts":
            yield key, each._replace(effect="can_start", cause="not_requeued")


def _key(info: WorkloadInfo) -> _Key:
    return info.workload.namespace, info.workload.name


def _findings_before(before: ClusterState, info: WorkloadInfo) -> tuple[Finding, ...]:
    return before.findings(before.namespaces[info.workload.namespace].infos[info.workload.name])


def _obstacle(findings: tuple[Finding, ...]) -> tuple[Effect, Finding] | None:
    """The worst of what waiting would not end."""
    for each in findings:
        if each.never_starts:
            return "never_starts", each
    for each in findings:
        if each.uncertain:
            return "unknown", each
        if each.reason.info.needs_person:
            return "blocked", each
    return None


def _compare(before: ClusterState, queue: QueueState, found: dict[object, Affected]) -> Steps[None]:
    for alike in queue.members.classes:
        now = _obstacle(queue.findings[alike.infos[0]])
        exceeds = now and now[1].reason is Reason.EXCEEDS_MAX_QUOTA
        evidence = queue.members.evidence(alike.infos[0]) if exceeds else None
        shortage = bottleneck(fit_of(evidence, queue.quota, None)) if evidence else None
        for info in alike.infos:
            was = _obstacle(_findings_before(before, info))
            if now and (not was or was[0] != now[0]):
                found[_key(info)] = Affected(now[0], info, queue.name, finding=now[1], shortage=shortage)
            elif was and not now and was[0] != "unknown" and not was[1].from_message:
                found[_key(info)] = Affected("can_start", info, queue.name, finding=was[1])
            yield


def _drained(cluster: ClusterState, name: str) -> Iterator[Affected]:
    """HoldAndDrain evicts. Hold takes back only a reservation that has not led to admission."""
    state = cluster.queues[name]
    for info in state.with_quota:
        route = info.context.local_queues.get(info.workload.local_queue or "")
        policies = {"LocalQueue": route and route.stop_policy, "ClusterQueue": state.queue and state.queue.stop_policy}
        ending = ("HoldAndDrain",) if info.workload.status == "admitted" else ("HoldAndDrain", "Hold")
        if not info.workload.true_condition("Evicted"):
            yield from [Affected("evicted", info, name, kind) for kind, each in policies.items() if each in ending][:1]


def _played(
    before: ClusterState, after: ClusterState, tree: TreeState, drained: Collection[_Key], budget: Budget
) -> Steps[dict[object, Affected]]:
    """Less what would happen without the change."""
    whole = after.snapshot(next(iter(tree.quota)))
    assert whole
    snapshot = whole.copy(budget)
    for held in (each for name in tree.quota for each in after.queues[name].members.admitted):
        if _key(held.request.subject) not in drained:
            continue
        if held in (snapshot.admitted or {}).get(held.request.queue, ()):
            snapshot.remove(held)
        else:
            snapshot.count(held, -1)
    found = yield from _play(after, snapshot, tree.quota)
    for old in dict.fromkeys(before.tree_of[name] for name in tree.quota if name in before.tree_of) if found else ():
        unchanged = before.snapshot(next(iter(old.quota)))
        assert unchanged
        anyway = yield from _play(before, unchanged.copy(budget), ())
        found = {key: each for key, each in found.items() if key not in anyway or anyway[key].effect != each.effect}
    for key, each in list(found.items()):
        was = _findings_before(before, each.info) if each.info and each.effect == "starts" else ()
        if any(finding.reason is Reason.WAITING_FOR_PREEMPTED_WORKLOADS for finding in was):
            del found[key]
        elif said := next((finding for finding in was if finding.from_message), None):
            found[key] = each._replace(effect="unknown", cause="message", finding=said)
    if snapshot.admitted is None:
        found[tree] = Affected("unknown", None, next(iter(tree.quota)), "unseen")
    return found


def _play(cluster: ClusterState, snapshot: CohortSnapshot, edited: Collection[str]) -> Steps[dict[object, Affected]]:
    found: dict[object, Affected] = {}
    for cycle in cycles_after_edit(cluster, snapshot, edited):
        yield
        if cycle is None:
            continue
        for head in cycle.preemptors:
            for victim, cause in head.decision.targets:
                info, queue = victim.request.subject, victim.request.queue
                if info.after_quota is None:  # It had only just started.
                    del found[_key(info)]
                elif victim.order.running:
                    preemptor = head.request.subject.workload
                    found[_key(info)] = Affected("preempted", info, queue, cause, preemptor=preemptor)
        for admitted, decision in cycle.admitted.items():
            info, queue, flavors = admitted.request.subject, admitted.request.queue, tuple(decision.flavors)
            if info.after_quota is None and placement_is_open(cluster, decision):
                found[_key(info)] = Affected("unknown", info, queue, "topology")
            elif info.after_quota is None:
                found[_key(info)] = Affected("starts", info, queue, flavors=flavors)
            elif _key(info) in found:
                found[_key(info)] = found[_key(info)]._replace(restarts=True, flavors=flavors)
    return found
