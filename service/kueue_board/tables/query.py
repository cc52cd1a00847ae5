"""Reading a request's parameters into a `Query`. Each is a parameter of the table, a common one, or a filter."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..model.errors import MalformedError, excerpt
from ..model.kubectl_names import split_kind
from .declare import Column, Comparison, Parameter, Query, SortKey, Table
from .errors import BadQueryError
from .time_range import instant_of, written_time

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
_WILDCARDS = ("*", ".*", "$__all")
"""What Grafana sends for a variable's "All"."""
_WHOLE_NUMBER = re.compile(r"[0-9]{1,10}")
_EXPECTED = {"boolean": "true or false", "time": "a time such as 2026-01-31T12:00:00Z", "number": "a number"}


def parse_query(table: Table[Any], pairs: Iterable[tuple[str, str]]) -> Query:
    """Return the query that a request's parameters make. Raise `BadQueryError` for the first that is wrong."""
    texts_by_name: dict[str, list[str]] = {}
    for name, text in pairs:
        texts_by_name.setdefault(name, []).append(text)

    parameters = {parameter.name: parameter for parameter in (*table.parameters, *COMMON)}
    given: dict[str, str] = {}
    filters: dict[Column[Any], frozenset[object]] = {}
    comparisons: list[Comparison] = []
    for name, texts in texts_by_name.items():
        if name in parameters:
            value = _parameter_value(parameters[name], texts)
            if value:
                given[name] = value
        elif name in table.filters:
            column = table.filters[name]
            wanted = _filter_values(column, texts)
            if wanted:
                filters[column] = wanted
        elif name in table.comparisons:
            column, operator = table.comparisons[name]
            text = _parameter_value(Parameter(name, "A bound."), texts)
            if text:
                comparisons.append(Comparison(column, operator, _bound(name, column, text)))
        else:
            raise _unknown_parameter(table, name, parameters)

    output_format = _output_format(given)
    return Query(
        filters=filters,
        arguments={parameter.name: given[parameter.name] for parameter in table.parameters if parameter.name in given},
        search=_search_text(given.get("search")),
        sort=_sort_keys(table, given.get("sort", "")),
        columns=_chosen_columns(table, given.get("columns", "")) or table.columns,
        limit=whole_number("limit", given.get("limit", str(DEFAULT_LIMIT)), 0, MOST_ROWS),
        offset=whole_number("offset", given.get("offset", "0"), 0, MOST_OFFSET),
        format=output_format,
        warn_if_closed="if_closed" in given,
        comparisons=tuple(comparisons),
    )


def split_list(name: str, texts: Iterable[str]) -> list[str]:
    """Return the distinct values of a list, which may use commas, repeated keys and Grafana's `{a,b}`.

    An empty result means no restriction, and a wildcard gives one.
    """
    values = []
    for text in map(str.strip, texts):
        in_braces = text.startswith("{") and text.endswith("}")
        inner = text[1:-1] if in_braces else text
        values += [value for value in map(str.strip, inner.split(",")) if value]
    if len(values) > MOST_VALUES:
        raise BadQueryError(f"{name} has {len(values):,} values; at most {MOST_VALUES:,} are taken")
    if any(value in _WILDCARDS for value in values):
        return []
    return list(dict.fromkeys(values))


def choose(columns: Mapping[str, Column[Any]], parameter: str, name: str) -> Column[Any]:
    """Return the column that a parameter names, or raise an error that lists the choices."""
    if name not in columns:
        raise BadQueryError(f"{parameter} cannot be {excerpt(name)}; choose from: {', '.join(columns)}", parameter)
    return columns[name]


def whole_number(name: str, text: str, least: int, most: int) -> int:
    """Return a parameter's value as a number, or raise an error that gives the range."""
    if not _WHOLE_NUMBER.fullmatch(text) or not least <= int(text) <= most:
        raise BadQueryError(f"{name} must be a whole number from {least} to {most}, not {excerpt(text)}", name)
    return int(text)


def _unknown_parameter(table: Table[Any], name: str, parameters: Iterable[str]) -> BadQueryError:
    column_name, separator, _operator = name.partition("__")
    if separator and column_name in table.filters:
        return BadQueryError(
            f"{table.name} has no parameter {excerpt(name)}; the comparisons are NAME__gte and NAME__lte, "
            "on a column of numbers or times"
        )
    choices = ", ".join((*parameters, *table.filters))
    return BadQueryError(f"{table.name} has no parameter {excerpt(name)}; choose from: {choices}")


def _bound(name: str, column: Column[Any], text: str) -> float | str:
    """Return the checked bound of a comparison."""
    if column.type == "time":
        instant_of(name, text, now=0)
        return text
    number = _finite_number(text)
    if number is None:
        raise BadQueryError(f"{name} must be a number, not {excerpt(text)}", name)
    return number


def _finite_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _parameter_value(parameter: Parameter, texts: list[str]) -> str:
    """Return a parameter's one value, or its list joined with commas. An empty result counts as not given."""
    if parameter.is_list:
        characters = set("".join(texts)) - {" "}
        if parameter.if_only_commas and characters == {","}:
            raise BadQueryError(parameter.if_only_commas)
        return ",".join(split_list(parameter.name, texts))

    values = {text.strip() for text in texts} - {"", *_WILDCARDS}
    if len(values) > 1:
        raise BadQueryError(f"{parameter.name} takes one value, and was given {len(values)}")
    return values.pop() if values else ""


def _output_format(given: Mapping[str, str]) -> str:
    """Return the format, after checking it and `if_closed`, which depends on it."""
    output_format = given.get("format", "json")
    if output_format not in FORMATS:
        raise BadQueryError(f"format cannot be {excerpt(output_format)}; choose from: {', '.join(FORMATS)}")
    if "if_closed" in given:
        if given["if_closed"] != "warn":
            raise BadQueryError(f"if_closed can only be warn, not {excerpt(given['if_closed'])}")
        if output_format != "json":
            raise BadQueryError("if_closed needs the format json, which has a warning")
    return output_format


def _search_text(text: str | None) -> str | None:
    if text is None:
        return None
    _, name = split_kind(text)
    return name.casefold()


def _sort_keys(table: Table[Any], text: str) -> list[SortKey]:
    keys = []
    for term in split_list("sort", [text]):
        column = choose(table.by_name, "sort", term.removeprefix("-"))
        keys.append(SortKey(column, descending=term.startswith("-")))
    return keys


def _chosen_columns(table: Table[Any], text: str) -> list[Column[Any]]:
    return [choose(table.by_name, "columns", name) for name in split_list("columns", [text])]


def _filter_values(column: Column[Any], texts: list[str]) -> frozenset[object]:
    """Return the values that a filter keeps, in the column's type. An empty result is no filter."""
    values = split_list(column.name, texts)
    if column.type != "string":
        return frozenset(_typed_value(column, value) for value in values)
    if values and not column.searched:
        # Text other than a name may have commas of its own, so it also matches unsplit.
        values += texts
    return frozenset(values)


def _typed_value(column: Column[Any], text: str) -> object:
    try:
        if column.type == "boolean":
            return {"true": True, "false": False}[text.lower()]
        if column.type == "time":
            return written_time(text)
        number = _finite_number(text)
        if number is not None:
            return number
    except (KeyError, MalformedError):
        pass
    raise BadQueryError(f"{column.name} must be {_EXPECTED[column.type]}, not {excerpt(text)}", column.name)
