"""`summary`: counts and sums over Workloads, whole or in groups."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...diagnosis.cache.tally import Tally
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import never_starts
from ...model.steps import Steps, batches, collect, sorted_in_steps
from ...scope import ScopedState
from ..declare import Column, Columns, InSteps, Parameter, Query, Selection, Table, everyone
from ..query import choose
from ..select import keep_found, keep_matching
from .counts import Counts, count_columns, counts_of, visible_tallies
from .workloads import COLUMNS, NEEDS, USES, WORKLOADS, infos_asked, is_visible, queues_asked

_TALLIED = (
    *("cluster_queue", "cohort", "namespace", "local_queue", "status", "stage", "reason", "user"),
    *("priority_class", "job_kind"),
)
"""The Workloads of one of a queue's tallies are all alike in these."""
_GROUPS = {
    name: WORKLOADS.by_name[name]
    for name in (*_TALLIED, "priority", "flavors", "accelerators", "requests_source", "kueue_reason", "evicted_reason")
}


class Group(NamedTuple):
    values: Mapping[str, Any]
    counts: Counts


def _tallies(scoped: ScopedState, query: Query, group_by: list[Column[WorkloadInfo]]) -> Steps[list[Tally]]:
    involved = [*group_by, *(column for column in query.filters if column in COLUMNS)]
    if not query.search and all(column.name in _TALLIED for column in involved):
        tallies = {
            tally.sample: tally for tally in visible_tallies(queues_asked(scoped, query), scoped) if tally.sample
        }
        return [tallies[sample] for sample in keep_matching(tallies, COLUMNS, query, scoped)]
    groups: dict[tuple[Any, ...], Tally] = {}
    for batch in batches(infos_asked(scoped, query), 2048):
        visible = (info for info in batch if is_visible(info, scoped))
        for info in keep_found(keep_matching(visible, COLUMNS, query, scoped), COLUMNS, query, scoped):
            key = tuple(column.get(info, scoped) for column in group_by)
            if (tally := groups.get(key)) is None:
                tally = groups[key] = Tally(info)
            findings = scoped.cluster.findings(info)
            tally.count(info, findings[0].reason, bool(never_starts(findings)))
        yield
    return list(groups.values())


def _groups(scoped: ScopedState, query: Query) -> Steps[Selection[Group]]:
    names = query.arguments["group_by"].split(",") if "group_by" in query.arguments else []
    group_by = [choose(_GROUPS, "group_by", name) for name in names]
    members: dict[tuple[Any, ...], list[Tally]] = {} if group_by else {(): []}
    for batch in batches((yield from _tallies(scoped, query, group_by)), 2048):
        for tally in batch:
            if sample := tally.sample:
                members.setdefault(tuple([column.get(sample, scoped) for column in group_by]), []).append(tally)
        yield
    in_order = yield from sorted_in_steps([*members], lambda values: [(value is None, value) for value in values])
    groups = (Group(dict(zip(names, values, strict=True)), counts_of(members[values], scoped)) for values in in_order)
    return Selection((yield from collect(groups)))


def _group_column(column: Column[WorkloadInfo]) -> Column[Group]:
    description = f"The group's `{column.name}`, when grouped by it."
    shared: Column[Any] = replace(column, description=description, searched=False, brief=True, many=None)
    return replace(shared, get=lambda group, _: group.values.get(column.name))


_column = Columns[Group]()
TABLES = (
    Table(
        "summary",
        "Counts and sums over Workloads: one row, or one for each group. The filters of `workloads` apply first.",
        (
            _column.text(
                "group",
                "The values grouped by, joined with `/`.",
                lambda g, _: "/".join(str(value) for value in g.values.values() if value is not None) or None,
            ),
            *map(_group_column, _GROUPS.values()),
            _column.number(
                "workloads",
                "All Workloads, finished ones too.",
                lambda g, _: g.counts.tally.workloads if g.counts.admitted_known else None,
            ),
            *count_columns(lambda group: group.counts),
        ),
        InSteps(_groups),
        NEEDS,
        USES,
        everyone,
        (Parameter("group_by", f"Columns to group by: {', '.join(f'`{name}`' for name in _GROUPS)}.", is_list=True),),
        COLUMNS,
        brief="group,pending,admitted,never_starting,pending_cpu,pending_gpu,oldest_wait_seconds",
    ),
)
