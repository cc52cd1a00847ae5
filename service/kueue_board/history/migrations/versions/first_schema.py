"""The first schema. A released revision is never edited."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cluster",
        sa.Column("server", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("uid", sa.Text()),
        sa.Column("kept_since", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("server"),
    )
    op.create_table(
        "pod_sets",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "quotas",
        sa.Column("kind", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("flavor", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("resource", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("is_edit", sa.Boolean(), nullable=False),
        sa.Column("before", sa.Text(), nullable=False),
        sa.Column("after", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name", "flavor", "resource", "number"),
    )
    op.create_table(
        "runs",
        sa.Column("workload_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("started", sa.BigInteger(), nullable=False),
        sa.Column("ended", sa.BigInteger()),
        sa.Column("holding", sa.Text(), nullable=False),
        sa.Column("cluster_queue", sa.Text()),
        sa.Column("cohort", sa.Text()),
        sa.Column("waited", sa.BigInteger()),
        sa.Column("ending", sa.Text()),
        sa.Column("resizes", sa.Text()),
        sa.Column("admissions", sa.BigInteger(), nullable=False),
        sa.Column("estimated", sa.Boolean(), nullable=False),
        sa.Column("end_known", sa.Boolean(), nullable=False),
        sa.Column("ended_by_deletion", sa.Boolean(), nullable=False),
        sa.Column("message", sa.Text()),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.Column("user", sa.Text()),
        sa.Column("local_queue", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("family", sa.Text()),
        sa.Column("lasting", sa.Boolean(), nullable=False),
        sa.Column("untimed_preemptions", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("workload_id", "number"),
    )
    op.create_index("ix_runs_time", "runs", ["lasting", "started", "ended"])
    op.create_index(
        "ix_runs_untimed",
        "runs",
        ["ended"],
        sqlite_where=sa.text("untimed_preemptions > 0"),
        postgresql_where=sa.text("untimed_preemptions > 0"),
    )
    op.create_table(
        "timeline",
        sa.Column("workload_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("event", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("workload_id", "time", "event"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_timeline_namespace", "timeline", ["namespace", "time", "workload_id"])
    op.create_index("ix_timeline_time", "timeline", ["time", "workload_id"])
    op.create_table(
        "watched",
        sa.Column("writer", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("namespace", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("since", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("until", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("writer", "namespace", "since"),
    )
    op.create_table(
        "workloads",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("workload", sa.Text()),
        sa.Column("uid", sa.Text()),
        sa.Column("job", sa.Text()),
        sa.Column("job_kind", sa.Text()),
        sa.Column("job_uid", sa.Text()),
        sa.Column("user", sa.Text()),
        sa.Column("local_queue", sa.Text()),
        sa.Column("cluster_queue", sa.Text()),
        sa.Column("created", sa.BigInteger()),
        sa.Column("priority", sa.BigInteger()),
        sa.Column("priority_class", sa.Text()),
        sa.Column("pod_sets", sa.BigInteger()),
        sa.Column("time_limit", sa.BigInteger()),
        sa.Column("service", sa.Boolean(), nullable=False),
        sa.Column("replaces", sa.Text()),
        sa.Column("has_variants", sa.Boolean(), nullable=False),
        sa.Column("variant_of", sa.Text()),
        sa.Column("first_seen", sa.BigInteger(), nullable=False),
        sa.Column("gone_at", sa.BigInteger()),
        sa.Column("deletion_seen", sa.Boolean(), nullable=False),
        sa.Column("past_run_seconds", sa.BigInteger(), nullable=False),
        sa.Column("evictions", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("observed", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_workloads_created", "workloads", ["created"])
    op.create_index("ix_workloads_gone_at", "workloads", ["gone_at"])
    op.create_index("ix_workloads_job", "workloads", ["job"])
    op.create_index("ix_workloads_pod_sets", "workloads", ["pod_sets"])
    op.create_index("ix_workloads_uid", "workloads", ["uid"])
    op.create_index("ix_workloads_workload", "workloads", ["workload"])
