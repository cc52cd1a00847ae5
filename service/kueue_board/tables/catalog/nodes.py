"""`nodes`: each Node's GPUs, and who is on it."""

from collections.abc import Callable

from ...diagnosis.admin.capacity import free_on_node
from ...diagnosis.admin.occupancy import Occupancy, occupancies
from ...diagnosis.cache.totals import is_gpu
from ...diagnosis.reasons.codes import Tone
from ...model import kinds
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.units import listing
from ..declare import Columns, InSteps, Link, Parameter, Query, Selection, Table, joined
from ..drain import emptying
from ..node_selector import no_node_matches, selected_nodes

_STATE_TONES: dict[str, Tone] = {"ready": "ok", "cordoned": "waiting", "not_ready": "blocked"}
_MOST_JOBS_NAMED = 8
USES = (kinds.FLAVORS, kinds.TOPOLOGIES, kinds.NODES, kinds.WORKLOADS, kinds.PODS, kinds.BOUND_PODS)


def occupancies_of(scoped: ScopedState) -> Steps[dict[str, Occupancy]]:
    """Return who is on each Node, which several tables and the metrics share."""
    return scoped.memo.get("occupancies", lambda: occupancies(scoped.cluster))


def unknown_usage_notes(scoped: ScopedState) -> list[str]:
    """Return a note if the Nodes are known, and what their Pods request is not."""
    view = scoped.view
    if not view.knows(kinds.NODES) or view.node_usage is not None:
        return []
    status = view.source_status(kinds.BOUND_PODS)
    cause = f" ({status.message or status.state})" if status else ""
    return [f"What is free is not known without the Pods on the Nodes{cause}."]


def _nodes(scoped: ScopedState, query: Query) -> Steps[Selection[Occupancy]]:
    by_name = yield from occupancies_of(scoped)
    rows = list(by_name.values())
    notes = unknown_usage_notes(scoped)
    selector = query.arguments.get("selector")
    if selector:
        rows = [by_name[node.name] for node in selected_nodes(scoped.view, "selector", selector)]
        if by_name and not rows:
            notes.append(no_node_matches(scoped.view, selector))
    if any(row.node.allocatable is None for row in rows):
        notes.append("Only the labels of some Nodes are known, so their state and what they have are not.")
    if not all(row.complete for row in rows):
        notes.append("The Pods of some admitted Jobs cannot be seen, so it is not known which Nodes they are on.")
    return Selection(rows, notes)


def _state(row: Occupancy, _: ScopedState) -> str | None:
    if row.node.allocatable is None:
        return None
    if not row.node.ready:
        return "not_ready"
    return "cordoned" if row.node.cordoned else "ready"


def _gpus(row: Occupancy, scoped: ScopedState, amount_of: Callable[[str], int | None]) -> int | None:
    """Return the sum over the Node's GPU resources, which is unknown if any part is."""
    if row.node.allocatable is None:
        return None
    amounts = [amount_of(name) for name in row.node.allocatable if is_gpu(name, scoped.cluster.gpu_resources)]
    return None if None in amounts else sum(filter(None, amounts))


def _allocatable_gpus(row: Occupancy, scoped: ScopedState) -> int | None:
    return _gpus(row, scoped, (row.node.allocatable or {}).get)


def _free_gpus(row: Occupancy, scoped: ScopedState) -> int | None:
    return _gpus(row, scoped, lambda resource: free_on_node(scoped.cluster, row.node, row.flavors, resource))


def _outside_gpus(row: Occupancy, scoped: ScopedState) -> int | None:
    if row.outside is None:
        return None
    amounts = [request.amount for request in row.outside if is_gpu(request.resource, scoped.cluster.gpu_resources)]
    return None if None in amounts else sum(filter(None, amounts))


def _job_names(row: Occupancy, scoped: ScopedState) -> str | None:
    names = sorted(f"{info.workload.namespace}/{scoped.job_name(info.workload)}" for info in row.workloads)
    return listing(names, _MOST_JOBS_NAMED) if names else None


def _empty_by(row: Occupancy, scoped: ScopedState) -> int | None:
    last_limit, without_limit = emptying(row.workloads)
    if without_limit or not row.complete or _outside_gpus(row, scoped) != 0:
        return None
    return max(last_limit or 0, scoped.now)


_column = Columns[Occupancy]()
NODES = Table(
    "nodes",
    "One row for each Node: its GPUs, and who is on it.",
    (
        _column.name("name", "The Node.", lambda row, _: row.node.name, link=Link("node")),
        _column.text(
            "state", "`ready`, `cordoned` or `not_ready`.", _state, tones=_STATE_TONES, codes=tuple(_STATE_TONES)
        ),
        _column.text(
            "flavors",
            "The flavors whose labels it has.",
            lambda row, _: joined(row.flavors),
            link=Link("flavor", many=True),
        ),
        _column.number("gpu", "Its allocatable GPUs of all vendors.", _allocatable_gpus),
        _column.number(
            "free_gpu",
            "Those that no Pod requests, and Kueue has not placed one on. It is 0 unless the Node is `ready`.",
            _free_gpus,
        ),
        _column.number(
            "outside_kueue_gpu",
            "Those requested by Pods that Kueue did not admit.",
            _outside_gpus,
            label="GPU outside Kueue",
        ),
        _column.number(
            "jobs",
            "How many Workloads have Pods or a placement on it.",
            lambda row, _: len(row.workloads) if row.complete else None,
        ),
        _column.time(
            "empty_by",
            "When the time limits will have ended all of those; the present time if there are none. It is null if "
            "one has no limit, or GPUs are used outside Kueue.",
            _empty_by,
        ),
        _column.name("job_names", "The first few of those Jobs, as `namespace/name`.", _job_names, prose=True),
        _column.text("taints", "Its taints.", lambda row, _: joined(row.node.taints), brief=True, is_list=True),
    ),
    InSteps(_nodes),
    (kinds.NODES,),
    USES,
    parameters=(Parameter("selector", "Only the Nodes with these labels, written as for `kubectl -l`."),),
    brief="name,state,flavors,gpu,free_gpu,outside_kueue_gpu,jobs,empty_by,job_names",
)
