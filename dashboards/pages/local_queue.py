"""LocalQueue: a team's view of its own Jobs."""

from dashboards import columns, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import Page
from dashboards.pages import common
from dashboards.panels import table
from dashboards.queries import Query, chosen

NAMESPACES = chosen("namespace")
CHOSEN = chosen("namespace", "local_queue")


def _state() -> list[PanelRow]:
    queues = table(
        "LocalQueues",
        "The chosen queues, the longest first.",
        Query("local-queues", NAMESPACES | {"name": CHOSEN["local_queue"]}, sort="-pending"),
        [
            columns.NAMESPACE,
            Shown("name"),
            columns.CLUSTER_QUEUE,
            columns.ACTIVE,
            columns.HAS_NODES,
            columns.PENDING,
            columns.ADMITTED,
        ],
        width=10,
        empty="No LocalQueues to show",
    )
    usage, memory = common.by_unit(
        "Share of the ClusterQueue's quota",
        "What each LocalQueue holds, and what its ClusterQueue could still give.",
        Query("local-queue-usage", CHOSEN, sort="-utilization,-reserved"),
        [
            columns.NAMESPACE,
            columns.LOCAL_QUEUE,
            columns.FLAVOR,
            columns.RESOURCE,
            columns.UTILIZATION,
            columns.RESERVED,
            columns.NOMINAL,
            columns.FREE_NOW,
            columns.MAXIMUM,
        ],
        widths=(14, 24),
        empty="No quotas to show",
    )
    return [PanelRow(8, [queues, usage]), PanelRow(6, [memory])]


def _not_queued() -> PanelRow:
    jobs = table(
        "Jobs that are in no queue",
        "Kueue has made no Workload for these, in the chosen namespaces. Click one to see why.",
        Query("jobs", NAMESPACES | chosen("user", "search") | {"reason": "NotQueued"}, sort="-created", limit=100),
        [columns.JOB, columns.NAMESPACE, columns.LOCAL_QUEUE, columns.USER, columns.REASON, columns.CREATED],
        width=24,
        empty="No Jobs without a Workload to show",
    )
    return PanelRow(7, [jobs])


def dashboard() -> Dashboard:
    return Dashboard(
        Page.LOCAL_QUEUE,
        "A team's Jobs: which wait, in what order and why, when they may start, and which run.",
        [
            variables.infinity_source(),
            variables.names("namespace", "Namespace", Query("namespaces")),
            variables.names("local_queue", "LocalQueue", Query("local-queues", NAMESPACES)),
            *common.narrowing(),
        ],
        [
            common.headline(CHOSEN),
            common.pending(
                CHOSEN,
                [columns.NAMESPACE, columns.LOCAL_QUEUE, columns.LOCAL_POSITION, columns.JOB],
                [columns.CLUSTER_QUEUE, columns.CLUSTER_POSITION],
            ),
            *_state(),
            common.queue_problems("LocalQueue", NAMESPACES | {"name": CHOSEN["local_queue"]}, columns.NAMESPACE),
            common.admitted(CHOSEN, [columns.NAMESPACE, columns.LOCAL_QUEUE, *columns.EXPOSURE, columns.LIMIT]),
            _not_queued(),
        ],
    )
