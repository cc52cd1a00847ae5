"""What the tables of the past share: `from` and `to`, the choice of logs, and how far back they are complete."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Unpack

from ..history.past import Past
from ..history.workload_log import WorkloadLog
from ..model.errors import MalformedError, excerpt
from ..model.steps import batches
from ..model.times import format_time, parse_time
from ..scope import ScopedState
from .declare import Column, Display, Parameter, Query, stored
from .errors import BadQueryError

_MILLISECONDS = re.compile(r"0|[0-9]{11,15}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DECODED_PLUS = re.compile(r"(:[0-9]{2}(?:\.[0-9]+)?) (?=[0-9]{2}:[0-9]{2}$)")
_FOREVER = 2**62
_FORMS = "RFC 3339, or milliseconds since 1970 as in Grafana's"
RANGE_PARAMETERS = (
    Parameter("from", f"The start of the range: {_FORMS} `${{__from}}`. Unless given, as far back as is known."),
    Parameter("to", f"Its end: {_FORMS} `${{__to}}`. Unless given, now."),
)


class TimeRange(NamedTuple):
    """Seconds since the epoch. A range includes its start and not its end, so that adjacent ones add up."""

    start: int
    end: int


def range_asked(query: Query) -> TimeRange:
    """Return the range of `from` and `to`. It is open on a side that is not given."""
    start = _time_argument(query, "from", default=-_FOREVER)
    end = _time_argument(query, "to", default=_FOREVER)
    if start > end:
        raise BadQueryError(f"from ({format_time(start)}) is after to ({format_time(end)})")
    return TimeRange(start, end)


def _time_argument(query: Query, name: str, default: int) -> int:
    text = query.arguments.get(name)
    if text is None:
        return default
    if _MILLISECONDS.fullmatch(text):
        return int(text) // 1000
    try:
        if _DATE.match(text):
            # In an address, the plus of an offset arrives as a space.
            return parse_time(_DECODED_PLUS.sub(r"\1+", text))
    except MalformedError:
        pass
    raise BadQueryError(
        f"{name} must be a time such as 2026-01-31T12:00:00Z, or milliseconds since 1970 such as 1769860800000, "
        f"not {excerpt(text)}"
    )


def log_column(name: str, description: str, path: str = "", **display: Unpack[Display]) -> Column[Any]:
    """Return a column for a name that is stored under the column's own name, in the item or at `path` within it."""
    return stored(name, "string", description, path + name, searched=True, **display)


def logs_asked(past: Past, scoped: ScopedState, query: Query, size: int) -> Iterator[Sequence[WorkloadLog]]:
    """Yield, in batches, the logs of the namespaces that the caller sees and has asked for."""
    asked = query.named("namespace")
    namespaces = scoped.scope.namespaces if asked is None else frozenset(filter(scoped.sees, asked))
    for batch in batches(past.logs.values(), size):
        if namespaces is None:
            yield batch
        else:
            yield [log for log in batch if log.namespace in namespaces]


def coverage_notes(past: Past, asked: TimeRange, scoped: ScopedState) -> list[str]:
    """Return a sentence if the record does not cover the whole range."""
    if scoped.view.from_files:
        if asked.start > scoped.now:
            return [f"The files show the cluster at {format_time(scoped.now)}, which is before this range."]
        return ["Only what the files' Workloads, Jobs and Events still tell is known: deleted ones are missing."]
    if past.complete_since is None or asked.start >= past.complete_since:
        return []
    since = format_time(past.complete_since)
    return [f"Complete only since {since}. Before that, Workloads that were deleted are missing."]
