"""`/openapi.json`, made from the table declarations."""

from functools import cache
from typing import Any

import orjson

from .. import __version__
from ..tables.catalog import TABLES
from ..tables.declare import Column, Table
from ..tables.query import COMMON, FORMATS, MOST_OFFSET, MOST_ROWS

Schema = dict[str, Any]

_ERRORS = {
    "400": "A parameter is unknown or has a bad value.",
    "401": "The token is missing or not valid.",
    "403": "The caller, or the service itself, lacks a right.",
    "414": "The query is too long.",
    "503": "Nothing is known for the table yet, access cannot be reviewed, or too many long replies are under way.",
}


def _object(properties: Schema, required: bool = True) -> Schema:
    return {"type": "object", "properties": properties, **({"required": list(properties)} if required else {})}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _cell(column: Column[Any]) -> Schema:
    schema: Schema = {"type": ["string" if column.type == "time" else column.type, "null"]}
    unit = f" Unit: {column.unit}." if column.unit else ""
    return {
        **schema,
        **({"format": "date-time"} if column.type == "time" else {}),
        "description": column.description + unit,
    }


def _parameter(name: str, description: str) -> Schema:
    schemas: dict[str, Schema] = {
        "limit": {"type": "integer", "minimum": 0, "maximum": MOST_ROWS},
        "offset": {"type": "integer", "minimum": 0, "maximum": MOST_OFFSET},
        "format": {"type": "string", "enum": list(FORMATS)},
    }
    return {"name": name, "in": "query", "description": description, "schema": schemas.get(name, {"type": "string"})}


def _operation(table: Table[Any]) -> Schema:
    parameters = [_parameter(each.name, each.description) for each in (*table.parameters, *COMMON)]
    parameters += [_parameter(name, f"Keep where `{name}` is one of these, given as `a,b`.") for name in table.filters]
    reply = _object({"meta": _reference("meta"), "rows": {"type": "array", "items": _reference(f"{table.name}-row")}})
    content = {"application/json": {"schema": reply}, "text/csv": {"schema": {"type": "string"}}}
    error = {"application/json": {"schema": _reference("error")}}
    return {
        "operationId": table.name.replace("-", "_"),
        "summary": table.description,
        "parameters": parameters,
        "responses": {
            "200": {"description": "The rows that are known.", "content": content},
            **{status: {"description": text, "content": error} for status, text in _ERRORS.items()},
        },
    }


def _probe(summary: str, statuses: dict[str, str]) -> Schema:
    responses = {status: {"description": text, "content": {"text/plain": {}}} for status, text in statuses.items()}
    return {"get": {"summary": summary, "security": [], "responses": responses}}


@cache
def document() -> bytes:
    meta = {
        "total": {"type": "integer", "description": "The rows that match."},
        "returned": {"type": "integer", "description": "The rows in this reply."},
        "truncated": {"type": "boolean", "description": "More rows follow these."},
        "as_of": {
            "type": "string",
            "format": "date-time",
            "description": "When the rows were last known to be current.",
        },
        "stale": {"type": "boolean", "description": "A source has stopped answering, and its last rows are shown."},
        "warning": {"type": ["string", "null"], "description": "What is missing, and why."},
    }
    # No column is required, because `columns=` leaves some out.
    rows = {
        f"{name}-row": _object({column.name: _cell(column) for column in table.columns}, required=False)
        for name, table in TABLES.items()
    }
    return orjson.dumps(
        {
            "openapi": "3.1.0",
            "info": {"title": "kueue-board", "version": __version__, "license": {"name": "Apache-2.0"}},
            "paths": {
                **{f"/v1/{name}": {"get": _operation(table)} for name, table in TABLES.items()},
                "/healthz": _probe("Liveness.", {"200": "The process answers."}),
                "/readyz": _probe("Readiness.", {"200": "Every source has been tried.", "503": "Not yet."}),
            },
            "security": [{}, {"bearer": []}, {"basic": []}],
            "components": {
                "schemas": {"meta": _object(meta), "error": _object({"error": {"type": "string"}}), **rows},
                "securitySchemes": {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")},
            },
        }
    )
