"""Overview: what is waiting and why, quota use, what needs a person, and whether the data is fresh."""

from dataclasses import replace

from dashboards import columns as c
from dashboards import styles, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import DataLink, Page
from dashboards.pages import common
from dashboards.panels import table
from dashboards.queries import Query
from kueue_board.diagnosis.reasons import REASONS

TOP = 10
STUCK = sorted(reason for reason, info in REASONS.items() if info.tone == "blocked")


def _waiting() -> PanelRow:
    reason = replace(c.REASON, link=DataLink("List these Workloads", Page.CLUSTER_QUEUE, {"reason": "reason"}))
    reasons = table(
        "Why Workloads wait",
        "Pending Workloads by reason. Red is blocked; yellow waits its turn.",
        Query("summary", common.WAITING | {"group_by": "reason"}, sort="-pending"),
        [reason, c.bar("pending", styles.ON_ITS_WAY), c.LONGEST_WAIT],
        width=8,
        empty="No pending Workloads to show",
    )
    oldest = table(
        f"{TOP} longest waits",
        common.CLICK,
        Query("pending-workloads", sort="-wait_seconds", limit=TOP, top=True),
        [c.JOB, c.NAMESPACE, c.USER, c.CLUSTER_QUEUE, c.REASON, Shown("gpu", 55), c.WAITED, *c.START_RANGE],
        width=16,
        empty="No pending Workloads to show",
    )
    return PanelRow(13, [reasons, oldest])


def _queues() -> PanelRow:
    busiest = table(
        f"{TOP} longest queues",
        "The ClusterQueues with the most pending Workloads.",
        Query("cluster-queues", sort="-pending,-admitted", limit=TOP, top=True),
        [Shown("name"), c.COHORT, c.PENDING, c.ADMITTED, c.LONGEST_WAIT],
        width=8,
        empty="No ClusterQueues to show",
    )
    fullest = common.quotas(
        f"{TOP} fullest quotas",
        Query("quotas", sort="-utilization", limit=TOP, top=True),
        [
            c.CLUSTER_QUEUE,
            c.FLAVOR,
            c.RESOURCE.sized(170),
            c.UTILIZATION,
            c.RESERVED,
            c.NOMINAL,
            c.BORROWED,
            c.AVAILABLE,
        ],
        width=16,
    )
    return PanelRow(13, [busiest, fullest])


def _faults() -> PanelRow:
    jobs = table(
        "Stuck Jobs",
        "Jobs that waiting alone is unlikely to start. Click one to see what to do, and who can do it.",
        Query("jobs", {"reason": ",".join(STUCK)}, sort="created", limit=100),
        [c.JOB, c.NAMESPACE, c.REASON.sized(185)],
        width=8,
        empty="No stuck Jobs to show",
    )
    cluster_queues = table(
        "Inactive ClusterQueues",
        "These admit nothing: they are stopped, or name a flavor, check or topology that is missing.",
        Query("cluster-queues", {"active": "false"}, limit=100),
        [Shown("name", 130), c.PENDING, Shown("message")],
        width=8,
        empty="No inactive ClusterQueues to show",
    )
    local_queues = table(
        "Inactive LocalQueues",
        "These admit nothing: they are stopped, or their ClusterQueue is missing or inactive.",
        Query("local-queues", {"active": "false"}, limit=100),
        [c.NAMESPACE, Shown("name", 120), c.PENDING, Shown("message")],
        width=8,
        empty="No inactive LocalQueues to show",
    )
    return PanelRow(9, [jobs, cluster_queues, local_queues], "Needs attention")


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
        empty="kueue-board did not answer. Try Save & test on the data source.",
    )
    return PanelRow(14, [sources], "Sources", collapsed=True)


def dashboard() -> Dashboard:
    return Dashboard(
        Page.OVERVIEW,
        "What is waiting in Kueue and why, how full the quotas are, and what needs attention.",
        [variables.infinity_source()],
        [common.headline({}), _waiting(), _queues(), _faults(), _sources()],
    )
