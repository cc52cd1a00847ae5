"""Reading a request's parameters."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..model.errors import MalformedError, excerpt
from ..model.kubectl_names import split_kind
from ..model.times import parse_time
from .declare import Column, Parameter, Query, Table
from .errors import BadQueryError

DEFAULT_LIMIT = 5_000
MOST_ROWS = 100_000
MOST_OFFSET = 10**9
MOST_VALUES = 2_000
FORMATS = ("json", "csv")
COMMON = (
    Parameter(
        "search", "Keep the rows in which a name contains this text, in any case. `job.batch/NAME` finds `NAME`."
    ),
    Parameter("sort", "Columns to sort by; `-` in front descends. Nulls come last.", is_list=True),
    Parameter("columns", "The columns to return, in this order.", is_list=True),
    Parameter("limit", f"At most this many rows: {DEFAULT_LIMIT:,} unless given, {MOST_ROWS:,} at most."),
    Parameter("offset", "Skip this many rows."),
    Parameter("format", "`json` or `csv`."),
    Parameter("if_closed", "`warn` answers a tenant with no rows and `meta.warning`, where it would get a 403."),
)
_EVERYTHING = ("*", ".*", "$__all")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,10}")


def split_list(name: str, raws: Iterable[str]) -> list[str]:
    """Commas, repeated keys and Grafana's `{a,b}`. No values means no restriction."""
    values = []
    for raw in map(str.strip, raws):
        inner = raw[1:-1] if raw.startswith("{") and raw.endswith("}") else raw
        values += [value for value in map(str.strip, inner.split(",")) if value]
    if len(values) > MOST_VALUES:
        raise BadQueryError(f"{name} has {len(values):,} values; at most {MOST_VALUES:,} are taken")
    return [] if any(value in _EVERYTHING for value in values) else list(dict.fromkeys(values))


def parse_query(table: Table[Any], pairs: Iterable[tuple[str, str]]) -> Query:
    given: dict[str, list[str]] = {}
    for key, value in pairs:
        given.setdefault(key, []).append(value)
    parameters = {parameter.name: parameter for parameter in (*table.parameters, *COMMON)}
    filters: dict[Column[Any], frozenset[object]] = {}
    plain: dict[str, str] = {}
    for key, raws in given.items():
        if key in parameters:
            if single := _single(parameters[key], raws):
                plain[key] = single
        elif key not in table.filters:
            choices = ", ".join((*parameters, *table.filters))
            raise BadQueryError(f"{table.name} has no parameter {excerpt(key)}; choose from: {choices}")
        elif values := split_list(key, raws):
            filters[table.filters[key]] = _filter_values(table.filters[key], values, raws)
    output = plain.get("format", "json")
    if output not in FORMATS:
        raise BadQueryError(f"format cannot be {excerpt(output)}; choose from: {', '.join(FORMATS)}")
    if plain.get("if_closed", "warn") != "warn":
        raise BadQueryError(f"if_closed can only be warn, not {excerpt(plain['if_closed'])}")
    if "if_closed" in plain and output != "json":
        raise BadQueryError("if_closed needs the format json, which has a warning")
    orders = split_list("sort", [plain.get("sort", "")])
    shown = split_list("columns", [plain.get("columns", "")])
    return Query(
        filters=filters,
        arguments={each.name: plain[each.name] for each in table.parameters if each.name in plain},
        search=split_kind(plain["search"])[1].casefold() if "search" in plain else None,
        sort=[(choose(table.by_name, "sort", order.removeprefix("-")), order.startswith("-")) for order in orders],
        columns=[choose(table.by_name, "columns", name) for name in shown] or table.columns,
        limit=whole_number("limit", plain.get("limit", str(DEFAULT_LIMIT)), 0, MOST_ROWS),
        offset=whole_number("offset", plain.get("offset", "0"), 0, MOST_OFFSET),
        format=output,
        warn_if_closed="if_closed" in plain,
    )


def _single(parameter: Parameter, raws: list[str]) -> str | None:
    if parameter.is_list:
        if parameter.if_only_commas and set("".join(raws)) - {" "} == {","}:
            raise BadQueryError(parameter.if_only_commas)
        return ",".join(split_list(parameter.name, raws))
    values = {raw.strip() for raw in raws} - {"", *_EVERYTHING}
    if len(values) > 1:
        raise BadQueryError(f"{parameter.name} takes one value, and was given {len(values)}")
    return values.pop() if values else None


def choose(columns: Mapping[str, Column[Any]], parameter: str, name: str) -> Column[Any]:
    if name not in columns:
        raise BadQueryError(f"{parameter} cannot be {excerpt(name)}; choose from: {', '.join(columns)}")
    return columns[name]


def whole_number(name: str, text: str, least: int, most: int) -> int:
    if not _WHOLE_NUMBER.fullmatch(text) or not least <= int(text) <= most:
        raise BadQueryError(f"{name} must be a whole number from {least} to {most}, not {excerpt(text)}")
    return int(text)


def _filter_values(column: Column[Any], values: list[str], raws: list[str]) -> frozenset[object]:
    if column.type == "string":
        # Some text has commas of its own.
        return frozenset(values if column.searched else (*values, *raws))
    return frozenset(_typed(column, value) for value in values)


def _typed(column: Column[Any], text: str) -> object:
    try:
        if column.type == "boolean":
            return {"true": True, "false": False}[text.lower()]
        if column.type == "time":
            return parse_time(text)
        if math.isfinite(number := float(text)):
            return number
    except (KeyError, ValueError, MalformedError):
        pass
    wanted = {"boolean": "true or false", "time": "a time such as 2026-01-31T12:00:00Z"}.get(column.type, "a number")
    raise BadQueryError(f"{column.name} must be {wanted}, not {excerpt(text)}")
