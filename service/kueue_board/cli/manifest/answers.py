"""One reply for all the Jobs of a file. Each is a question of its own, and its name is added here."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from ...model import kinds
from ...model.core import QUEUE_LABEL
from ...model.errors import BoardError
from ...model.pod_set import MOST_PODS
from ...model.release_evidence import parse_gates, parse_release
from ...scheduler.rules import Rule, Rules, rules_of
from ..clients import Client, JsonReply, reply_of
from ..rows import ReplyRow
from .reader import Manifest

_DEFAULT_QUEUE = "default"
_HOW_TO_NAME_A_QUEUE = {
    "Workload": "set spec.queueName",
    "CronJob": f"give its jobTemplate the label {QUEUE_LABEL}",
}


class _Cluster(NamedTuple):
    """What the `status` table tells of the cluster that is asked."""

    rules: Rules
    read_sources: set[str]


def _ask_about_cluster(client: Client) -> _Cluster:
    sources = ",".join(["release", kinds.POD_PRIORITY_CLASSES.source, kinds.RUNTIME_CLASSES.source])
    rows = {row["source"]: row for row in reply_of(client, "status", [("source", sources)])["rows"]}
    release = parse_release(rows["release"]["kueue_version"])
    gates = parse_gates(rows["release"]["feature_gates"] or "")
    rules = rules_of(release._replace(command_line_gates=tuple(gates.items())))
    return _Cluster(rules, {source for source, row in rows.items() if row["last_success"] or row["state"] == "ok"})


def dry_run_reply(client: Client, manifests: Sequence[Manifest], notes: Sequence[str]) -> JsonReply:
    """Ask the `dry-run` table about each manifest, of at least one, and join the replies. The notes become warnings."""
    rows: list[ReplyRow] = []
    warnings = list(notes)
    cluster = _ask_about_cluster(client)
    for as_read in manifests:
        manifest, assumptions = _for_cluster(client, cluster, as_read)
        warnings += assumptions
        reply = reply_of(client, "dry-run", list(manifest.parameters.items()))
        warnings.append(reply["meta"]["warning"])
        rows += _rows_for(client, manifest, reply["rows"], cluster.rules)
    if len(manifests) > 1:
        warnings.append("Each Job is tried alone; those that share quota may not all start together.")

    distinct_warnings = dict.fromkeys(warning for warning in warnings if warning)
    meta = {**reply["meta"], "total": len(rows), "returned": len(rows), "warning": " ".join(distinct_warnings) or None}
    return {"meta": meta, "rows": rows}


def _for_cluster(client: Client, cluster: _Cluster, manifest: Manifest) -> tuple[Manifest, list[str]]:
    """Return the manifest as this cluster's Kueue would take it, and a sentence on each thing that is assumed."""
    assumptions = []
    pod_sets = manifest.pod_sets_under(cluster.rules)
    parameters = {**manifest.parameters, "pod_sets": pod_sets}
    if any(manifest.pod_sets_under(other) != pod_sets for other in cluster.rules.alternatives):
        assumptions.append(
            f"Kueue's releases count a {manifest.kind} differently, and the newest that may run is assumed; "
            "--kueue-version gives the exact one."
        )
    if kinds.RUNTIME_CLASSES.source not in cluster.read_sources:
        for name in manifest.runtime_classes:
            assumptions.append(f"The RuntimeClass {name} is not read, so no overhead is counted. Give it with -f too.")

    pod_class = manifest.pod_priority_class
    reads_priority_classes = kinds.POD_PRIORITY_CLASSES.source in cluster.read_sources
    if pod_class and reads_priority_classes:
        parameters["pod_priority_class"] = pod_class
    manifest = manifest._replace(parameters=parameters)
    if pod_class and not reads_priority_classes and "priority_class" not in parameters:
        manifest, assumption = _with_priority(client, manifest, pod_class)
        assumptions.append(assumption)
    return manifest, assumptions


def _with_priority(client: Client, manifest: Manifest, class_name: str) -> tuple[Manifest, str]:
    """Return the manifest with the value of its PriorityClass if that can be found, and a sentence on what is assumed.

    It is for where PriorityClasses cannot be read. The Workloads that name one show its value.
    """
    parameters = {
        "namespace": manifest.parameters["namespace"],
        "priority_class": class_name,
        "sort": "-created",
        "limit": "1",
    }
    try:
        workloads = reply_of(client, "workloads", list(parameters.items()))["rows"]
    except BoardError:
        workloads = []  # A dry run needs no right to read Workloads.
    if not workloads:
        return manifest, f"The PriorityClass {class_name} is not read; priority 0 is assumed. Give it with -f too."
    value = workloads[0]["priority"] or 0
    with_value = manifest._replace(parameters={**manifest.parameters, "priority_value": str(value)})
    return with_value, f"The PriorityClass {class_name} is taken to be {value}, as in other Workloads."


def _rows_for(client: Client, manifest: Manifest, rows: Sequence[ReplyRow], rules: Rules) -> list[ReplyRow]:
    """Return the table's rows with what only the manifest tells: its name, its replicas, and that it names no queue."""
    if "local_queue" not in manifest.parameters:
        rows = _without_queue_name(manifest, rows, rules)
    named: list[ReplyRow] = []
    for row in rows:
        summary = row["summary"]
        if manifest.replicas > 1:
            summary += f" {_about_replicas(client, manifest, row)}"
        named.append({**row, "job": manifest.name, "job_kind": manifest.kind, "summary": summary})
    return named


def _without_queue_name(manifest: Manifest, rows: Sequence[ReplyRow], rules: Rules) -> list[ReplyRow]:
    """Return the row of the queue named `default`, or else all rows, each with how to name its queue.

    Kueue puts a Job, but never a bare Workload, in that queue where its namespace has one and its release does so.
    """
    is_defaulted = manifest.kind != "Workload" and rules.get(Rule.DEFAULT_LOCAL_QUEUE)
    for row in rows:
        if row["local_queue"] == _DEFAULT_QUEUE and is_defaulted:
            defaulted = f"It names no queue, so Kueue puts it in the LocalQueue named {_DEFAULT_QUEUE}."
            return [{**row, "summary": f"{defaulted} {row['summary']}"}]

    how = _HOW_TO_NAME_A_QUEUE.get(manifest.kind, f"add the label {QUEUE_LABEL}")
    advised: list[ReplyRow] = []
    for row in rows:
        if row["local_queue"]:
            row = {**row, "action": f"It names no queue, so first {how}: {row['local_queue']}. {row['action']}"}
        advised.append(row)
    return advised


def _about_replicas(client: Client, manifest: Manifest, row: ReplyRow) -> str:
    """Return the sentences that say that the row is for one replica, and for how many there is room."""
    one_by_one = f"This is for the first of its {manifest.replicas:,} replicas, which Kueue queues one by one."
    if not _starts_with_room(row):
        return one_by_one
    columns = "outcome,nodes_have_room" if "nodes_have_room" in row else "outcome"  # An older service lacks it.
    fitting = _replicas_that_fit(client, manifest, row["local_queue"], columns)
    how_many = "all" if fitting == manifest.replicas else f"at least {fitting:,}"
    return f"{one_by_one} There is room for {how_many} of them."


def _starts_with_room(row: ReplyRow) -> bool:
    return row["outcome"] == "starts" and row.get("nodes_have_room") is not False


def _replicas_that_fit(client: Client, manifest: Manifest, local_queue: str, columns: str) -> int:
    """Return how many replicas would start as one Workload, given that one would.

    As many also fit one by one. More may, since each can get another flavor.
    """
    pod_sets = orjson.loads(manifest.parameters["pod_sets"])

    def too_many(replicas: int) -> bool:
        multiplied = [{**pod_set, "count": pod_set["count"] * replicas} for pod_set in pod_sets]
        parameters = {
            **manifest.parameters,
            "local_queue": local_queue,
            "pod_sets": orjson.dumps(multiplied).decode(),
            "columns": columns,
        }
        if manifest.kind == "LeaderWorkerSet":
            # Its webhook would refuse the several leaders that stand for the replicas here.
            del parameters["kind"], parameters["job_fields"]
        reply = reply_of(client, "dry-run", list(parameters.items()))
        return not _starts_with_room(reply["rows"][0])

    larger_counts = range(2, min(manifest.replicas, MOST_PODS) + 1)
    return 1 + bisect_left(larger_counts, True, key=too_many)
