"""Capacity: cohorts, flavors and topologies; who borrows and who lends."""

from dashboards import columns as c
from dashboards import styles, variables
from dashboards.board import Board, Line, Panel
from dashboards.boards import common
from dashboards.columns import Shown
from dashboards.links import Page
from dashboards.panels import table
from dashboards.queries import Query, chosen

CHOSEN = chosen("cohort", "flavor", "resource")
TOP = 100
MISSING_LABELS = c.prose("missing_labels", "Labels that some Nodes lack")


def _cohorts() -> Line:
    cohorts = table(
        "Cohorts",
        "Groups of ClusterQueues that lend each other unused quota. The counts cover every queue below a Cohort.",
        Query("cohorts", {"name": CHOSEN["cohort"]}, sort="root,name"),
        [
            c.cohort("name").sized(None),
            c.cohort("parent", "Parent"),
            Shown("cluster_queues", "Queues", 80),
            c.PENDING,
            c.ADMITTED,
        ],
        width=8,
        empty="No Cohorts to show. A ClusterQueue outside a cohort neither borrows nor lends.",
    )
    quotas = common.quotas(
        "Quota by Cohort",
        Query("cohort-quotas", CHOSEN, sort="-utilization"),
        [c.COHORT, c.FLAVOR, c.RESOURCE.sized(170), c.UTILIZATION, c.RESERVED, c.NOMINAL, c.BORROWED, c.AVAILABLE],
        width=16,
    )
    return Line(9, [cohorts, quotas])


def _sharing(title: str, about: str, amount: Shown, cap: Shown, empty: str) -> Panel:
    return table(
        f"{title} (the {TOP} largest amounts)",
        f"{about} Choose a Resource to compare like with like. {common.AMOUNTS}",
        Query("quotas", CHOSEN, sort=f"-{amount.column}", limit=TOP, top=True),
        [c.CLUSTER_QUEUE, c.COHORT, c.FLAVOR, c.RESOURCE, amount, c.NOMINAL, cap],
        width=12,
        empty=empty,
        only_positive=amount.column,
    )


def _queues() -> list[Line]:
    borrowing_limit, lending_limit = c.limit("borrowing_limit", "May borrow"), c.limit("lending_limit", "May lend")
    borrowers = _sharing(
        "Who borrows",
        "Queues that hold more than their own quota.",
        c.BORROWED,
        borrowing_limit,
        "No borrowers to show",
    )
    lenders = _sharing(
        "Who lends", "Queues that cannot have all of their own quota now.", c.LENT, lending_limit, "No lenders to show"
    )
    quotas = common.quotas(
        "Quota by ClusterQueue",
        Query("quotas", CHOSEN, sort="-utilization", limit=500),
        [
            *(c.CLUSTER_QUEUE, c.COHORT, c.FLAVOR, c.RESOURCE.sized(170), c.UTILIZATION, c.RESERVED, c.NOMINAL),
            *(c.BORROWED, c.LENT, c.AVAILABLE, c.MAXIMUM, c.amount("pending_demand", "Wanted", styles.WAITING)),
        ],
        width=24,
    )
    return [Line(8, [borrowers, lenders]), Line(12, [quotas])]


def _hardware() -> Line:
    flavors = table(
        "Flavors",
        "The kinds of Node that quota is given in.",
        Query("resource-flavors", {"name": CHOSEN["flavor"]}),
        [
            *(c.flavor("name"), Shown("cluster_queues", "Queues", 80), Shown("nodes", "Nodes", 70)),
            *(c.prose("node_labels", "Node labels"), c.prose("taints", "Taints"), Shown("topology", "Topology", 120)),
        ],
        width=13,
        empty="No ResourceFlavors to show",
    )
    topologies = table(
        "Topologies",
        "The levels that topology-aware scheduling places Pods in.",
        Query("topologies"),
        [
            Shown("name", "Topology", 120),
            c.prose("levels", "Levels"),
            c.prose("flavors", "Flavors", 140),
            MISSING_LABELS,
        ],
        width=11,
        empty="No Topologies to show. Only topology-aware scheduling needs them.",
    )
    return Line(8, [flavors, topologies])


def board() -> Board:
    return Board(
        Page.CAPACITY,
        "Quota by Cohort, ClusterQueue and flavor; who borrows and who lends; flavors and topologies.",
        [
            variables.infinity_source(),
            variables.names("cohort", "Cohort", Query("cohorts")),
            variables.names("flavor", "Flavor", Query("resource-flavors")),
            variables.names("resource", "Resource", Query("quotas", chosen("cohort", "flavor")), "resource"),
        ],
        [_cohorts(), *_queues(), _hardware()],
    )
