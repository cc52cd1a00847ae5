"""A column's heading and one value of a row, as a person would read them."""

from collections.abc import Mapping
from typing import Any

from ..model.quantity import is_bytes
from .units import decimal, duration, size

UNKNOWN = "-"
_SPELLINGS = {"cluster queue": "ClusterQueue", "local queue": "LocalQueue", "cpu": "CPU", "gpu": "GPU", "api ": "API "}


def label_of(name: str) -> str:
    """Return a name as a heading: `pending_memory_bytes` becomes `Pending memory`."""
    without_unit = name.removesuffix("_seconds").removesuffix("_bytes")
    label = without_unit.replace("_", " ").replace("-", " ")
    for words, spelling in _SPELLINGS.items():
        label = label.replace(words, spelling)
    return label[:1].upper() + label[1:]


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
