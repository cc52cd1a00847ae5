"""What the record lacks, and why."""

from collections.abc import Sequence

from ..history.coverage import TimeRange
from ..history.location import is_postgres
from ..history.questions import RecordError
from ..history.record import Record
from ..model.times import format_time
from .units import listing


def describe_failure(error: RecordError, for_administrator: bool) -> str:
    """Return a sentence for a record that cannot be written or read. Only administrators are told where it is."""
    effect = "The record of past runs is out of order, so some of them may be missing"
    return f"{effect}: {error}." if for_administrator else f"{effect}."


def describe_record(record: Record, for_administrator: bool) -> str | None:
    """Return where a service's record is kept and what it covers, or what is wrong with it."""
    if record.failure:
        return describe_failure(record.failure, for_administrator)
    if record.state == "absent":
        return "With --history none, past runs are kept in memory, and a restart forgets the deleted ones."
    if record.location is None:
        return "The record opens once Workloads and Namespaces have been read."
    if not for_administrator:
        return None
    if is_postgres(record.location):
        place = f"in PostgreSQL for {record.settings.days} days, and shared by the replicas"
    else:
        place = f"in {record.location} for {record.settings.days} days. They cover only what this replica has watched"
    return " ".join(filter(None, [f"Past runs are kept {place}.", record.settings.notice]))


def describe_gaps(gaps: Sequence[TimeRange], asked: TimeRange, now: int) -> str:
    """Return a sentence for the parts of a range in which Workloads were not watched."""
    first = gaps[0]
    if first.start == asked.start and first.end >= min(asked.end, now + 1):
        return "Nothing was recorded in this range, so Workloads that have been deleted are missing."
    if len(gaps) == 1 and first.start == asked.start:
        return f"Complete only since {format_time(first.end)}. Before that, Workloads that were deleted are missing."
    spans = listing((_span(gap, asked, now) for gap in gaps), most=4)
    return f"Nothing was recorded {spans}. Workloads that were deleted then are missing or cut short."


def _span(gap: TimeRange, asked: TimeRange, now: int) -> str:
    if gap.start == asked.start:
        return f"before {format_time(gap.end)}"
    if gap.end > now:
        return f"after {format_time(gap.start)}"
    return f"from {format_time(gap.start)} to {format_time(gap.end)}"
