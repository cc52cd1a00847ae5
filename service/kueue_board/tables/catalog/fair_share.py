"""`fair-share`: who is over their share, and who is served first."""

from collections.abc import Callable

from ...diagnosis.admin.fair_share import FairShare, local_share, tree_shares
from ...model import kinds
from ...model.quantity import base_units, is_bytes
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.units import decimal, size
from ..declare import Column, Columns, InSteps, Link, Query, Selection, Table

_INFINITE = 2**63 - 1
"""As Kueue writes it."""


def _shares(scoped: ScopedState, _: Query) -> Steps[Selection[FairShare]]:
    cluster = scoped.cluster
    config = scoped.view.config
    notes = []
    in_cohorts: list[FairShare] = []
    for tree in cluster.trees.values():
        in_cohorts += yield from tree_shares(tree, cluster.gpu_resources)
        yield
    if in_cohorts and not any(tree.snapshot.config.fair_sharing for tree in cluster.trees.values()):
        state = "is off" if config else "is not known to be on"
        notes.append(f"Fair sharing {state}, so Cohorts and ClusterQueues have no rank.")

    local_queues = []
    for queue in scoped.view.all(kinds.LOCAL_QUEUES):
        order = cluster.queues[queue.cluster_queue].members.inputs.usage_order
        if order:
            local_queues.append(local_share(queue, order, config))
    local_queues.sort(key=lambda row: (row.parent, row.rank or 0, row.namespace, row.name))
    if local_queues and config is None:
        notes.append("Kueue's configuration cannot be read, so the LocalQueues' shares are unknown.")
    return Selection(in_cohorts + local_queues, notes)


def _amount(name: str, description: str, amount: Callable[[FairShare], int | None]) -> Column[FairShare]:
    return _column.number(name, description, lambda row, _: base_units(row.resource or "", amount(row)), "base units")


def _consumed(row: FairShare, _: ScopedState) -> str | None:
    parts = []
    for resource, amount in sorted((row.consumed or {}).items()):
        figure = size(amount) if is_bytes(resource) else decimal(amount)
        parts.append(f"{resource}={figure}")
    return ", ".join(parts) or None


_column = Columns[FairShare]()
FAIR_SHARE = Table(
    "fair-share",
    "One row for each Cohort, each ClusterQueue in a cohort, and each LocalQueue that is ordered by usage. "
    "Siblings take turns, the lowest share first, so each Cohort has a rank 1 of its own.",
    (
        _column.text("kind", "`Cohort`, `ClusterQueue` or `LocalQueue`.", lambda row, _: row.kind),
        _column.name("namespace", "A LocalQueue's namespace.", lambda row, _: row.namespace, link=Link("namespace")),
        _column.name("name", "Its name.", lambda row, _: row.name, link=Link("object"), place="first"),
        _column.name(
            "parent", "Its Cohort; for a LocalQueue, its ClusterQueue.", lambda row, _: row.parent, link=Link("parent")
        ),
        _column.number("weight", "Its fair sharing weight.", lambda row, _: row.weight),
        _column.number(
            "share",
            "Thousandths of what its parent could lend that it borrows, divided by its weight; for a LocalQueue, its "
            f"weighted past usage. With the weight 0 it is {_INFINITE}, as in Kueue.",
            lambda row, _: None if row.share is None else min(row.share, _INFINITE),
            format="share",
        ),
        _column.name("dominant_resource", "The resource that decides the share.", lambda row, _: row.dominant_resource),
        _column.number(
            "rank",
            "1 is served first among its siblings. Equal shares have one rank.",
            lambda row, _: row.rank,
            smallest_first=True,
        ),
        _column.name(
            "resource",
            "What the next three columns count, over all flavors: the dominant resource, else GPUs, else the fullest.",
            lambda row, _: row.resource,
        ),
        _amount("nominal", "Its own quota, with all that is below it.", lambda row: row.nominal),
        _amount(
            "entitled",
            "What it would hold if all wanted more: `nominal`, and by weight a part of the quota of the Cohorts above.",
            lambda row: row.entitled,
        ),
        _amount("held", "What it has reserved.", lambda row: row.held),
        _column.text("consumed", "A LocalQueue's past usage, as Kueue has decayed it.", _consumed),
        _amount("over_by", "How much more it holds than it is entitled to.", lambda row: row.over_by),
        _column.number("depth", "How many Cohorts are above it; null for a LocalQueue.", lambda row, _: row.depth),
    ),
    InSteps(_shares),
    (kinds.CLUSTER_QUEUES,),
    (kinds.COHORTS, kinds.LOCAL_QUEUES, kinds.CONFIG),
    brief="kind,namespace,name,parent,weight,share,rank,resource,entitled,held,over_by",
)
