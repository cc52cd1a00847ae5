"""The name of a downloaded file. It tells the view and the range, so that several downloads can be told apart."""

import re

from ..model.times import format_time
from ..tables.catalog import TABLES
from ..tables.time_range import instant_of

_LONGEST_FILTERS = 80
_UNSAFE = re.compile(r"[^A-Za-z0-9.]+")
_NAMING_PARAMETERS = ("namespace", "job", "cluster_queue", "cohort", "search")


def file_name(table: str, pairs: list[tuple[str, str]], now: int) -> str:
    """Return a name such as `usage_by-user_llm_from-2026-01-01_to-2026-02-01.csv`, for a query that is valid."""
    given = {name: text.strip() for name, text in pairs if text.strip() not in ("", "*", ".*", "$__all")}
    parts = [table]
    if "group_by" in given:
        parts.append(_safe(f"by {given['group_by']}"))
    filters = [text for name, text in given.items() if name in TABLES[table].filters or name in _NAMING_PARAMETERS]
    parts.append(_safe(" ".join(filters)))
    for side in ("from", "to"):
        if side in given:
            time = format_time(instant_of(side, given[side], now))
            parts.append(f"{side}-{time.removesuffix('T00:00:00Z').replace(':', '')}")
    return "_".join(filter(None, parts)) + ".csv"


def _safe(text: str) -> str:
    return _UNSAFE.sub("-", text)[:_LONGEST_FILTERS].strip("-.")
