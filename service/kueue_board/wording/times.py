"""Instants as people say them. The columns of times have the exact ones."""

from datetime import datetime

from ..model.times import format_time
from .units import duration


def time_of_day(instant: float) -> str:
    """Return an instant as `06:23 UTC on 25 Dec 2026`."""
    moment = datetime.fromisoformat(format_time(instant))
    return f"{moment:%H:%M} UTC on {moment.day} {moment:%b %Y}"


def ago(instant: float, now: float) -> str:
    """Return a past instant as `10 min 18 s ago`."""
    return f"{duration(max(0, now - instant))} ago"
