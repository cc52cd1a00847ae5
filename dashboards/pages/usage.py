"""Usage: who used what in the chosen range, what preemption cost, and how long they waited."""

from dashboards import columns, notices, styles, variables
from dashboards.columns import Shown
from dashboards.graphs import Series, bars, graph
from dashboards.layout import GRID_WIDTH, Dashboard, Panel, PanelRow
from dashboards.links import Page
from dashboards.pages.history import EXPORTED, TEAM_LABELS
from dashboards.panels import figures, table
from dashboards.queries import Query, chosen

CHOSEN = chosen("namespace", "cluster_queue") | {"from": "${__from}", "to": "${__to}"}
TOP = 100
_LABELS = f"cluster, {TEAM_LABELS}, flavor"
_MATCHERS = 'cluster=~"$cluster", cluster_queue=~"$cluster_queue", resource="$resource"'
_NOTHING_HELD = "Prometheus has no samples of this resource being held in this time range"
GPU_HOURS = columns.bar("gpu_hours", styles.FINE).styled(styles.HOURS)
CPU_HOURS = columns.bar("cpu_hours", styles.ON_ITS_WAY).styled(styles.HOURS)
LOST = Shown("preempted_gpu_hours", 110, styles.above_zero(styles.HELD) | styles.HOURS, label="Of them preempted")
BORROWED = Shown(
    "borrowed_gpu_hours", 110, styles.above_zero(styles.BORROWING) | styles.HOURS, label="Of them borrowed"
)
COMPLETE = Shown("complete", style=styles.yes_no(styles.FINE, styles.HELD))
RUNS = columns.amount("runs", width=70)
MEDIAN_WAIT = Shown("wait_p50_seconds", 105, styles.WAIT)
P95_WAIT = Shown("wait_p95_seconds", 90, styles.WAIT)
WAITS = (MEDIAN_WAIT, P95_WAIT)


def _totals() -> list[PanelRow]:
    query = Query("usage", CHOSEN | {"group_by": "none"}, limit=1, top=True)
    used = [Shown("gpu_hours", style=styles.HOURS), Shown("cpu_hours", style=styles.HOURS), RUNS]
    lost = [
        columns.amount("preempted_gpu_hours", styles.HELD).styled(styles.HOURS),
        columns.amount("preemptions", styles.HELD),
    ]
    totals = [
        figures("Used", "The part of each run that lies in the time range.", query, used, width=9),
        figures("Lost to preemption", "It is part of what was used.", query, lost, width=7),
        figures("Waited", "The waits that ended in the time range.", query, WAITS, width=5),
        figures("Record", "No, if part of the time range was not watched.", query, [COMPLETE], width=3),
    ]
    return [PanelRow(4, totals), PanelRow(1, [Panel(notices.caption(query, GRID_WIDTH), GRID_WIDTH)])]


def _by(title: str, group_by: str, shown: list[Shown], *, width: int = 12) -> Panel:
    """Return a table of the `usage` rows of one grouping."""
    return table(
        f"{title} (the top {TOP})",
        "The most GPU-hours first. The line under the totals says where the record has gaps.",
        Query("usage", CHOSEN | {"group_by": group_by}, limit=TOP, top=True),
        shown,
        width=width,
        empty="No runs to show in this time range",
        captioned=False,
    )


def _tables() -> list[PanelRow]:
    teams = _by("By namespace", "namespace", [columns.NAMESPACE, GPU_HOURS, LOST, CPU_HOURS, RUNS, *WAITS], width=14)
    users = _by("By user", "user", [Shown("user", 160, {"noValue": "(not named)"}), GPU_HOURS, LOST, RUNS], width=10)
    queues = _by("By ClusterQueue", "cluster_queue", [columns.CLUSTER_QUEUE, GPU_HOURS, P95_WAIT], width=8)
    local = _by("By LocalQueue", "local_queue", [columns.NAMESPACE, columns.LOCAL_QUEUE, GPU_HOURS], width=8)
    flavors = _by("By flavor", "flavor", [columns.FLAVOR, GPU_HOURS, P95_WAIT], width=8)
    return [PanelRow(10, [teams, users]), PanelRow(9, [queues, local, flavors])]


def _days_and_cohorts() -> PanelRow:
    days = table(
        f"By day, in UTC (the latest {TOP})",
        "A day is complete if all of it that lies in the time range was watched.",
        Query("usage", CHOSEN | {"group_by": "day", "sort": "-day"}, limit=TOP, top=True),
        [Shown("day", 110), GPU_HOURS, BORROWED, LOST, RUNS, COMPLETE.sized(90)],
        width=14,
        empty="No runs to show in this time range",
        captioned=False,
    )
    cohorts = _by("By cohort", "cohort", [Shown("cohort", 160, {"noValue": "(none)"}), GPU_HOURS, BORROWED], width=10)
    return PanelRow(9, [days, cohorts])


def _timeline() -> PanelRow:
    panel = table(
        f"Preemptions, evictions and changes of quota (the newest {TOP})",
        "In the time range. Click a Job to see where it stands now.",
        Query("timeline", CHOSEN | {"event": "preempted,evicted,quota_changed"}, limit=TOP, top=True),
        [
            columns.WHEN,
            columns.EVENT,
            columns.JOB.sized(200),
            columns.NAMESPACE,
            columns.USER,
            columns.CLUSTER_QUEUE,
            columns.DETAIL,
        ],
        width=24,
        empty="None is known in this time range",
    )
    return PanelRow(10, [panel])


def _held(label: str) -> str:
    """Return PromQL for what Workloads held, by a label.

    Replicas count once, and the last samples stand in while none is scraped.
    """
    selectors = (f'namespace=~"$namespace", {EXPORTED}=""', f'{EXPORTED}=~"$namespace", {EXPORTED}!=""')
    current = [f"kueue_board_held_resources{{{_MATCHERS}, {selector}}}" for selector in selectors]
    recent = [f"last_over_time({series}[5m])" for series in current]
    deduplicated = " or ".join(f"max by ({_LABELS}) ({series})" for series in (*current, *recent))
    return f'sum by ({label}) (label_replace({deduplicated}, "namespace", "$1", "{EXPORTED}", "(.+)"))'


def _held_graph(title: str, label: str, page: Page, *, width: int) -> Panel:
    """Return a graph of what was held, with a band for each value of the label that links to `page`."""
    return graph(
        f"{title}: $resource",
        "What admitted Workloads held. The area is the hours used.",
        [Series(_held(label), f"{{{{{label}}}}}")],
        width=width,
        unit="sishort",
        stacked=True,
        link=(page, label),
        empty=_NOTHING_HELD,
    )


def _over_time() -> PanelRow:
    hours = f"sum_over_time(({_held('namespace')})[$__range:$__interval]) * $__interval_ms / 3600000"
    totals = bars(
        "Hours of $resource by namespace (the top 10)",
        "As far back as Prometheus keeps samples.",
        Series(f"sort_desc(topk(10, {hours}))", "{{namespace}}"),
        width=7,
        colour=styles.FINE,
        empty=_NOTHING_HELD,
    )
    by_namespace = _held_graph("Held by namespace", "namespace", Page.LOCAL_QUEUE, width=10)
    by_flavor = _held_graph("Held by flavor", "flavor", Page.CAPACITY, width=7)
    return PanelRow(9, [totals, by_namespace, by_flavor], "Over time, from Prometheus")


def dashboard() -> Dashboard:
    resources = 'kueue_board_held_resources{cluster=~"$cluster"}'
    return Dashboard(
        Page.USAGE,
        "GPU-hours, CPU-hours, preemption and waits by namespace, user, queue and flavor.",
        [
            variables.infinity_source(),
            variables.names("namespace", "Namespace", Query("namespaces"), all_value=".*"),
            variables.names("cluster_queue", "ClusterQueue", Query("cluster-queues"), all_value=".*"),
            variables.prometheus_source(),
            variables.label_values("cluster", "Cluster", "kueue_board_build_info"),
            variables.label_values("resource", "Resource", resources, only="nvidia.com/gpu"),
        ],
        [*_totals(), *_tables(), _days_and_cohorts(), _timeline(), _over_time()],
        time_range="7d",
        refresh="5m",
    )
