"""How a column is headed, and how one of its values is shown."""

from typing import NamedTuple

from ...diagnosis.reasons import NEEDS_A_PERSON, Reason
from ...tables.catalog import TABLES
from ...tables.reply import Row
from ...wording.cells import cell_text
from ...wording.estimates import range_text
from .links import WORKLOAD_TABLES, link_for

ESTIMATE = "eta_seconds"
ESTIMATE_PARTS = (ESTIMATE, "eta_low_seconds", "eta_high_seconds", "estimated_start")
"""One column stands for all four: a median on its own would be read as a promise."""

_LABELS = {
    ESTIMATE: "Likely start",
    "eta_basis": "Basis of estimate",
    "cluster_queue": "ClusterQueue",
    "cluster_queues": "ClusterQueues",
    "local_queue": "LocalQueue",
    "local_queues": "LocalQueues",
    "position_in_cluster_queue": "Ahead",
    "position_in_local_queue": "Ahead in LocalQueue",
    "job_kind": "Kind",
    "never_starting": "Can never start",
    "admitted_not_running": "Admitted, not running",
    "wait_seconds": "Waited",
    "run_seconds": "Run time",
    "cpu": "CPUs",
    "gpu": "GPUs",
    "pending_cpu": "Pending CPUs",
    "pending_gpu": "Pending GPUs",
    "admitted_gpu": "Admitted GPUs",
    "max_available": "Most possible",
    "available": "Free now",
    "pod_set_requested": "Its part",
    "blocker": "Job",
    "blocker_namespace": "Namespace",
    "kueue_reason": "Kueue's reason",
    "kueue_pending": "Pending, by Kueue",
    "kueue_admitted": "Admitted, by Kueue",
    "api_version": "API version",
}
_LISTS = ("flavors", "admission_checks")
_PROSE = ("message", "summary", "action", "detail", "description", "eta_basis", "node_labels", "levels", "taints")
_REASON_TONES: dict[str, str] = {
    **dict.fromkeys(Reason, "wait"),
    **dict.fromkeys(NEEDS_A_PERSON, "bad"),
    **dict.fromkeys((Reason.RUNNING, Reason.ADMITTED), "good"),
    **dict.fromkeys((Reason.FINISHED, Reason.UNKNOWN, Reason.NOT_FOUND), "plain"),
}
_STATE_TONES = {
    **dict.fromkeys(("ok", "fits", "Ready"), "good"),
    **dict.fromkeys(("waiting", "short", "loading", "stale", "Pending", "Retry"), "wait"),
    **dict.fromkeys(("blocked", "too_large", "not_covered", "forbidden", "unavailable", "Rejected"), "bad"),
}


class Part(NamedTuple):
    text: str
    href: str | None = None


class Bar(NamedTuple):
    """Percentages of the bar's length."""

    own: float
    borrowed: float


class Cell(NamedTuple):
    parts: list[Part]
    style: str = ""
    tone: str | None = None
    """It is drawn as a badge of this colour."""
    bar: Bar | None = None


def label_of(name: str) -> str:
    return _LABELS.get(name) or name.removesuffix("_seconds").removesuffix("_bytes").replace("_", " ").capitalize()


def clock_text(time: str) -> str:
    return time.replace("T", " ").replace("Z", " UTC")


def style_of(table: str, name: str) -> str:
    numeric = TABLES[table].by_name[name].type == "number" and name not in (ESTIMATE, "utilization")
    return "number" if numeric else "prose" if name in _PROSE else ""


def has_diagnosis(table: str) -> bool:
    return table == "why-steps" or "stage" in TABLES[table].filters


def _bar(row: Row) -> Bar | None:
    reserved, nominal = row["reserved"], row["nominal"]
    if reserved is None or nominal is None:
        return None
    whole = max(reserved, nominal) or 1
    return Bar(round(100 * min(reserved, nominal) / whole, 1), round(100 * max(0, reserved - nominal) / whole, 1))


def _tone(table: str, name: str, value: object) -> str | None:
    # A condition, a Pod and an Event have a `reason` too, which is not one of ours.
    if name == "blocker_reason" or (name == "reason" and has_diagnosis(table)):
        return _REASON_TONES.get(str(value))
    if name in ("state", "verdict"):
        return _STATE_TONES.get(str(value), "plain")
    return "bad" if name == "active" and not value else None


def cell_for(table: str, row: Row, name: str) -> Cell:
    column, value, style = TABLES[table].by_name[name], row[name], style_of(table, name)
    if name == "utilization":
        return Cell([Part("" if value is None else cell_text(row, name, column.unit))], "gauge", bar=_bar(row))
    if value is None:
        if name == "job" and table in WORKLOAD_TABLES:
            # Without an owner, its own name is all that a reader has to go by.
            return Cell([Part(row["name"], link_for(table, row, name, row["name"]))])
        if name == "blocker":
            return Cell([Part(f"{row['count']:,} in other namespaces")], "muted")
        unlimited = name in ("borrowing_limit", "lending_limit") and row["nominal"] is not None
        return Cell([Part("no limit" if unlimited else "–")], f"{style} muted")
    if name == ESTIMATE:
        return Cell([Part(range_text(row["eta_low_seconds"], row["eta_high_seconds"]))])
    if column.type == "time":
        return Cell([Part(clock_text(value))])
    if not isinstance(value, str):
        text = cell_text(row, name, column.unit)
        return Cell([Part(text)], f"{style} muted" if text == "0" else style, _tone(table, name, value))
    if name in _LISTS:
        return Cell([Part(each, link_for(table, row, name, each)) for each in value.split(", ")], "list")
    text = value.replace("_", " ") if name in ("verdict", "status") else value
    return Cell([Part(text, link_for(table, row, name, value))], style, _tone(table, name, value))
