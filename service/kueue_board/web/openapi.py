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
_PARAMETER_SCHEMAS: dict[str, Schema] = {
    "limit": {"type": "integer", "minimum": 0, "maximum": MOST_ROWS},
    "offset": {"type": "integer", "minimum": 0, "maximum": MOST_OFFSET},
    "format": {"type": "string", "enum": list(FORMATS)},
}
"""Any other parameter is a string."""
_OPERATOR_WORDS = {"gte": "at least", "lte": "at most"}
_META_FIELDS: Schema = {
    "total": {"type": "integer", "description": "The rows that match."},
    "returned": {"type": "integer", "description": "The rows in this reply."},
    "truncated": {"type": "boolean", "description": "More rows follow these."},
    "as_of": {"type": "string", "format": "date-time", "description": "When the rows were last known to be current."},
    "stale": {"type": "boolean", "description": "A source has stopped answering, and its last rows are shown."},
    "warning": {"type": ["string", "null"], "description": "What is missing, and why."},
}
_TENANTS_META_FIELDS: Schema = {
    "scope": {"type": "string", "description": "Only for a tenant: what part of the whole is listed and counted."},
}


@cache
def document() -> bytes:
    """Return the OpenAPI document as JSON."""
    openapi = {
        "openapi": "3.1.0",
        "info": {"title": "kueue-board", "version": __version__, "license": {"name": "Apache-2.0"}},
        "paths": _paths(),
        "security": [{}, {"bearer": []}, {"basic": []}],
        "components": {
            "schemas": _schemas(),
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "basic": {"type": "http", "scheme": "basic"},
            },
        },
    }
    return orjson.dumps(openapi)


def _paths() -> Schema:
    paths = {f"/v1/{name}": {"get": _table_operation(table)} for name, table in TABLES.items()}
    paths["/healthz"] = {"get": _probe_operation("Liveness.", {"200": "The process answers."})}
    paths["/readyz"] = {
        "get": _probe_operation("Readiness.", {"200": "Every source has been tried.", "503": "Not yet."})
    }
    return paths


def _table_operation(table: Table[Any]) -> Schema:
    parameters = [_parameter(parameter.name, parameter.description) for parameter in (*table.parameters, *COMMON)]
    for name, column in table.filters.items():
        verb = "has" if column.is_list else "is"
        parameters.append(_parameter(name, f"Keep where `{name}` {verb} one of these, given as `a,b`."))
    for name, (column, operator) in table.comparisons.items():
        parameters.append(_parameter(name, f"Keep where `{column.name}` is {_OPERATOR_WORDS[operator]} this."))
    return {
        "operationId": table.name.replace("-", "_"),
        "summary": table.description,
        "parameters": parameters,
        "responses": _table_responses(table),
    }


def _parameter(name: str, description: str) -> Schema:
    schema = _PARAMETER_SCHEMAS.get(name, {"type": "string"})
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _table_responses(table: Table[Any]) -> Schema:
    rows = {"type": "array", "items": _reference(f"{table.name}-row")}
    reply = _object_with_all({"meta": _reference("meta"), "rows": rows})
    content = {"application/json": {"schema": reply}, "text/csv": {"schema": {"type": "string"}}}
    responses = {"200": {"description": "The rows that are known.", "content": content}}
    error_content = {"application/json": {"schema": _reference("error")}}
    for status, description in _ERRORS.items():
        responses[status] = {"description": description, "content": error_content}
    return responses


def _probe_operation(summary: str, statuses: dict[str, str]) -> Schema:
    responses = {status: {"description": text, "content": {"text/plain": {}}} for status, text in statuses.items()}
    return {"summary": summary, "security": [], "responses": responses}


def _schemas() -> Schema:
    schemas = {
        "meta": {"type": "object", "properties": _META_FIELDS | _TENANTS_META_FIELDS, "required": list(_META_FIELDS)},
        "error": _object_with_all({"error": {"type": "string"}}),
    }
    for name, table in TABLES.items():
        # No column is required, because `columns=` leaves some out.
        properties = {column.name: _column_schema(column) for column in table.columns}
        schemas[f"{name}-row"] = {"type": "object", "properties": properties}
    return schemas


def _column_schema(column: Column[Any]) -> Schema:
    description = column.description
    if column.unit:
        description += f" Unit: {column.unit}."
    if column.type == "time":
        return {"type": ["string", "null"], "format": "date-time", "description": description}
    return {"type": [column.type, "null"], "description": description}


def _object_with_all(properties: Schema) -> Schema:
    """Return the schema of an object whose properties are all required."""
    return {"type": "object", "properties": properties, "required": list(properties)}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}
