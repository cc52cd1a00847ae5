"""Reading the drain that a what-if asks about, and the notes that go with its answer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..diagnosis.admin.drain_edits import Drain, drained
from ..diagnosis.admin.occupancy import Occupancy
from ..diagnosis.cache.cluster import ClusterState
from ..diagnosis.cache.totals import is_gpu
from ..diagnosis.cache.workload import WorkloadInfo
from ..diagnosis.why.safety import limit_at
from ..model import kinds
from ..model.steps import Steps
from ..wording.drain import emptying_note, outside_note
from .declare import Parameter
from .errors import BadQueryError
from .node_selector import no_node_matches, selected_nodes

DRAIN = Parameter("drain", "In place of any other change: drain the Nodes with these labels, as for `kubectl -l`.")


def drain_from(arguments: Mapping[str, str], cluster: ClusterState) -> Steps[Drain]:
    """Return the drain that the parameters describe. One of no Nodes is refused, since it would look harmless."""
    others = sorted(arguments.keys() - {DRAIN.name})
    if others:
        raise BadQueryError(f"give either drain or {others[0]}, not both")
    selector = arguments[DRAIN.name]
    nodes = selected_nodes(cluster.view, DRAIN.name, selector)
    if not cluster.view.knows(kinds.NODES) or cluster.view.unsaved(kinds.NODES):
        raise BadQueryError("drain needs the Nodes, which cannot be read")
    if not nodes:
        raise BadQueryError(f"drain: {no_node_matches(cluster.view, selector)}")
    return drained(cluster, nodes)


class Emptying(NamedTuple):
    """When some Nodes would be empty if they got no more Pods."""

    last_limit: int | None
    """When the last of their Jobs with a time limit reaches it."""
    without_limit: int
    """How many of their Jobs have none."""


def emptying(workloads: Iterable[WorkloadInfo]) -> Emptying:
    limits = [limit_at(info) for info in workloads]
    return Emptying(max(filter(None, limits), default=None), limits.count(None))


def drain_notes(cluster: ClusterState, drain: Drain, occupancies: Mapping[str, Occupancy]) -> Iterator[str]:
    """Yield when the Nodes would empty by themselves, and what is on them beside Kueue's Jobs."""
    on_nodes = [occupancies[node.name] for node in drain.nodes]
    if all(occupancy.complete for occupancy in on_nodes):
        yield emptying_note(len(drain.nodes), len(drain.displaced), *emptying(drain.displaced))
    else:
        yield "When the Nodes would empty is not known, since the Pods of some admitted Jobs cannot be seen."
    if cluster.view.node_usage is None:
        yield "What the other Nodes have free, and what runs outside Kueue, is not known without everyone's Pods."

    gpus: Counter[str | None] = Counter()
    for occupancy in on_nodes:
        for namespace, resource, amount in occupancy.outside or ():
            if amount and is_gpu(resource, cluster.gpu_resources):
                gpus[namespace] += amount
    if gpus:
        yield outside_note(gpus)
