"""Instants, as whole seconds since the epoch."""

import time
from datetime import UTC, datetime
from functools import lru_cache

from .caches import cached_if_short
from .errors import MalformedError, excerpt

_LAST = 253_402_300_799  # The end of the year 9999, past which RFC 3339 has no spelling.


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


@lru_cache(maxsize=8192)
def format_time(instant: float) -> str:
    """Return an instant as RFC 3339 text in UTC, within the years 1970 to 9999."""
    clamped = min(max(instant, 0), _LAST)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(clamped))
