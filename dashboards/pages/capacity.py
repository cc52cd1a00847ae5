"""Capacity: cohorts, flavors and topologies; who borrows and who lends."""

from dashboards import columns as c
from dashboards import styles, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, Panel, PanelRow
from dashboards.links import Page
from dashboards.pages import common
from dashboards.panels import table
from dashboards.queries import Query, chosen

CHOSEN = chosen("cohort", "flavor", "resource")
TOP = 100
MISSING_LABELS = Shown("missing_labels")


def _cohorts() -> PanelRow:
    cohorts = table(
        "Cohorts",
        "Groups of ClusterQueues that lend each other unused quota. The counts cover every queue below a Cohort.",
        Query("cohorts", {"name": CHOSEN["cohort"]}, sort="root,name"),
        [
            Shown("name"),
            Shown("parent", 110),
            Shown("cluster_queues", 80),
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
    return PanelRow(9, [cohorts, quotas])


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


def _queues() -> list[PanelRow]:
    borrowing_limit, lending_limit = c.limit("borrowing_limit"), c.limit("lending_limit")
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
            *(c.BORROWED, c.LENT, c.AVAILABLE, c.MAXIMUM, c.amount("pending_demand", styles.WAITING)),
        ],
        width=24,
    )
    return [PanelRow(8, [borrowers, lenders]), PanelRow(12, [quotas])]


def _hardware() -> PanelRow:
    flavors = table(
        "Flavors",
        "The kinds of Node that quota is given in.",
        Query("resource-flavors", {"name": CHOSEN["flavor"]}),
        [
            *(Shown("name", 120), Shown("cluster_queues", 80), Shown("nodes", 70)),
            *(Shown("node_labels"), Shown("taints"), Shown("topology", 120)),
        ],
        width=13,
        empty="No ResourceFlavors to show",
    )
    topologies = table(
        "Topologies",
        "The levels that topology-aware scheduling places Pods in.",
        Query("topologies"),
        [
            Shown("name", 120),
            Shown("levels"),
            Shown("flavors", 140),
            MISSING_LABELS,
        ],
        width=11,
        empty="No Topologies to show. Only topology-aware scheduling needs them.",
    )
    return PanelRow(8, [flavors, topologies])


def dashboard() -> Dashboard:
    return Dashboard(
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
