"""Panels that several dashboards show, each under its own filters."""

from dashboards import Json, columns, notices, styles, variables
from dashboards.columns import Shown
from dashboards.layout import GRID_WIDTH, Panel, PanelRow
from dashboards.panels import figures, table
from dashboards.queries import Query, chosen

WAITING = {"status": "pending,quota_reserved"}
_UNFINISHED = {"status": "pending,quota_reserved,admitted"}
FULLEST = "-borrowed_share,-utilization"
"""A queue without quota of its own has no utilization, however much it borrows."""
RANGE = "The start is an 80% range: about one Job in five starts outside it."
CLICK = f"Click a Job to see why it waits, and what its estimate rests on. {RANGE}"
AMOUNTS = "Amounts are cores, bytes or devices, with SI prefixes: 500 m is half a core, and 1Gi of memory is 1.07 G."
_COUNTS = "Amounts are cores or devices, with SI prefixes: 500 m is half a core."


def headline(filters: dict[str, str]) -> PanelRow:
    """Return the top row: how much waits, how much is admitted, and whether that is fresh."""
    query = Query("summary", filters, limit=1)
    shown = (columns.PENDING, columns.LONGEST_WAIT, columns.NEVER_STARTING, columns.PENDING_CPU, columns.PENDING_GPU)
    waiting = figures("Waiting", "Workloads that are neither admitted nor finished.", query, shown, width=12)
    running = figures(
        "Admitted",
        "Workloads that Kueue has let in.",
        query,
        (columns.ADMITTED, columns.NOT_RUNNING, columns.ADMITTED_GPU),
        width=8,
    )
    return PanelRow(4, [waiting, running, notices.freshness(query, width=4)])


def narrowing() -> list[Json]:
    """Return the variables that `pending` and `admitted` take besides the queue's."""
    return [
        variables.names("reason", "Reason", Query("summary", WAITING | {"group_by": "reason"}), "reason"),
        variables.names("user", "User", Query("summary", _UNFINISHED | {"group_by": "user"}), "user"),
        variables.text("search", "Search", "Part of the name of a Job, Workload, namespace, queue or user."),
    ]


def pending(filters: dict[str, str], leading: list[Shown], trailing: list[Shown]) -> PanelRow:
    """Return the table of pending Workloads, with the dashboard's own columns before and after the shared ones."""
    shown = [
        *leading,
        columns.USER,
        columns.REASON,
        columns.NEVER_STARTS,
        columns.WAITED,
        *columns.START_RANGE,
        columns.PRIORITY,
        *columns.REQUEST,
        *trailing,
    ]
    shown += [columns.CREATED, columns.WORKLOAD]
    panel = table(
        "Pending Workloads",
        f"In Kueue's order. Requests are totals over all Pods. {CLICK}",
        Query("pending-workloads", filters | chosen("reason", "user", "search"), limit=500),
        shown,
        width=24,
        empty="No pending Workloads to show. Reason, User and Search narrow this table.",
    )
    return PanelRow(17, [panel])


def admitted(filters: dict[str, str], place: list[Shown]) -> PanelRow:
    """Return the table of admitted Workloads. `place` has the columns that say where each is."""
    panel = table(
        "Admitted Workloads",
        "Who holds quota now, the longest-running first. Click a Job to see its Pods' state.",
        Query("workloads", filters | chosen("user", "search") | {"status": "admitted"}, sort="-run_seconds"),
        [
            columns.JOB,
            *place,
            columns.USER,
            columns.REASON,
            columns.RAN,
            columns.WAITED,
            columns.PRIORITY,
            *columns.REQUEST,
            Shown("flavors"),
        ],
        width=24,
        empty="No admitted Workloads to show",
    )
    return PanelRow(10, [panel])


def nodes(title: str, filters: dict[str, str], more: list[Shown], *, width: int) -> Panel:
    """Return the table of each flavor's Nodes. It has only GPUs, so that all the bars have one scale."""
    bars = (
        columns.bar("allocatable", styles.TONE_COLOURS["unknown"], own_scale=False, label="On usable Nodes"),
        columns.bar("free", styles.FINE, own_scale=False),
        columns.bar("idle_while_waiting", styles.HELD, own_scale=False, label="Free while Jobs wait"),
    )
    return table(
        title,
        "What each flavor's Nodes have, beside its quota. Nodes that match several flavors count in each.",
        Query("capacity", filters | {"is_gpu": "true"}, sort="-idle_while_waiting,-allocatable"),
        [columns.FLAVOR, *bars, Shown("largest_free", 100), Shown("nominal", 70, label="Quota"), columns.DEMAND, *more],
        width=width,
        empty="No flavors with GPUs to show",
    )


def problems(title: str, about: str, query: Query, *place: Shown, empty: str) -> Panel:
    what = (Shown("severity", 80), Shown("code", 215), *place)
    return table(title, about, query, [*what, Shown("summary"), Shown("action", 480)], width=24, empty=empty)


def queue_problems(kind: str, filters: dict[str, str], *place: Shown) -> PanelRow:
    """Return the problems of the chosen queues of a kind, with those of the objects behind them."""
    about = "What keeps Jobs of the chosen queues from running, whether or not one has run into it."
    query = Query("problems", filters | {"on": kind, "kind": kind})
    return PanelRow(6, [problems("Problems", about, query, *place, Shown("name", 120), empty="No problems to show")])


def by_unit(
    title: str, about: str, query: Query, shown: list[Shown], *, widths: tuple[int, int], empty: str
) -> tuple[Panel, Panel]:
    """Return a table of the resources that are counted, and one of those in bytes, since a column has one unit."""
    counted_width, bytes_width = widths
    counted = table(title, f"{about} {_COUNTS}", query.where(in_bytes="false"), shown, width=counted_width, empty=empty)
    in_bytes = table(
        f"{title}: memory and storage", about, query.where(in_bytes="true"), shown, width=bytes_width, empty=empty
    )
    return counted, in_bytes


def quotas(title: str, query: Query, shown: list[Shown], *, width: int) -> tuple[Panel, Panel]:
    """Return the tables of quotas `by_unit`. That of bytes takes a whole row."""
    about = "Reserved against nominal quota: the largest borrowers, in purple, then the fullest."
    return by_unit(title, about, query, shown, widths=(width, GRID_WIDTH), empty="No quotas to show")
