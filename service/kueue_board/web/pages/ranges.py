"""A page's range of time: in words, and the usual ones."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from ...model.times import format_time
from ...tables.errors import BadQueryError
from ...tables.time_range import instant_of
from .cells import clock_text
from .context import PageContext
from .links import href
from .navigation import Tab

_DAY_SECONDS = 86_400
_BARE_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Range(NamedTuple):
    """The values of `from` and `to`. None leaves a side open."""

    start: str | None
    end: str | None = None


class RangeNote(NamedTuple):
    """The range in force, and a link that adds the day which a bare date in `to` leaves out."""

    text: str
    with_last_day: Tab | None


def usual_ranges(now: int) -> dict[str, Range]:
    """Return the ranges by label. They begin at midnight in UTC, and a week begins on Monday."""
    today = datetime.fromtimestamp(now, UTC).date()
    monday = today - timedelta(days=today.weekday())
    first_of_month = today.replace(day=1)
    first_of_last_month = (first_of_month - timedelta(days=1)).replace(day=1)
    return {
        "All": Range(None),
        "Today": Range(_midnight(today)),
        "7 days": Range(_midnight(today - timedelta(days=6))),
        "30 days": Range(_midnight(today - timedelta(days=29))),
        "Last week": Range(_midnight(monday - timedelta(days=7)), _midnight(monday)),
        "This month": Range(_midnight(first_of_month)),
        "Last month": Range(_midnight(first_of_last_month), _midnight(first_of_month)),
    }


def _midnight(day: date) -> str:
    return f"{day.isoformat()}T00:00:00Z"


def range_note(page: str, page_context: PageContext) -> RangeNote | None:
    """Return what the page's `from` and `to` mean, or None if it has neither or they cannot be read."""
    given = {side: page_context.given(side) for side in ("from", "to")}
    try:
        instants = {side: instant_of(side, text, page_context.now) for side, text in given.items() if text}
    except BadQueryError:
        return None
    if not instants:
        return None
    times = {side: clock_text(format_time(instant)) for side, instant in instants.items()}
    text = f"From {times.get('from', 'the start of the record')} until {times.get('to', 'now')}."
    if not _BARE_DATE.fullmatch(given["to"]):
        return RangeNote(text, None)
    next_day, _, _ = format_time(instants["to"] + _DAY_SECONDS).partition("T")
    with_last_day = Tab(f"Include {given['to']}", href(page, page_context.pairs, to=next_day, offset=None))
    return RangeNote(f"{text} That leaves out the day {given['to']}.", with_last_day)
