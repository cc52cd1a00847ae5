"""A model of Infinity's backend parser, for the contract test and the preview.

It covers only the features that the dashboards use. It refuses any other, and it raises where the plugin would
quietly show nulls: a column that the reply lacks, or a value of another type than the declared one.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn

import httpx

Json = dict[str, Any]

PLUGIN = "yesoreyeram-infinity-datasource"
_FIXED = {"type": "json", "source": "url", "parser": "backend", "format": "table", "filters": []}
_MODELLED = {*_FIXED, "refId", "datasource", "url", "url_options", "root_selector", "columns", "computed_columns"}
_ACCEPT = "application/json;q=0.9,text/plain"
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "boolean": (bool,),
    "timestamp": (str,),
}


class ContractError(Exception):
    """The query and the reply do not fit together."""


class QueryFailedError(Exception):
    """The service answered with an error status. Infinity shows the status and never the body."""


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    values: list[Any]


def run(target: Json, client: httpx.Client, interpolate: Callable[[str], str]) -> list[Field]:
    """Makes the target's request and returns the fields of the data frame that Grafana would get."""
    _check_form(target)
    pairs = [(pair["key"], interpolate(pair["value"]).strip(" ")) for pair in target["url_options"]["params"]]
    reply = client.get(target["url"], params=tuple(sorted(pairs)), headers={"Accept": _ACCEPT})
    if reply.status_code != httpx.codes.OK:
        raise QueryFailedError(f"{reply.status_code} from {reply.url}: {reply.text}")
    return to_frame(target, reply.text)


def to_frame(target: Json, body: str) -> list[Field]:
    document = json.loads(body, parse_constant=_refuse_constant)
    root = target["root_selector"]
    if root not in document:
        raise ContractError(f"{target['url']} has no key {root!r}")
    rows = document[root] if isinstance(document[root], list) else [document[root]]
    # An empty list gives a frame without fields, whatever the declared columns.
    fields = [_field(target["url"], column, rows) for column in target["columns"]] if rows else []
    fields.sort(key=lambda field: field.name.encode())
    copied = {field.name: field.values for field in fields}
    for computed in target.get("computed_columns", []):
        fields.append(Field(computed["text"], "string", copied.get(computed["selector"], [])))
    return fields


def _check_form(target: Json) -> None:
    unmodelled = sorted(set(target) - _MODELLED) + [key for key, value in _FIXED.items() if target.get(key) != value]
    if unmodelled:
        raise ContractError(f"the model of Infinity does not cover this use of {', '.join(unmodelled)}")
    if not target["url"].startswith("/v1/") or set(target["url"]) & set("$?#"):
        raise ContractError(f"{target['url']} is not a literal /v1/ path; Infinity would not escape what is in it")
    options = target["url_options"]
    if options["method"] != "GET" or not all(isinstance(pair["value"], str) for pair in options["params"]):
        raise ContractError(f"{target['url']} must be a GET whose parameters are all strings")
    names = [column["text"] for column in target["columns"]]
    if not names or len(names) != len(set(names)):
        raise ContractError(f"{target['url']} must declare its columns, each once")
    if any(computed["selector"] not in names for computed in target.get("computed_columns", [])):
        raise ContractError("the model of Infinity covers only computed columns that copy a declared one")


def _field(url: str, column: Json, rows: list[Json]) -> Field:
    key, kind = column["selector"], column["type"]
    if any(key not in row for row in rows):
        raise ContractError(f"{url} has no column {key!r}")
    values = [row[key] for row in rows]
    for value in values:
        if value is not None and type(value) not in _JSON_TYPES[kind]:
            raise ContractError(f"{url}: column {key!r} is declared as a {kind} but holds {value!r}")
    if kind == "timestamp":
        return Field(column["text"], "time", [None if value is None else _milliseconds(value) for value in values])
    return Field(column["text"], kind, values)


def _milliseconds(text: str) -> float:
    try:
        return (
            datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z" if "." in text else "%Y-%m-%dT%H:%M:%S%z").timestamp()
            * 1e3
        )
    except ValueError:
        raise ContractError(f"{text!r} is not an RFC 3339 time") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ContractError(f"{name} in a reply makes Infinity reject all of it")
