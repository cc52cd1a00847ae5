"""The parameters `from` and `to`, which the tables of the past share."""

import re

from ..history.coverage import FOREVER, TimeRange
from ..model.errors import MalformedError, excerpt
from ..model.times import format_time, parse_time, relative_time
from .declare import Parameter, Query
from .errors import BadQueryError

_MILLISECONDS = re.compile(r"0|[0-9]{11,15}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DECODED_PLUS = re.compile(r"(:[0-9]{2}(?:\.[0-9]+)?) (?=[0-9]{2}:[0-9]{2}$)")
_FORMS = "RFC 3339, `now-7d`, or milliseconds since 1970 as in Grafana's"
RANGE_PARAMETERS = (
    Parameter("from", f"The start of the range: {_FORMS} `${{__from}}`. Unless given, as far back as is known."),
    Parameter("to", f"Its end: {_FORMS} `${{__to}}`. Unless given, now."),
)


def range_asked(query: Query, now: int) -> TimeRange:
    """Return the range of `from` and `to`. It is open on a side that is not given."""
    start = _time_argument(query, "from", now, default=-FOREVER)
    end = _time_argument(query, "to", now, default=FOREVER)
    if start > end:
        raise BadQueryError(f"from ({format_time(start)}) is after to ({format_time(end)})", "from")
    return TimeRange(start, end)


def _time_argument(query: Query, name: str, now: int, default: int) -> int:
    text = query.arguments.get(name)
    return default if text is None else instant_of(name, text, now)


def written_time(text: str) -> int:
    """Return the instant of a date or a time in a query, also as the site writes it. Raises MalformedError."""
    # In an address, the plus of an offset arrives as a space.
    return parse_time(_DECODED_PLUS.sub(r"\1+", text).removesuffix(" UTC"))


def instant_of(name: str, text: str, now: int) -> int:
    """Return the instant that a parameter's text means, or raise an error that shows the forms."""
    relative = relative_time(text, now)
    if relative is not None:
        return relative
    if _MILLISECONDS.fullmatch(text):
        return int(text) // 1000
    try:
        if _DATE.match(text):
            return written_time(text)
    except MalformedError:
        pass
    raise BadQueryError(
        f"{name} must be a time such as 2026-01-31T12:00:00Z or now-7d, "
        f"or milliseconds since 1970 such as 1769860800000, not {excerpt(text)}",
        name,
        plain=f"{excerpt(text)} is not a time. Give one such as 2026-01-31, 2026-01-31 12:00, now or now-7d.",
    )
