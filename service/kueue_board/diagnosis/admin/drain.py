"""Whom a drain would affect: the Jobs on the Nodes, and the waiting ones that gain or lose by it."""

from ...model.steps import Steps
from ..cache.cluster import ClusterState
from ..cache.locations import has_unseen_pods, placed_domains
from ..cache.workload import WorkloadInfo
from ..reasons.codes import Reason
from ..why.room import UNKNOWN_FIT, NodeFit, lack_of_nodes
from .drain_edits import Drain
from .what_if import Affected, Displacement, effects, info_in, key_of


def drain_effects(before: ClusterState, drain: Drain) -> Steps[list[Affected]]:
    """Return a row for each Workload on the Nodes, and for each other one that the drain would affect."""
    after = drain.state.cluster
    scheduled = yield from effects(before, drain.state)
    rows = [row for row in scheduled if row.info is None]
    undecided_trees = {after.tree_of.get(row.cluster_queue or "") for row in rows}
    found = {key_of(row.info): row for row in scheduled if row.info}

    for row in (yield from _shut_out(before, drain)):
        assert row.info
        if key_of(row.info) not in found or found[key_of(row.info)].effect != "starts":
            found[key_of(row.info)] = row
    for row in (yield from _unlocated(before, drain)):
        assert row.info
        found.setdefault(key_of(row.info), row)
    for info, displaced in drain.displaced.items():
        undecided = after.tree_of.get(info.cluster_queue or "") in undecided_trees
        found[key_of(info)] = _evicted(after, info, displaced, found.get(key_of(info)), undecided)
        yield
    return [*rows, *found.values()]


def _shut_out(before: ClusterState, drain: Drain) -> Steps[list[Affected]]:
    """Return the waiting Workloads that the remaining Nodes could never hold, unlike the present ones."""
    after = drain.state.cluster
    rows = []
    for queue in filter(None, map(after.queues.get, drain.state.queues)):
        for group in queue.members.classes:
            yield
            shortage = None if queue.finding(group.infos[0]).never_starts else lack_of_nodes(after, group.infos[0])
            if shortage is None:
                continue
            old_infos = [info_in(before, info.workload) for info in group.infos]
            waited = next((old for old in old_infos if not old.after_quota), None)
            lacked_nodes = waited is not None and lack_of_nodes(before, waited) is not None
            for info, old in zip(group.infos, old_infos, strict=True):
                if old.after_quota or not lacked_nodes:
                    rows.append(Affected("never_starts", info, queue.name, "nodes", node_fit=NodeFit(False, shortage)))
    return rows


def _unlocated(before: ClusterState, drain: Drain) -> Steps[list[Affected]]:
    """Return the Workloads that may be on the Nodes: they hold one of their flavors, and their Pods cannot be seen."""
    names = {node.name for node in drain.nodes}
    flavors = {name for name, of_flavor in before.nodes.items() if any(node.name in names for node in of_flavor.nodes)}
    rows = []
    for info in before.affecting_others():
        yield
        if has_unseen_pods(before, info) and any(pair.flavor in flavors for pair in info.usage):
            domains = [nodes for _, _, nodes in placed_domains(before, info)]
            if not domains or any(not nodes or any(node.name in names for node in nodes) for nodes in domains):
                rows.append(Affected("unknown", info, info.cluster_queue, "pods"))
    return rows


def _evicted(
    after: ClusterState, info: WorkloadInfo, displaced: Displacement, later: Affected | None, undecided: bool
) -> Affected:
    """Return the row of a Workload on the Nodes. `later` is what the scheduler then does to it, if anything."""
    row = Affected("evicted", info, info.cluster_queue, displaced=displaced, node_fit=displaced.fit, restarts=False)
    if displaced.fate == "ends":
        return row
    if later and later.effect == "preempted":
        return later
    if displaced.fate != "requeued":
        return row._replace(restarts=displaced.fit.fits)

    if later and later.effect == "starts":
        restarts = later.node_fit.fits
        return row._replace(restarts=restarts, flavors=later.flavors, decision=later.decision, node_fit=later.node_fit)
    if later and later.effect in ("never_starts", "blocked"):
        return row._replace(cause=later.effect, finding=later.finding, shortage=later.shortage, node_fit=later.node_fit)
    if undecided or (later and later.effect == "unknown"):
        return row._replace(restarts=None)
    lacks_room = after.reason(info_in(after, info.workload)) is Reason.TOPOLOGY_PLACEMENT_FAILED
    return row._replace(node_fit=NodeFit(False) if lacks_room else UNKNOWN_FIT)
