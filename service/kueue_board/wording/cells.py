"""One value of a row, as a person would read it."""

from collections.abc import Mapping
from typing import Any

from ..model.quantity import is_bytes
from .units import decimal, duration, size

UNKNOWN = "-"


def cell_text(row: Mapping[str, Any], name: str, unit: str | None) -> str:
    """Return the value of a row's column as text, in the column's unit."""
    value = row[name]
    if value is None:
        return UNKNOWN
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    if unit == "bytes" or (unit == "base units" and is_bytes(row.get("resource") or "")):
        return size(value) if value else "0"
    if unit == "seconds":
        return duration(value)
    if unit == "ratio":
        return f"{value:.0%}"
    if 0 < abs(value) < 0.001:
        return f"{value:.2g}"  # Not as 0, which for a weight has a meaning of its own.
    return decimal(value)
