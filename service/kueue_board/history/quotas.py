"""The values that each quota has had. The timeline lists the edits, and borrowed hours are measured against them."""

import json
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from ..model.queues import FlavorResource, Quota
from .changes import QuotaSighting
from .questions import QuotaChange
from .schema import quotas


def quota_changes(connection: Connection, *conditions: ColumnElement[bool]) -> list[QuotaChange]:
    """Return the values that meet the conditions, the oldest first."""
    statement = select(quotas).where(*conditions).order_by(quotas.c.time, *quotas.primary_key)
    return [
        QuotaChange(row.time, row.kind, row.name, row.flavor, row.resource, _decode(row.before), _decode(row.after))
        for row in connection.execute(statement)
    ]


def write_quotas(connection: Connection, sighting: QuotaSighting, now: int) -> None:
    """Add a row for each quota that differs from its last row."""
    statement = select(quotas).where(quotas.c.kind == sighting.kind).order_by(quotas.c.number)
    if not sighting.is_first:
        statement = statement.where(quotas.c.name.in_(sighting.quotas))
    last_rows: dict[str, dict[FlavorResource, Any]] = {}
    for row in connection.execute(statement):
        last_rows.setdefault(row.name, {})[FlavorResource(row.flavor, row.resource)] = row

    new_rows = []
    for name in sighting.quotas.keys() | last_rows.keys():
        current = sighting.quotas.get(name, {})
        known = last_rows.get(name, {})
        for pair in current.keys() | known.keys():
            last = known.get(pair)
            before = last.after if last else _encode(None)
            after = _encode(current.get(pair))
            # A later row is from a replica that is ahead of this one.
            if before == after or (last and last.time > now):
                continue
            new_rows.append(
                {
                    "kind": sighting.kind,
                    "name": name,
                    "flavor": pair.flavor,
                    "resource": pair.resource,
                    "number": last.number + 1 if last else 0,
                    "time": now,
                    "is_edit": bool(known) or not sighting.is_first,
                    "before": before,
                    "after": after,
                }
            )
    if new_rows:
        connection.execute(quotas.insert(), new_rows)


def _encode(quota: Quota | None) -> str:
    return json.dumps(quota and (quota.nominal, quota.borrowing_limit, quota.lending_limit, quota.readable))


def _decode(text: str) -> Quota | None:
    fields = json.loads(text)
    return None if fields is None else Quota(*fields)
