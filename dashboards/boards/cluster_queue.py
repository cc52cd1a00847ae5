"""ClusterQueue: an administrator's view of one, several or all ClusterQueues."""

from dashboards import columns as c
from dashboards import styles, variables
from dashboards.board import Board, Line
from dashboards.boards import common
from dashboards.columns import Shown
from dashboards.links import Page
from dashboards.panels import table
from dashboards.queries import Query, chosen

CHOSEN = chosen("cluster_queue")


def _state() -> Line:
    queues = table(
        "ClusterQueues",
        "The chosen queues, the longest first.",
        Query("cluster-queues", {"name": CHOSEN["cluster_queue"]}, sort="-pending"),
        [
            c.cluster_queue("name").sized(None),
            c.COHORT,
            Shown("strategy", "Strategy", 130),
            c.ACTIVE,
            c.PENDING,
            c.ADMITTED,
        ],
        width=10,
        empty="No ClusterQueues to show",
    )
    wanted = c.amount("pending_demand", "Wanted", styles.WAITING, 85)
    quotas = common.quotas(
        "Quota",
        Query("quotas", CHOSEN, sort="-utilization"),
        [c.CLUSTER_QUEUE, c.FLAVOR, c.RESOURCE, c.UTILIZATION, c.RESERVED, c.NOMINAL, c.BORROWED, c.AVAILABLE, wanted],
        width=14,
    )
    return Line(8, [queues, quotas])


def _teams() -> Line:
    teams = table(
        "LocalQueues",
        "Who submits to the chosen ClusterQueues.",
        Query("local-queues", CHOSEN, sort="-pending"),
        [
            *(c.NAMESPACE.sized(None), c.local_queue("name").sized(None), c.CLUSTER_QUEUE.sized(None), c.ACTIVE),
            *(c.PENDING, c.LONGEST_WAIT, c.NEVER_STARTING, c.PENDING_CPU, c.PENDING_GPU, c.ADMITTED, c.ADMITTED_GPU),
        ],
        width=24,
        empty="No LocalQueues to show",
    )
    return Line(8, [teams])


def board() -> Board:
    return Board(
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
