"""How each column looks, so that it looks the same on every dashboard."""

from dataclasses import dataclass, field, replace

from dashboards import Json, styles
from dashboards.links import Link, Page


@dataclass(frozen=True)
class Shown:
    """A column, as a panel shows it. Without a width it shares the room that is left."""

    column: str
    label: str
    width: int | None = None
    style: Json = field(default_factory=dict)
    link: Link | None = None

    def styled(self, style: Json) -> "Shown":
        return replace(self, style=self.style | style)

    def sized(self, width: int | None) -> "Shown":
        return replace(self, width=width)


def prose(column: str, label: str, width: int | None = None) -> Shown:
    return Shown(column, label, width, styles.WRAPPED)


def job(column: str = "job", label: str = "Job", namespace: str = "namespace", kind: bool = True) -> Shown:
    variables = {"namespace": namespace, "job": column, "job_kind": "job_kind" if kind else None}
    return Shown(column, label, None, {"custom.minWidth": 150}, Link("Why is it pending?", Page.WHY, variables))


def namespace(column: str = "namespace") -> Shown:
    return Shown(column, "Namespace", 120, link=Link("Open its queues", Page.LOCAL_QUEUE, {"namespace": column}))


def local_queue(column: str = "local_queue") -> Shown:
    link = Link("Open this LocalQueue", Page.LOCAL_QUEUE, {"namespace": "namespace", "local_queue": column})
    return Shown(column, "LocalQueue", 120, link=link)


def cluster_queue(column: str = "cluster_queue") -> Shown:
    link = Link("Open this ClusterQueue", Page.CLUSTER_QUEUE, {"cluster_queue": column})
    return Shown(column, "ClusterQueue", 130, link=link)


def cohort(column: str = "cohort", label: str = "Cohort") -> Shown:
    return Shown(column, label, 110, link=Link("Open its capacity", Page.CAPACITY, {"cohort": column}))


def flavor(column: str = "flavor") -> Shown:
    return Shown(column, "Flavor", 120, link=Link("Open its capacity", Page.CAPACITY, {"flavor": column}))


def amount(column: str, label: str, colour: str | None = None, width: int = 100) -> Shown:
    """A number; with a colour, one that stands out unless it is zero."""
    return Shown(column, label, width, styles.above_zero(colour) if colour else {})


def limit(column: str, label: str) -> Shown:
    return Shown(column, label, 120, {"noValue": "no limit"})


JOB = job()
WORKLOAD = job("name", "Workload", kind=False)
JOB_KIND = Shown("job_kind", "Kind", 90)
NAMESPACE = namespace()
LOCAL_QUEUE = local_queue()
CLUSTER_QUEUE = cluster_queue()
COHORT = cohort()
FLAVOR = flavor()
RESOURCE = Shown("resource", "Resource", None, {"custom.minWidth": 120})
USER = Shown("user", "User", 100)
REASON = Shown("reason", "Reason", 230, styles.REASON)
ACTIVE = Shown("active", "Active", 70, styles.yes_no(styles.FINE, styles.NEEDS_A_PERSON))
PRIORITY = Shown("priority", "Priority", 75)
CREATED = Shown("created", "Created", 160)
WAITED = Shown("wait_seconds", "Waited", 90, styles.WAIT)
RAN = Shown("run_seconds", "Admitted for", 110, {"decimals": 1})
CLUSTER_POSITION = Shown("position_in_cluster_queue", "Ahead", 65)
LOCAL_POSITION = Shown("position_in_local_queue", "Ahead (local)", 110)
REQUEST = (Shown("cpu", "CPU", 60), Shown("memory_bytes", "Memory", 85), Shown("gpu", "GPU", 55))

# An estimate is never shown as one number.
START_RANGE = (
    Shown("eta_low_seconds", "Starts in, from", 115, styles.ESTIMATE),
    Shown("eta_high_seconds", "to", 90, styles.ESTIMATE | {"custom.align": "left"}),
)
START_BASIS = Shown("eta_basis", "Estimate rests on", None, styles.INSPECTABLE | {"custom.minWidth": 230})
START = (*START_RANGE, START_BASIS)

PENDING = Shown("pending", "Pending", 85, styles.above_zero(styles.WAITING))
ADMITTED = Shown("admitted", "Admitted", 85, styles.above_zero(styles.FINE))
LONGEST_WAIT = Shown("oldest_wait_seconds", "Longest wait", 110, styles.WAIT)
NEVER_STARTING = Shown("never_starting", "Can never start", 125, styles.above_zero(styles.NEEDS_A_PERSON))
NOT_RUNNING = Shown("admitted_not_running", "Not running", 110, styles.above_zero(styles.HELD))
PENDING_CPU = Shown("pending_cpu", "CPUs wanted", 115)
PENDING_GPU = Shown("pending_gpu", "GPUs wanted", 115)
ADMITTED_GPU = Shown("admitted_gpu", "GPUs held", 100)

UTILIZATION = Shown("utilization", "Use", None, styles.UTILIZATION | styles.GAUGE | {"custom.minWidth": 140})
NOMINAL = amount("nominal", "Nominal", width=90)
RESERVED = amount("reserved", "Reserved", width=90)
AVAILABLE = amount("available", "Available", width=90)
MAXIMUM = amount("max_available", "Maximum", width=90)
BORROWED = amount("borrowed", "Borrowed", styles.BORROWING, 90)
LENT = amount("lent", "Lent", styles.ON_ITS_WAY, 90)
