"""Instants, as whole seconds since the epoch."""

import re
import time
from calendar import monthrange
from datetime import UTC, datetime
from functools import lru_cache

from .caches import cached_if_short
from .errors import MalformedError, excerpt

_LAST = 253_402_300_799  # The end of the year 9999, past which RFC 3339 has no spelling.
_RELATIVE = re.compile(r"now(?:-([0-9]{1,9})([smhdwMy]))?")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_UNIT_MONTHS = {"M": 1, "y": 12}


@cached_if_short
def parse_time(text: str) -> int:
    """Return an ISO 8601 time as an instant. One without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
        return int(moment.timestamp())
    except (ValueError, OverflowError):
        raise MalformedError(f"{excerpt(text)} is not a time such as 2026-01-31T12:00:00Z") from None


def relative_time(text: str, now: int) -> int | None:
    """Return the instant that Grafana means by `now` or such as `now-7d`, or None for any other text."""
    match = _RELATIVE.fullmatch(text)
    if match is None:
        return None
    count = int(match[1] or 0)
    unit = match[2] or "s"
    if unit in _UNIT_SECONDS:
        return max(0, now - count * _UNIT_SECONDS[unit])

    moment = datetime.fromtimestamp(now, UTC)
    year, month_index = divmod(moment.year * 12 + moment.month - 1 - count * _UNIT_MONTHS[unit], 12)
    if year < 1970:
        return 0
    _, days_in_month = monthrange(year, month_index + 1)
    return int(moment.replace(year=year, month=month_index + 1, day=min(moment.day, days_in_month)).timestamp())


@lru_cache(maxsize=8192)
def format_time(instant: float) -> str:
    """Return an instant as RFC 3339 text in UTC, within the years 1970 to 9999."""
    clamped = min(max(instant, 0), _LAST)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(clamped))
