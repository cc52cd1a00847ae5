"""`status` and `tables`: the service about itself."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...diagnosis.reasons.codes import Tone
from ...model import kinds
from ...model.release_evidence import format_gates
from ...model.view import SourceStatus, State
from ...scope import ScopedState
from ...wording.record import describe_record
from ...wording.release import beyond_the_model, release_in_use
from ..declare import Column, Columns, Link, Query, Table, everyone
from ..health import Source, clock_notes, describe, fault_notes, poll_notes, sources_of

_WORST_FIRST: tuple[State, ...] = ("loading", "unavailable", "stale", "forbidden", "absent", "ok")
_TONES: dict[State, Tone] = {
    "ok": "ok",
    "loading": "waiting",
    "stale": "waiting",
    "forbidden": "blocked",
    "unavailable": "blocked",
    "absent": "unknown",
}


class SourceSummary(NamedTuple):
    """How the reading of one kind goes, over all the namespaces that the caller sees."""

    kind: kinds.Kind[Any]
    parts: list[Source]
    """One, or one for each namespace that is read."""

    @property
    def statuses(self) -> list[SourceStatus]:
        return [part.source_status for part in self.parts]

    @property
    def state(self) -> State:
        """The worst of the parts' states."""
        return min((status.state for status in self.statuses), key=_WORST_FIRST.index)

    @property
    def last_success(self) -> int | None:
        """The oldest of the parts' last successes."""
        return min((status.last_success for status in self.statuses if status.last_success), default=None)

    @property
    def api_version(self) -> str | None:
        return next((status.api_version for status in self.statuses if status.api_version), None)

    def objects(self, scoped: ScopedState) -> int | None:
        """Return how many objects are held, or None if they are unread. A tenant counts only its namespaces'."""
        if not any(status.loaded for status in self.statuses):
            return None
        if self.kind is kinds.BOUND_PODS:
            return _count_bound_pods(scoped)
        if not scoped.sees_all and not self.kind.namespaced:
            return None
        by_namespace = scoped.view.records[self.kind]
        return sum(len(records) for namespace, records in by_namespace.items() if scoped.sees(namespace))


def _count_bound_pods(scoped: ScopedState) -> int | None:
    """Return how many Pods are on Nodes. They are kept only as each Node's sums, which no tenant sees."""
    usage_by_node = scoped.view.node_usage
    if usage_by_node is None or not scoped.sees_all:
        return None
    return sum(usage.requested.get("pods", 0) for usage in usage_by_node.values())


def source_summaries(scoped: ScopedState) -> Iterator[SourceSummary]:
    """Yield a summary for each kind that is read for this caller."""
    for kind in kinds.ALL:
        parts = sources_of([kind], scoped)
        if parts:
            yield SourceSummary(kind, parts)


def _trouble_notes(summary: SourceSummary, scoped: ScopedState) -> list[str]:
    """Return what is wrong with a source. Once the visibility API has answered, that is said queue by queue."""
    troubled = [part for part in summary.parts if part.source_status.state != "ok"]
    if summary.kind is kinds.VISIBILITY and summary.statuses[0].loaded:
        with_message = [part for part in troubled if part.source_status.message]
        return poll_notes(scoped, Query()) or list(describe(with_message, scoped))
    return [*describe(troubled, scoped), *fault_notes([summary.kind], scoped)]


def _message(summary: SourceSummary, scoped: ScopedState) -> str | None:
    notes = _trouble_notes(summary, scoped)
    remarks = [status.message for status in summary.statuses if status.state == "ok" and status.message]
    notes += dict.fromkeys(remarks)
    if summary.kind is kinds.WORKLOADS:
        notes += clock_notes(scoped)
    return " ".join(notes) or None


def _age_seconds(summary: SourceSummary, scoped: ScopedState) -> int | None:
    if summary.last_success is None:
        return None
    return max(0, scoped.now - summary.last_success)


class StatusRow(NamedTuple):
    """One row of `status`."""

    source: str
    state: State
    message: str | None
    api_version: str | None = None
    objects: int | None = None
    last_success: int | None = None
    age_seconds: int | None = None
    kueue_version: str | None = None
    feature_gates: str | None = None


def _status_rows(scoped: ScopedState, _query: Query) -> Iterator[StatusRow]:
    for summary in source_summaries(scoped):
        yield StatusRow(
            source=summary.kind.source,
            state=summary.state,
            message=_message(summary, scoped),
            api_version=summary.api_version,
            objects=summary.objects(scoped),
            last_success=summary.last_success,
            age_seconds=_age_seconds(summary, scoped),
        )
    if scoped.record.settings.writes:
        yield _history_row(scoped)
    view = scoped.view
    yield StatusRow(
        source="release",
        state="ok",
        message=" ".join([release_in_use(view), *beyond_the_model(view)]),
        kueue_version=str(view.release),
        feature_gates=format_gates(view.feature_gates) or None,
    )


def _history_row(scoped: ScopedState) -> StatusRow:
    record = scoped.record
    written_at = record.written_at
    age_seconds = None if written_at is None else max(0, scoped.now - written_at)
    message = describe_record(record, scoped.sees_all)
    return StatusRow("history", record.state, message, last_success=written_at, age_seconds=age_seconds)


_status = Columns[StatusRow]()
STATUS = Table(
    "status",
    "How each source is read, how the record is kept, and Kueue's release: a row each. It always answers 200.",
    columns=(
        _status.name(
            "source", "The resource that is read, `visibility`, `history` or `release`.", lambda row, _: row.source
        ),
        _status.text(
            "state",
            "`ok`, `loading`, `stale`, `forbidden`, `unavailable` or `absent`.",
            lambda row, _: row.state,
            tones=_TONES,
        ),
        _status.text("api_version", "The version that it is read in.", lambda row, _: row.api_version),
        _status.number("objects", "How many are held; for a tenant, of its own.", lambda row, _: row.objects),
        _status.time("last_success", "When it was last known to be current.", lambda row, _: row.last_success),
        _status.number(
            "age_seconds",
            "The time since then. A quiet source is confirmed twice a minute.",
            lambda row, _: row.age_seconds,
            "seconds",
        ),
        _status.text(
            "message",
            "What is wrong, and what would mend it. For `release`, the evidence.",
            lambda row, _: row.message,
            prose=True,
        ),
        _status.text(
            "kueue_version",
            "For `release`: the one whose rules apply, as `0.19.2`, `0.19` or `0.16 to 0.19`.",
            lambda row, _: row.kueue_version,
        ),
        _status.text(
            "feature_gates",
            "For `release`: those that Kueue's configuration or command line sets, as `Name=true,…`.",
            lambda row, _: row.feature_gates,
            is_list=True,
        ),
    ),
    items=_status_rows,
    visible=everyone,
    tenant_note="Only the objects of your namespaces are counted.",
)


class TableColumn(NamedTuple):
    table: Table[Any]
    column: Column[Any]


_schema = Columns[TableColumn]()
_SCHEMA_COLUMNS = (
    _schema.name("table", "The table.", lambda row, _: row.table.name, link=Link("table")),
    _schema.name("column", "The column.", lambda row, _: row.column.name),
    _schema.text("type", "`string`, `number`, `boolean` or `time` (RFC 3339).", lambda row, _: row.column.type),
    _schema.text(
        "unit",
        "`cores`, `bytes`, `seconds`, `ratio`, or `base units`: cores, bytes or a count, by the resource.",
        lambda row, _: row.column.unit,
    ),
    _schema.text("description", "What it holds.", lambda row, _: row.column.description, prose=True),
)


def table_of_tables(others: Sequence[Table[Any]]) -> Table[TableColumn]:
    """Return `tables`, which lists the columns of the others and then its own."""

    def rows(_scoped: ScopedState, _query: Query) -> Iterator[TableColumn]:
        for table in (*others, itself):
            for column in table.columns:
                yield TableColumn(table, column)

    itself = Table(
        "tables", "One row for each column of each table.", _SCHEMA_COLUMNS, rows, visible=everyone, tenant_note=None
    )
    return itself
