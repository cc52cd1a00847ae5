"""LocalQueue: a team's view of its own Jobs."""

from dashboards import columns as c
from dashboards import variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import Page
from dashboards.pages import common
from dashboards.panels import table
from dashboards.queries import Query, chosen

NAMESPACES = chosen("namespace")
CHOSEN = chosen("namespace", "local_queue")


def _state() -> PanelRow:
    queues = table(
        "LocalQueues",
        "The chosen queues, the longest first.",
        Query("local-queues", NAMESPACES | {"name": CHOSEN["local_queue"]}, sort="-pending"),
        [c.NAMESPACE, Shown("name"), c.CLUSTER_QUEUE, c.ACTIVE, c.PENDING, c.ADMITTED],
        width=10,
        empty="No LocalQueues to show",
    )
    usage = table(
        "Share of the ClusterQueue's quota",
        f"What each LocalQueue holds, and what its ClusterQueue could still give. {common.AMOUNTS}",
        Query("local-queue-usage", CHOSEN, sort="-utilization,-reserved"),
        [
            c.NAMESPACE,
            c.LOCAL_QUEUE,
            c.FLAVOR,
            c.RESOURCE,
            c.UTILIZATION,
            c.RESERVED,
            c.NOMINAL,
            c.FREE_NOW,
            c.MAXIMUM,
        ],
        width=14,
        empty="No quotas to show",
    )
    return PanelRow(8, [queues, usage])


def _not_queued() -> PanelRow:
    jobs = table(
        "Jobs that are in no queue",
        "Kueue has made no Workload for these, in the chosen namespaces. Click one to see why.",
        Query("jobs", NAMESPACES | chosen("user", "search") | {"reason": "NotQueued"}, sort="-created", limit=100),
        [c.JOB, c.NAMESPACE, c.LOCAL_QUEUE, c.USER, c.REASON, c.CREATED],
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
                CHOSEN, [c.NAMESPACE, c.LOCAL_QUEUE, c.LOCAL_POSITION, c.JOB], [c.CLUSTER_QUEUE, c.CLUSTER_POSITION]
            ),
            _state(),
            common.admitted(CHOSEN, [c.NAMESPACE, c.LOCAL_QUEUE]),
            _not_queued(),
        ],
    )
