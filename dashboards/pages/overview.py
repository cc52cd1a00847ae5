"""Overview: what is waiting and why, idle GPUs, problems, quota use, and whether the data is fresh."""

from dataclasses import replace

from dashboards import columns, styles, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import DataLink, Page
from dashboards.pages import common
from dashboards.panels import table
from dashboards.queries import Query

TOP = 10


def _waiting() -> PanelRow:
    reason = replace(columns.REASON, link=DataLink("List these Workloads", Page.CLUSTER_QUEUE, {"reason": "reason"}))
    reasons = table(
        "Why Workloads wait",
        "Pending Workloads by reason. Red is blocked; yellow waits its turn.",
        Query("summary", common.WAITING | {"group_by": "reason"}, sort="-pending"),
        [reason, columns.bar("pending", styles.ON_ITS_WAY), columns.NEVER_STARTING, columns.LONGEST_WAIT],
        width=9,
        empty="No pending Workloads to show",
    )
    return PanelRow(10, [reasons, common.nodes("Idle GPUs", {}, [], width=15)])


def _jobs() -> PanelRow:
    stuck = table(
        "Stuck Jobs",
        "Jobs that waiting will not help. Click one to see what to do, and who can do it.",
        Query("jobs", {"stuck": "true"}, sort="created", limit=100),
        [columns.JOB, columns.NAMESPACE, columns.REASON],
        width=7,
        empty="No stuck Jobs to show",
    )
    oldest = table(
        f"{TOP} longest waits",
        common.CLICK,
        Query("pending-workloads", sort="-wait_seconds", limit=TOP, top=True),
        [
            columns.JOB,
            columns.NAMESPACE,
            columns.USER,
            columns.CLUSTER_QUEUE,
            columns.REASON,
            columns.NEVER_STARTS,
            Shown("gpu", 55),
            columns.WAITED,
            *columns.START_RANGE,
        ],
        width=17,
        empty="No pending Workloads to show",
    )
    return PanelRow(13, [stuck, oldest])


def _queues() -> list[PanelRow]:
    busiest = table(
        f"{TOP} longest queues",
        "The ClusterQueues with the most pending Workloads.",
        Query("cluster-queues", sort="-pending,-admitted", limit=TOP, top=True),
        [Shown("name"), columns.COHORT, columns.PENDING, columns.ADMITTED, columns.LONGEST_WAIT],
        width=8,
        empty="No ClusterQueues to show",
    )
    fullest, memory = common.quotas(
        f"{TOP} fullest quotas",
        Query("quotas", sort=common.FULLEST, limit=TOP, top=True),
        [
            columns.CLUSTER_QUEUE,
            columns.FLAVOR,
            columns.RESOURCE.sized(170),
            columns.UTILIZATION,
            columns.RESERVED,
            columns.NOMINAL,
            columns.BORROWED,
            columns.LENT,
            columns.FREE_NOW,
        ],
        width=16,
    )
    return [PanelRow(13, [busiest, fullest]), PanelRow(13, [memory])]


def _problems() -> PanelRow:
    about = "Faults in the set-up, whether or not a Job has run into them. A tenant sees what spoils its queues."
    problems = common.problems("Problems", about, Query("problems"), columns.NAMESPACE, empty="No problems to show")
    return PanelRow(11, [problems])


def _sources() -> PanelRow:
    sources = table(
        "Sources",
        "What kueue-board reads from Kubernetes, and how that goes. Any that is not ok comes first.",
        Query("status", sort="message"),
        [
            Shown("source", 220),
            Shown("state", 110),
            Shown("objects", 90),
            Shown("age_seconds", 90),
            Shown("api_version", 260),
            Shown("message"),
        ],
        width=24,
        empty="kueue-board did not answer. Its token may have expired: try Save & test on the data source.",
    )
    return PanelRow(14, [sources], "Sources", collapsed=True)


def dashboard() -> Dashboard:
    return Dashboard(
        Page.OVERVIEW,
        "What waits in Kueue and why, which GPUs lie idle, what is wrong with the set-up, and how full quotas are.",
        [variables.infinity_source()],
        [common.headline({}), _waiting(), _problems(), _jobs(), *_queues(), _sources()],
    )
