"""Instants, as whole seconds since the epoch."""

import time
from datetime import UTC, datetime
from functools import lru_cache

from .caches import cached_if_short
from .errors import MalformedError, excerpt

_LAST = 253_402_300_799  # The end of the year 9999, past which RFC 3339 has no spelling.


@cached_if_short
def parse_time(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    except (ValueError, OverflowError):
        raise MalformedError(f"{excerpt(text)} is not a time such as 2026-01-31T12:00:00Z") from None


@lru_cache(maxsize=8192)
def format_time(instant: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(max(instant, 0), _LAST)))
