"""Every table, by name. Each module here declares a few; this order is that of the reference and of `tables`."""

from collections.abc import Mapping
from typing import Any

from ...model.errors import excerpt
from ..declare import Table
from ..errors import NoSuchTableError
from . import (
    capacity,
    dry_run,
    fair_share,
    jobs,
    options,
    parts,
    problems,
    queues,
    quotas,
    replay,
    runs,
    service,
    setup,
    summary,
    timeline,
    usage,
    what_if,
    why,
    workers,
    workloads,
)

_DECLARED: tuple[Table[Any], ...] = (
    *workloads.TABLES,
    *jobs.TABLES,
    *why.TABLES,
    *dry_run.TABLES,
    *options.TABLES,
    *summary.TABLES,
    *queues.TABLES,
    *quotas.TABLES,
    *capacity.TABLES,
    problems.PROBLEMS,
    *setup.TABLES,
    *workers.TABLES,
    *parts.TABLES,
    fair_share.FAIR_SHARE,
    *what_if.TABLES,
    replay.REPLAY,
    usage.USAGE,
    runs.RUNS,
    timeline.TIMELINE,
    service.STATUS,
)
TABLES: Mapping[str, Table[Any]] = {table.name: table for table in (*_DECLARED, service.table_of_tables(_DECLARED))}


def table_named(name: str) -> Table[Any]:
    """Return a table, or raise an error that lists them all."""
    if name not in TABLES:
        raise NoSuchTableError(f"there is no table {excerpt(name)}; choose from: {', '.join(TABLES)}")
    return TABLES[name]
