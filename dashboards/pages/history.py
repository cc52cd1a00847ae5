"""History: the same questions over time, from the service's Prometheus metrics."""

from dashboards import styles, variables
from dashboards.graphs import DASHED, Series, graph
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import Page

QUEUE = ("cluster_queue",)
TEAM = ("cluster_queue", "namespace")
EXPORTED = "exported_namespace"
"""Where the Workload's namespace is if Prometheus overrides honorLabels, as OpenShift's user-workload one does."""
TEAM_LABELS = f"cluster_queue, namespace, {EXPORTED}, local_queue"
QUEUE_LINK = (Page.CLUSTER_QUEUE, "cluster_queue")
WHOLE_QUEUES = "It covers whole ClusterQueues, whichever namespace is chosen."
_NAMESPACE = rf'^(?:.*\b{EXPORTED}|.*\bnamespace)="([^"]+)"'
_SUPERSEDED = "kueue_board_stale == 1 and on (cluster) kueue_board_stale == 0"
"""Stale replicas of a cluster that also has a current one. Their old series would be added to the current ones."""


def _selector(metric: str, *filters: str) -> str:
    """Return the PromQL selector of a metric, narrowed by the cluster and by the variables named in `filters`."""
    matchers = ", ".join(f'{name}=~"${name}"' for name in ("cluster", *filters))
    return f"kueue_board_{metric}{{{matchers}}}"


def _deduplicated(metric: str, labels: str, *filters: str) -> str:
    """Return PromQL for one of each series of a metric. Every replica exports them, so a sum would count them twice."""
    series = _selector(metric, *filters)
    if "namespace" in filters:
        honored = series.replace("}", f', {EXPORTED}=""}}')
        overridden = series.replace("namespace=", f"{EXPORTED}=")
        series = f"({honored} or {overridden})"
    return f"max by (cluster, {labels}) ({series} unless on (cluster, instance) ({_SUPERSEDED}))"


def _by_reason(metric: str) -> Series:
    return Series(f"sum by (reason) ({_deduplicated(metric, f'{TEAM_LABELS}, reason', *TEAM)})", "{{reason}}")


def _pending_by(label: str) -> Series:
    pending = _deduplicated("pending_workloads", f"{TEAM_LABELS}, reason", *TEAM)
    if label == "namespace":
        pending = f'label_replace({pending}, "namespace", "$1", "{EXPORTED}", "(.+)")'
    return Series(f"sum by ({label}) ({pending})", f"{{{{{label}}}}}")


def _quota(metric: str) -> str:
    return _deduplicated(metric, "cluster_queue, flavor, resource", *QUEUE, "resource")


def _backlog() -> list[PanelRow]:
    nothing = "No pending Workloads were recorded in this time range"
    by_reason = graph(
        "Pending Workloads by reason",
        "Workloads that are neither admitted nor finished. Red reasons need a person; yellow ones wait their turn.",
        [_by_reason("pending_workloads")],
        width=24,
        stacked=True,
        colours=styles.reason_shades(),
        empty=nothing,
    )
    by_queue = graph(
        "Pending by ClusterQueue",
        "Where the backlog is.",
        [_pending_by("cluster_queue")],
        width=8,
        stacked=True,
        link=QUEUE_LINK,
        empty=nothing,
    )
    by_namespace = graph(
        "Pending by namespace",
        "Whose backlog it is.",
        [_pending_by("namespace")],
        width=8,
        stacked=True,
        link=(Page.LOCAL_QUEUE, "namespace"),
        empty=nothing,
    )
    not_running = graph(
        "Cannot start, or not running",
        "Workloads that can never start as submitted, and admitted ones whose Pods are not running.",
        [_by_reason("never_starting_workloads"), _by_reason("admitted_not_running_workloads")],
        width=8,
        stacked=True,
        colours=styles.reason_shades(),
        empty="No such Workloads were recorded in this time range",
    )
    return [PanelRow(9, [by_reason], "Backlog"), PanelRow(8, [by_queue, by_namespace, not_running])]


def _waits() -> PanelRow:
    buckets = f"sum by (le) ({_deduplicated('pending_workloads_by_wait', 'cluster_queue, le', *QUEUE)})"
    longest = _deduplicated("pending_oldest_wait_seconds", "cluster_queue", *TEAM)
    oldest = graph(
        "Longest wait by ClusterQueue",
        "How long the oldest pending Workload had waited. A line that only climbs is a Workload being passed over.",
        [Series(f"max by (cluster_queue) ({longest})", "{{cluster_queue}}")],
        width=12,
        unit="s",
        link=QUEUE_LINK,
    )
    spread = graph(
        "Spread of waits",
        f"How long the Workloads pending at each moment had waited so far, estimated from buckets. {WHOLE_QUEUES}",
        [
            Series(f"histogram_quantile(0.5, {buckets})", "Median"),
            Series(f"histogram_quantile(0.9, {buckets})", "90th percentile"),
        ],
        width=12,
        unit="s",
        colours={"Median": styles.ON_ITS_WAY, "90th percentile": styles.HELD},
    )
    return PanelRow(8, [oldest, spread], "Waits")


def _demand() -> PanelRow:
    demand = _deduplicated("pending_demand", f"{TEAM_LABELS}, resource", *QUEUE, "resource")
    against_quota = graph(
        "Demand against quota: $resource",
        f"Quota in use and what pending Workloads ask for on top of it, in cores, bytes or devices. {WHOLE_QUEUES}",
        [
            Series(f"sum({_quota('quota_reserved')})", "Reserved"),
            Series(f"sum({demand})", "Pending"),
            Series(f"sum({_quota('quota_nominal')})", "Nominal quota", DASHED | {"custom.stacking": {"mode": "none"}}),
        ],
        width=12,
        unit="sishort",
        stacked=True,
        colours={"Reserved": styles.FINE, "Pending": styles.WAITING, "Nominal quota": styles.PLAIN},
    )
    reserved = f"sum by (cluster_queue) ({_quota('quota_reserved')})"
    nominal = f"sum by (cluster_queue) ({_quota('quota_nominal')})"
    use = graph(
        "Quota use by ClusterQueue: $resource",
        f"Reserved quota as a share of nominal quota. Above 100% the queue borrows. {WHOLE_QUEUES}",
        [Series(f"{reserved} / ({nominal} > 0)", "{{cluster_queue}}")],
        width=12,
        unit="percentunit",
        link=QUEUE_LINK,
    )
    return PanelRow(8, [against_quota, use], "Quota")


def _set_up() -> PanelRow:
    whole = "It covers the whole cluster, whichever queue is chosen."
    idle = graph(
        "GPUs that were free while Jobs waited",
        f"Nodes that match several flavors count in each. {whole}",
        [
            Series(
                f"sum by (flavor) ({_deduplicated('flavor_gpus_idle_while_waiting', 'flavor, resource')})", "{{flavor}}"
            )
        ],
        width=12,
        link=(Page.CAPACITY, "flavor"),
        empty="Nothing was recorded. It needs the Nodes and their Pods.",
    )
    problems = graph(
        "Problems",
        f"Faults in the set-up, which the Overview lists. {whole}",
        [Series(f"sum by (severity) ({_deduplicated('problems', 'severity, code')})", "{{severity}}")],
        width=12,
        stacked=True,
        colours={"error": styles.NEEDS_A_PERSON, "warning": styles.WAITING},
    )
    return PanelRow(8, [idle, problems], "Nodes and set-up")


def _health() -> PanelRow:
    states = _selector("source_state").replace("}", ', state=~"stale|forbidden|unavailable|loading"}')
    sources = graph(
        "Sources that could not be read",
        "While a source is stale, forbidden, unavailable or loading, the graphs above may be old or incomplete.",
        [Series(f"max by (source, state) ({states}) > 0", "{{source}}: {{state}}")],
        width=12,
        stacked=True,
        empty="No failing source was recorded in this time range",
    )
    replicas = graph(
        "Replicas scraped",
        "Where this line has a gap, Prometheus was not reaching kueue-board, and an empty graph above proves nothing.",
        [Series(f"count({_selector('build_info')})", "Replicas")],
        width=12,
        colours={"Replicas": styles.FINE},
        empty="This Prometheus has no kueue_board metrics. Is the ServiceMonitor enabled?",
    )
    return PanelRow(6, [sources, replicas], "Can these graphs be trusted?")


def dashboard() -> Dashboard:
    return Dashboard(
        Page.HISTORY,
        "Backlog, waits and demand against quota over time, from kueue-board's Prometheus metrics.",
        [
            variables.prometheus_source(),
            # Only carried through, so that links lead back to the same cluster.
            variables.infinity_source(hidden=True),
            variables.label_values("cluster", "Cluster", "kueue_board_build_info"),
            variables.label_values("cluster_queue", "ClusterQueue", _selector("cluster_queue_info")),
            variables.series_names("namespace", "Namespace", _selector("pending_workloads", *QUEUE), _NAMESPACE),
            variables.label_values("resource", "Resource", _selector("quota_nominal", *QUEUE), only="cpu"),
        ],
        [*_backlog(), _waits(), _demand(), _set_up(), _health()],
        time_range="24h",
    )
