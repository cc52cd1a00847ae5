"""A start estimate's range of seconds, in words."""

import math

_SECONDS_IN = {"days": 86_400, "h": 3_600, "min": 60, "s": 1}


def range_text(low: float, high: float) -> str:
    """Return a range of seconds as `in 2 to 9 min`, rounded outwards. An estimate is only ever shown as a range."""
    if high <= 0:
        return "any moment now"
    unit = _range_unit(high)
    earliest = math.floor(low / _SECONDS_IN[unit])
    latest = math.ceil(high / _SECONDS_IN[unit])
    if earliest <= 0:
        return f"within {latest} {unit}"
    return f"in {earliest} to {max(latest, earliest + 1)} {unit}"


def bound_text(seconds: float) -> str:
    """Return a latest start as `within 9 min at the latest`."""
    if seconds <= 0:
        return range_text(0, 0)
    return f"{range_text(0, seconds)} at the latest"


def _range_unit(seconds: float) -> str:
    """Return the largest unit of which there are at least two in that time."""
    for unit, unit_seconds in _SECONDS_IN.items():
        if seconds >= 2 * unit_seconds:
            return unit
    return "s"
