"""ClusterQueue: an administrator's view of one, several or all ClusterQueues."""

from dashboards import columns as c
from dashboards import variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import Page
from dashboards.pages import common
from dashboards.panels import table
from dashboards.queries import Query, chosen

CHOSEN = chosen("cluster_queue")


def _state() -> PanelRow:
    queues = table(
        "ClusterQueues",
        "The chosen queues, the longest first.",
        Query("cluster-queues", {"name": CHOSEN["cluster_queue"]}, sort="-pending"),
        [
            Shown("name"),
            c.COHORT,
            Shown("strategy", 130),
            c.ACTIVE,
            c.PENDING,
            c.ADMITTED,
        ],
        width=10,
        empty="No ClusterQueues to show",
    )
    quotas = common.quotas(
        "Quota",
        Query("quotas", CHOSEN, sort=common.FULLEST),
        [c.CLUSTER_QUEUE, c.FLAVOR, c.RESOURCE, c.UTILIZATION, c.RESERVED, c.NOMINAL, c.BORROWED, c.FREE_NOW, c.DEMAND],
        width=14,
    )
    return PanelRow(8, [queues, quotas])


def _teams() -> PanelRow:
    teams = table(
        "LocalQueues",
        "Who submits to the chosen ClusterQueues.",
        Query("local-queues", CHOSEN, sort="-pending"),
        [
            *(c.NAMESPACE.sized(None), Shown("name"), c.CLUSTER_QUEUE.sized(None), c.ACTIVE),
            *(c.PENDING, c.LONGEST_WAIT, c.NEVER_STARTING, c.PENDING_CPU, c.PENDING_GPU, c.ADMITTED, c.ADMITTED_GPU),
        ],
        width=24,
        empty="No LocalQueues to show",
    )
    return PanelRow(8, [teams])


def dashboard() -> Dashboard:
    return Dashboard(
        Page.CLUSTER_QUEUE,
        "Who waits in a ClusterQueue, in what order and why, and who holds its quota.",
        [
            variables.infinity_source(),
            variables.names("cluster_queue", "ClusterQueue", Query("cluster-queues")),
            *common.narrowing(),
        ],
        [
            common.headline(CHOSEN),
            common.pending(
                CHOSEN, [c.CLUSTER_QUEUE, c.CLUSTER_POSITION, c.JOB, c.NAMESPACE], [c.LOCAL_QUEUE, c.LOCAL_POSITION]
            ),
            _state(),
            common.admitted(CHOSEN, [c.NAMESPACE, c.CLUSTER_QUEUE]),
            _teams(),
        ],
    )
