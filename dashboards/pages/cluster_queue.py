"""ClusterQueue: an administrator's view of one, several or all ClusterQueues."""

from dashboards import columns, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import Page
from dashboards.pages import common
from dashboards.panels import table
from dashboards.queries import Query, chosen

CHOSEN = chosen("cluster_queue")


def _state() -> list[PanelRow]:
    queues = table(
        "ClusterQueues",
        "The chosen queues, the longest first.",
        Query("cluster-queues", {"name": CHOSEN["cluster_queue"]}, sort="-pending"),
        [
            Shown("name"),
            columns.COHORT,
            Shown("strategy", 130),
            columns.ACTIVE,
            columns.HAS_NODES,
            columns.PENDING,
            columns.ADMITTED,
        ],
        width=10,
        empty="No ClusterQueues to show",
    )
    quotas, memory = common.quotas(
        "Quota",
        Query("quotas", CHOSEN, sort=common.FULLEST),
        [
            columns.CLUSTER_QUEUE,
            columns.FLAVOR,
            columns.RESOURCE,
            columns.UTILIZATION,
            columns.RESERVED,
            columns.NOMINAL,
            columns.BORROWED,
            columns.FREE_NOW,
            columns.DEMAND,
        ],
        width=14,
    )
    return [PanelRow(8, [queues, quotas]), PanelRow(6, [memory])]


def _teams() -> PanelRow:
    teams = table(
        "LocalQueues",
        "Who submits to the chosen ClusterQueues.",
        Query("local-queues", CHOSEN, sort="-pending"),
        [
            columns.NAMESPACE.sized(None),
            Shown("name"),
            columns.CLUSTER_QUEUE.sized(None),
            columns.ACTIVE,
            columns.HAS_NODES,
            columns.PENDING,
            columns.LONGEST_WAIT,
            columns.NEVER_STARTING,
            columns.PENDING_CPU,
            columns.PENDING_GPU,
            columns.ADMITTED,
            columns.ADMITTED_GPU,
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
                CHOSEN,
                [columns.CLUSTER_QUEUE, columns.CLUSTER_POSITION, columns.JOB, columns.NAMESPACE],
                [columns.LOCAL_QUEUE, columns.LOCAL_POSITION],
            ),
            *_state(),
            common.queue_problems("ClusterQueue", {"name": CHOSEN["cluster_queue"]}),
            common.admitted(CHOSEN, [columns.NAMESPACE, columns.CLUSTER_QUEUE, *columns.EXPOSURE, columns.LIMIT]),
            _teams(),
        ],
    )
