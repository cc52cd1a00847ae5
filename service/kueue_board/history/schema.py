"""The record's tables. A change here needs a revision in `migrations/versions`, which a test compares with it.

Times are seconds since the epoch. Keys follow from the objects, so every writer makes the same rows.
"""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Dialect, Index, MetaData, Table, Text, TypeDecorator, text

REVISION = "1"
VERSION_TABLE = "kueue_board_version"
LASTING_SECONDS = 86_400
"""Runs of up to this length are found by their start alone. The longer ones are few, and are indexed apart."""
_LARGEST = 2**63 - 1


class Name(TypeDecorator[str]):
    """Text from an object or a caller. PostgreSQL refuses the character NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Number(TypeDecorator[int]):
    """A number from an object. Files may hold one that no column can."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> int | None:
        return value and max(-_LARGEST, min(value, _LARGEST))


def _required(name: str, column_type: Any) -> Column[Any]:
    return Column(name, column_type, nullable=False)


def _key(name: str, column_type: Any) -> Column[Any]:
    return Column(name, column_type, primary_key=True, autoincrement=False)


metadata = MetaData()

cluster = Table("cluster", metadata, _key("server", Text), Column("uid", Text), _required("kept_since", BigInteger))
"""One row: the cluster that this is the record of, and the time before which Workloads have been deleted from it."""

workloads = Table(
    "workloads",
    metadata,
    _key("id", BigInteger),
    _required("namespace", Name),
    Column("workload", Name, index=True),
    Column("uid", Name, index=True),
    Column("job", Name, index=True),
    Column("job_kind", Name),
    Column("job_uid", Name),
    Column("user", Name),
    Column("local_queue", Name),
    Column("cluster_queue", Name),
    Column("created", BigInteger, index=True),
    Column("priority", Number),
    Column("priority_class", Name),
    Column("pod_sets", BigInteger, index=True),
    Column("time_limit", Number),
    _required("service", Boolean),
    Column("replaces", Name),
    _required("has_variants", Boolean),
    Column("variant_of", Name),
    _required("first_seen", BigInteger),
    Column("gone_at", BigInteger, index=True),
    _required("deletion_seen", Boolean),
    _required("past_run_seconds", Number),
    _required("evictions", Number),
    _required("version", Text),
    _required("observed", Text),
)
"""The fields of `WorkloadLog`. The last two are JSON."""

pod_sets = Table("pod_sets", metadata, _key("id", BigInteger), _required("spec", Text))

runs = Table(
    "runs",
    metadata,
    _key("workload_id", BigInteger),
    _key("number", BigInteger),
    # The fields of `AdmittedRun`. The holding and the resizes are JSON.
    _required("started", Number),
    Column("ended", BigInteger),
    _required("holding", Text),
    Column("cluster_queue", Name),
    Column("cohort", Name),
    Column("waited", Number),
    Column("ending", Text),
    Column("resizes", Text),
    _required("admissions", Number),
    _required("estimated", Boolean),
    _required("end_known", Boolean),
    _required("ended_by_deletion", Boolean),
    Column("message", Name),
    # Copies from its Workload, so that sums need no join.
    _required("namespace", Name),
    Column("job", Name),
    Column("user", Name),
    Column("local_queue", Name),
    # What follows from the log: see `rows.py`.
    Column("reason", Name),
    Column("family", Name),
    _required("lasting", Boolean),
    _required("untimed_preemptions", Number),
    Index("ix_runs_time", "lasting", "started", "ended"),
    Index(
        "ix_runs_untimed",
        "ended",
        sqlite_where=text("untimed_preemptions > 0"),
        postgresql_where=text("untimed_preemptions > 0"),
    ),
)

timeline = Table(
    "timeline",
    metadata,
    _key("workload_id", BigInteger),
    _key("time", Number),
    _key("event", Text),
    _required("namespace", Name),
    Index("ix_timeline_time", "time", "workload_id"),
    Index("ix_timeline_namespace", "namespace", "time", "workload_id"),
    sqlite_with_rowid=False,
)
"""When each Workload had a transition, by which a page of the timeline finds its logs."""

quotas = Table(
    "quotas",
    metadata,
    _key("kind", Text),
    _key("name", Name),
    _key("flavor", Name),
    _key("resource", Name),
    _key("number", BigInteger),
    _required("time", BigInteger),
    _required("is_edit", Boolean),
    _required("before", Text),
    _required("after", Text),
)
"""Each value that a quota has had, as JSON. The value that it had when it was first seen is no edit."""

watched = Table(
    "watched",
    metadata,
    _key("writer", Text),
    _key("namespace", Name),
    _key("since", BigInteger),
    _required("until", BigInteger),
)
"""The periods in which each process was watching."""
