"""The widths of columns and the thresholds of amounts. Labels, links and tones come from the declarations."""

from dataclasses import dataclass, field, replace

from dashboards import Json, styles
from dashboards.links import DataLink
from kueue_board.tables.catalog import TABLES


@dataclass(frozen=True)
class Shown:
    """A column, as a panel shows it. Without a width it shares the room that is left."""

    column: str
    width: int | None = None
    style: Json = field(default_factory=dict)
    link: DataLink | None = None
    label: str | None = None
    """The link and the label replace those that the table declares."""

    def styled(self, style: Json) -> "Shown":
        """Return a copy with these properties added to its style."""
        return replace(self, style=self.style | style)

    def sized(self, width: int | None) -> "Shown":
        """Return a copy with this width."""
        return replace(self, width=width)


def amount(column: str, colour: str | None = None, width: int = 100) -> Shown:
    """Return a column of numbers. With a colour, a number stands out unless it is zero."""
    return Shown(column, width, styles.above_zero(colour) if colour else {})


def bar(column: str, colour: str, *, own_scale: bool = True, label: str | None = None) -> Shown:
    """Return a column of numbers that are drawn as bars.

    Without its own scale, a full bar is the largest number in any column, so that bars can be compared.
    """
    scale = {"color": styles.fixed(colour), "min": 0, "fieldMinMax": own_scale, "custom.minWidth": 130}
    return Shown(column, None, styles.GAUGE | scale, label=label)


def limit(column: str) -> Shown:
    """Return a column of limits, in which a null means that there is none."""
    return Shown(column, 120, {"noValue": "no limit"})


JOB = Shown("job", None, {"custom.minWidth": 175})
WORKLOAD = replace(JOB, column="name")
JOB_KIND = Shown("job_kind", 90)
NAMESPACE = Shown("namespace", 110)
LOCAL_QUEUE = Shown("local_queue", 120)
CLUSTER_QUEUE = Shown("cluster_queue", 120)
COHORT = Shown("cohort", 110)
FLAVOR = Shown("flavor", 120)
RESOURCE = Shown("resource", None, {"custom.minWidth": 120})
USER = Shown("user", 135)
REASON = Shown("reason", 210)
ACTIVE = Shown("active", 70)
HAS_NODES = Shown("has_nodes", 95)
NEVER_STARTS = Shown("never_starts", 110, styles.yes_no(styles.NEEDS_A_PERSON, styles.PLAIN))
PRIORITY = Shown("priority", 75)
CREATED = Shown("created", 160)
WAITED = Shown("wait_seconds", 90, styles.WAIT)
RAN = Shown("run_seconds", 110, {"decimals": 1})
CLUSTER_POSITION = Shown("position_in_cluster_queue", 65, label="Ahead")
LOCAL_POSITION = Shown("position_in_local_queue", 110, label="Ahead locally")
REQUEST = (Shown("cpu", 60), Shown("memory_bytes", 85), Shown("gpu", 55))

WHEN = Shown("time", 160)
EVENT = Shown("event", 125)


def _admission(table: str, name: str, width: int) -> Shown:
    """Return a column of outcomes in which an admission is not green. Only the room beside it makes that good news."""
    tones = TABLES[table].by_name[name].tones
    colours = {value: styles.PLAIN if tone == "ok" else styles.TONE_COLOURS[tone] for value, tone in tones.items()}
    return Shown(name, width, styles.by_value(colours))


OUTCOME = _admission("why", "outcome", 85)
EFFECT = _admission("what-if", "effect", 110)
ROOM = Shown("nodes_have_room", 125)
DETAIL = Shown("detail", None, {"custom.minWidth": 200})

# An estimate is never shown as one number.
START_RANGE = (
    Shown("eta_low_seconds", 115, styles.ESTIMATE),
    Shown("eta_high_seconds", 90, styles.ESTIMATE | {"custom.align": "left"}),
)

PENDING = Shown("pending", 85, styles.above_zero(styles.WAITING))
ADMITTED = Shown("admitted", 85, styles.above_zero(styles.FINE))
LONGEST_WAIT = Shown("oldest_wait_seconds", 110, styles.WAIT)
NEVER_STARTING = Shown("never_starting", 125, styles.above_zero(styles.NEEDS_A_PERSON))
NOT_RUNNING = Shown("admitted_not_running", 110, styles.above_zero(styles.HELD))
DEMAND = Shown("pending_demand", 85, styles.above_zero(styles.WAITING), label="Pending")
PENDING_CPU = Shown("pending_cpu", 115)
PENDING_GPU = Shown("pending_gpu", 115)
ADMITTED_GPU = Shown("admitted_gpu", 100)

UTILIZATION = Shown("utilization", None, styles.UTILIZATION | styles.GAUGE | {"custom.minWidth": 140})
NOMINAL = amount("nominal", width=90)
RESERVED = amount("reserved", width=90)
FREE_NOW = amount("free_now", width=90)
AVAILABLE = amount("available", width=90)
MAXIMUM = amount("max_available", width=90)
BORROWED = amount("borrowed", styles.BORROWING, 90)
LENT = amount("lent", styles.ON_ITS_WAY, 90)

EXPOSURE = (
    Shown("on_borrowed_quota", 90, label="Borrows"),
    Shown("preemptible_in_queue", 150, label="Queue can preempt"),
    Shown("preemptible_by_cohort", 150, label="Cohort can preempt"),
)
LIMIT = Shown("limit_at", 160)
