"""One reply for all the Jobs of a file. Each is a question of its own, and its name is added here."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson

from ...model.core import QUEUE_LABEL
from ...model.errors import BoardError
from ...tables.hypothetical import MOST_PODS
from ..clients import Client, reply_of
from ..rows import ReplyRow
from .reader import Manifest

_DEFAULT_QUEUE = "default"


def dry_run_reply(client: Client, manifests: Sequence[Manifest], notes: Sequence[str]) -> dict[str, Any]:
    rows: list[ReplyRow] = []
    warnings = list(notes)
    for manifest in manifests:
        if manifest.pod_priority_class and not manifest.parameters.keys() & {"priority_class", "priority_value"}:
            manifest, said = _with_priority(client, manifest)
            warnings.append(said)
        reply = reply_of(client, "dry-run", list(manifest.parameters.items()))
        warnings.append(reply["meta"]["warning"])
        for row in reply["rows"] if "local_queue" in manifest.parameters else _unlabelled(manifest, reply["rows"]):
            summary = row["summary"] + (_replicas(client, manifest, row) if manifest.replicas > 1 else "")
            rows.append({**row, "job": manifest.name, "job_kind": manifest.kind, "summary": summary})
    if len(manifests) > 1:
        warnings.append("Each Job is tried alone; those that share quota may not all start together.")
    warning = " ".join(dict.fromkeys(filter(None, warnings))) or None
    return {"meta": {**reply["meta"], "total": len(rows), "returned": len(rows), "warning": warning}, "rows": rows}


def _with_priority(client: Client, manifest: Manifest) -> tuple[Manifest, str]:
    """PriorityClasses are not read, but the Workloads that name one show its value."""
    name = manifest.pod_priority_class or ""
    asked = {"namespace": manifest.parameters["namespace"], "priority_class": name, "sort": "-created", "limit": "1"}
    with suppress(BoardError):  # A dry run needs no right to read Workloads.
        for row in reply_of(client, "workloads", list(asked.items()))["rows"]:
            known = manifest._replace(parameters={**manifest.parameters, "priority_value": str(row["priority"] or 0)})
            return known, f"The PriorityClass {name} is taken to be {row['priority'] or 0}, as in other Workloads."
    return manifest, f"The PriorityClass {name} is not read; priority 0 is assumed. Give it with -f too."


def _unlabelled(manifest: Manifest, rows: Sequence[ReplyRow]) -> list[ReplyRow]:
    """Kueue puts a Job, but never a bare Workload, in the queue named `default` where its namespace has one."""
    for row in rows:
        if row["local_queue"] == _DEFAULT_QUEUE and manifest.kind != "Workload":
            said = f"It names no queue, so Kueue puts it in the LocalQueue named {_DEFAULT_QUEUE}."
            return [{**row, "summary": f"{said} {row['summary']}"}]
    place = {"Workload": "set spec.queueName", "CronJob": f"give its jobTemplate the label {QUEUE_LABEL}"}
    first = f"It names no queue, so first {place.get(manifest.kind, f'add the label {QUEUE_LABEL}')}"
    return [
        {**row, "action": f"{first}: {row['local_queue']}. {row['action']}"} if row["local_queue"] else row
        for row in rows
    ]


def _replicas(client: Client, manifest: Manifest, row: ReplyRow) -> str:
    """As many as fit in one Workload also fit one by one. More may, since each can get another flavor."""
    said = f" This is for the first of its {manifest.replicas:,} replicas, which Kueue queues one by one."
    if row["outcome"] != "starts":
        return said
    pod_sets = orjson.loads(manifest.parameters["pod_sets"])

    def too_many(replicas: int) -> bool:
        together = orjson.dumps([{**each, "count": each["count"] * replicas} for each in pod_sets]).decode()
        asked = {**manifest.parameters, "local_queue": row["local_queue"], "pod_sets": together, "columns": "outcome"}
        return bool(reply_of(client, "dry-run", list(asked.items()))["rows"][0]["outcome"] != "starts")

    fitting = 1 + bisect_left(range(2, min(manifest.replicas, MOST_PODS) + 1), True, key=too_many)
    return f"{said} There is room for {'all' if fitting == manifest.replicas else f'at least {fitting:,}'} of them."
