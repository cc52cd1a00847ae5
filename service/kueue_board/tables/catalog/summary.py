"""`summary`: counts and sums over Workloads, whole or in groups.

Each ClusterQueue keeps tallies of its Workloads. Most queries only add those up; the others count every Workload anew.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...diagnosis.cache.tally import Tally
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import never_starts
from ...model.steps import Steps, batches, collect, sorted_in_steps
from ...scope import ScopedState
from ..declare import Column, Columns, InSteps, Parameter, Query, Selection, Table, everyone, own_parts
from ..query import choose
from ..select import keep_found, keep_matching
from .counts import (
    Counts,
    count_columns,
    counts_of,
    has_untraced_pending,
    kueue_may_count_more_pending,
    visible_tallies,
)
from .workloads import COLUMNS, NEEDS, USES, WORKLOADS, infos_asked, is_visible, queues_asked

_TALLIED = (
    "cluster_queue", "cohort", "namespace", "local_queue", "status", "stage", "reason", "user", "priority_class",
    "job_kind",
)  # fmt: skip
"""The columns in which the Workloads of one of a queue's tallies are all alike."""
_NOT_TALLIED = ("priority", "flavors", "accelerators", "requests_source", "kueue_reason", "evicted_reason")
_GROUP_BY_COLUMNS = {name: WORKLOADS.by_name[name] for name in (*_TALLIED, *_NOT_TALLIED)}

_GroupBy = Sequence[Column[WorkloadInfo]]
_GroupKey = tuple[Any, ...]
"""A group's value in each of the columns that are grouped by."""


class Group(NamedTuple):
    values: Mapping[str, Any]
    """By the name of each column that is grouped by."""
    counts: Counts


def _select_groups(scoped: ScopedState, query: Query) -> Steps[Selection[Group]]:
    """Return the groups, in the order of their values. Without `group_by` there is one, even of no Workloads."""
    names = query.arguments["group_by"].split(",") if "group_by" in query.arguments else []
    group_by = [choose(_GROUP_BY_COLUMNS, "group_by", name) for name in names]

    if _kept_tallies_suffice(query, group_by):
        tallies = _kept_tallies(scoped, query)
    else:
        tallies = yield from _new_tallies(scoped, query, group_by)
    tallies_by_key = yield from _group_tallies(tallies, group_by, scoped)

    some_untraced = has_untraced_pending(scoped)

    def group_of(key: _GroupKey) -> Group:
        values = dict(zip(names, key, strict=True))
        counts = counts_of(tallies_by_key[key], scoped)
        if some_untraced and _may_lack_untraced(values, query, scoped):
            counts = counts._replace(pending_known=False)
        return Group(values, counts)

    keys = yield from sorted_in_steps(list(tallies_by_key), _nulls_last)
    groups = yield from collect(map(group_of, keys))
    return Selection(groups)


def _may_lack_untraced(values: Mapping[str, Any], query: Query, scoped: ScopedState) -> bool:
    """Return whether a group may lack pending Workloads only because their ClusterQueue is not known."""
    names = {values["cluster_queue"]} if "cluster_queue" in values else query.named("cluster_queue")
    if names is None:
        return values.get("cohort") is not None or query.named("cohort") is not None
    for name in filter(None, names):
        state = scoped.cluster.queues.get(name)
        if state is None or not scoped.sees_object("ClusterQueue", name) or kueue_may_count_more_pending(state):
            return True
    return False


def _kept_tallies_suffice(query: Query, group_by: _GroupBy) -> bool:
    """Return whether the query treats all the Workloads of a tally alike."""
    if query.search:
        return False
    filtered = [column for column in query.filtered if column in COLUMNS]
    return all(column.name in _TALLIED for column in (*group_by, *filtered))


def _kept_tallies(scoped: ScopedState, query: Query) -> list[Tally]:
    """Return the queues' own tallies that pass the filters. Each is judged by its sample Workload."""
    tallies = visible_tallies(queues_asked(scoped, query), scoped)
    by_sample = {tally.sample: tally for tally in tallies if tally.sample}
    return [by_sample[sample] for sample in keep_matching(by_sample, COLUMNS, query, scoped)]


def _new_tallies(scoped: ScopedState, query: Query, group_by: _GroupBy) -> Steps[list[Tally]]:
    """Return a tally for each group, by counting every Workload that passes the filters and the search."""
    tallies: dict[_GroupKey, Tally] = {}
    for batch in batches(infos_asked(scoped, query), 2048):
        visible = [info for info in batch if is_visible(info, scoped)]
        matching = keep_matching(visible, COLUMNS, query, scoped)
        for info in keep_found(matching, COLUMNS, query, scoped):
            key = _group_key(info, group_by, scoped)
            tally = tallies.get(key)
            if tally is None:
                tally = Tally(info)
                tallies[key] = tally
            findings = scoped.cluster.findings(info)
            tally.count(info, findings[0].reason, never_starts(findings))
        yield
    return list(tallies.values())


def _group_tallies(
    tallies: list[Tally], group_by: _GroupBy, scoped: ScopedState
) -> Steps[dict[_GroupKey, list[Tally]]]:
    tallies_by_key: dict[_GroupKey, list[Tally]] = {}
    if not group_by:
        tallies_by_key[()] = []
    for batch in batches(tallies, 2048):
        for tally in batch:
            if tally.sample:
                key = _group_key(tally.sample, group_by, scoped)
                tallies_by_key.setdefault(key, []).append(tally)
        yield
    return tallies_by_key


def _group_key(info: WorkloadInfo, group_by: _GroupBy, scoped: ScopedState) -> _GroupKey:
    return tuple([column.get(info, scoped) for column in group_by])


def _nulls_last(key: _GroupKey) -> list[tuple[bool, Any]]:
    return [(value is None, value) for value in key]


def _group_name(group: Group, _: ScopedState) -> str | None:
    return "/".join(str(value) for value in group.values.values() if value is not None) or None


def _all_workloads(group: Group, _: ScopedState) -> int | None:
    counts = group.counts
    return counts.tally.workloads if counts.admitted_known and counts.pending_known else None


def _group_column(column: Column[Any]) -> Column[Group]:
    """Return a Workload's column as a column of groups, which is null unless they are grouped by it."""
    return replace(
        column,
        description=f"The group's `{column.name}`, when grouped by it.",
        get=lambda group, _: group.values.get(column.name),
        many=None,
        searched=False,
        brief=True,
    )


_CHOICES = ", ".join(f"`{name}`" for name in _GROUP_BY_COLUMNS)
_column = Columns[Group]()
_SUMMARY = Table(
    "summary",
    "Counts and sums over Workloads: one row, or one for each group. The filters of `workloads` apply first.",
    columns=(
        _column.text("group", "The values grouped by, joined with `/`.", _group_name, place="never"),
        *map(_group_column, _GROUP_BY_COLUMNS.values()),
        _column.number(
            "workloads",
            "All Workloads, finished ones too.",
            _all_workloads,
            own_part=True,
        ),
        *own_parts(count_columns(lambda group: group.counts)),
        _column.text(
            "scope",
            "Whose Workloads are counted: `all`, or `yours` for a tenant.",
            lambda _, scoped: "all" if scoped.sees_all else "yours",
        ),
    ),
    items=InSteps(_select_groups),
    needs=NEEDS,
    uses=USES,
    visible=everyone,
    parameters=(Parameter("group_by", f"Columns to group by: {_CHOICES}.", is_list=True),),
    source_columns=COLUMNS,
    sums_workloads=True,
    tenant_note="Only the Workloads of your namespaces are counted.",
    brief="group,pending,admitted,never_starting,pending_cpu,pending_gpu,oldest_wait_seconds",
)

TABLES = (_SUMMARY,)
