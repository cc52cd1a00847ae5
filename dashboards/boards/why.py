"""Why is my Job pending? The verdict, the trail, the fit and the blockers; and a dry run of a new Job."""

from dashboards import columns as c
from dashboards import notices, styles, variables
from dashboards.board import Board, Line
from dashboards.boards import common
from dashboards.columns import Shown
from dashboards.links import Page
from dashboards.panels import figures, table
from dashboards.queries import Query, chosen

THE_JOB = chosen("namespace", "job", "job_kind")
VERDICT = Query("why", THE_JOB, limit=1, top=True)
STEP_STATES = {
    "ok": styles.FINE,
    "waiting": styles.WAITING,
    "blocked": styles.NEEDS_A_PERSON,
    "unknown": styles.PLAIN,
}
FITS = {
    "fits": styles.FINE,
    "short": styles.WAITING,
    "too_large": styles.NEEDS_A_PERSON,
    "not_covered": styles.NEEDS_A_PERSON,
    "excluded": styles.HELD,
    "unknown": styles.PLAIN,
}


def _verdict() -> list[Line]:
    reason = figures("Verdict", "The first thing that stands in the Job's way.", VERDICT, [c.REASON], width=7, size=28)
    timing = figures(
        "Its place in the queue",
        common.RANGE,
        VERDICT,
        [c.CLUSTER_POSITION, c.WAITED, *c.START_RANGE],
        width=13,
        size=28,
    )
    words = table(
        "In plain words",
        "Type a Job's name above, or click one in the list below or on another dashboard.",
        VERDICT,
        [
            c.JOB.sized(160),
            c.JOB_KIND,
            c.prose("summary", "What is happening"),
            c.prose("action", "What to do"),
            c.prose("eta_basis", c.START_BASIS.label, 240),
            c.LOCAL_QUEUE,
            c.CLUSTER_QUEUE,
            c.job("blocked_by", "Blocked by", kind=False).sized(120),
        ],
        width=24,
        empty=notices.UNREADABLE,
    )
    return [Line(4, [reason, timing, notices.freshness(VERDICT, width=4)]), Line(6, [words])]


def _trail() -> Line:
    steps = table(
        "The trail",
        "Each step from the Job to its Pods. Every obstacle shows here, not only the first.",
        Query("why-steps", THE_JOB),
        [
            Shown("step", "Step", 130),
            Shown("state", "State", 90, styles.by_value(STEP_STATES)),
            c.prose("detail", "Found"),
        ],
        width=15,
        empty="Type a Job's name above, or click one",
    )
    jobs = table(
        "Waiting Jobs in $namespace",
        "Those that are not yet running, the newest first. Click one.",
        Query("jobs", chosen("namespace") | {"stage": "submission,admission,checks,scheduling"}, sort="-created"),
        [c.JOB, c.REASON, c.WAITED],
        width=9,
        empty="No waiting Jobs to show in this namespace",
    )
    return Line(11, [steps, jobs])


def _quota() -> Line:
    fit = table(
        "Does it fit?",
        f"The request against each flavor of its ClusterQueue. {common.AMOUNTS}",
        Query("fit", THE_JOB),
        [
            *(Shown("pod_set", "Pod set", 85), c.FLAVOR.sized(105), c.RESOURCE.sized(130)),
            Shown("verdict", "Verdict", 100, styles.by_value(FITS)),
            *(
                c.amount("requested", "Needs", width=80),
                c.AVAILABLE,
                c.amount("shortfall", "Short by", styles.WAITING, 85),
            ),
            *(c.MAXIMUM, c.prose("detail", "Why excluded")),
        ],
        width=13,
        empty="Shown for a Job that waits for admission to a ClusterQueue",
    )
    blockers = table(
        "Who is in the way?",
        f"Jobs that hold the quota that it needs, or are ahead of it. {common.AMOUNTS}",
        Query("blockers", THE_JOB),
        [
            c.job("blocker", "Job", "blocker_namespace", kind=False).styled({"noValue": "other namespaces"}),
            c.namespace("blocker_namespace").sized(105),
            Shown("relation", "Is", 80, styles.by_value({"holding": styles.FINE, "ahead": styles.WAITING})),
            *(
                Shown("count", "Jobs", 55),
                c.PRIORITY,
                c.amount("held", "Holds", width=75),
                c.RESOURCE,
                c.RAN.sized(105),
            ),
        ],
        width=11,
        empty="No Jobs to show that hold its quota or are ahead of it",
    )
    return Line(9, [fit, blockers])


def _dry_run() -> Line:
    answer = styles.yes_no(styles.FINE, styles.WAITING) | {"noValue": "Can't tell"}
    queues = table(
        "Dry run in $namespace: $pods × $requests",
        f"Set the New Job fields above. One row for each queue, the best first. Nothing is created. {common.RANGE}",
        Query("dry-run", chosen("namespace", "pods", "requests", "priority_class")),
        [
            *(c.LOCAL_QUEUE, c.CLUSTER_QUEUE, Shown("starts_now", "Starts now", 100, answer), c.REASON),
            *(*c.START_RANGE, c.prose("eta_basis", c.START_BASIS.label, 280), c.prose("summary", "What would happen")),
        ],
        width=24,
        empty="No answer. Pods must be a whole number, and requests look like cpu=500m,memory=2Gi,nvidia.com/gpu=1",
    )
    return Line(8, [queues], "Would a new Job start now?")


def board() -> Board:
    return Board(
        Page.WHY,
        "Why one Job waits, what to do about it and when it may start; and whether a new Job would start now.",
        [
            variables.infinity_source(),
            variables.names("namespace", "Namespace", Query("namespaces"), many=False),
            variables.text("job", "Job", "The name that was submitted, or that of its Workload or a child Job."),
            variables.text("job_kind", "Kind", "Only needed when two kinds share the name. Links fill it in."),
            variables.text("pods", "New Job: Pods", "For the dry run: how many Pods.", "1"),
            variables.text(
                "requests", "New Job: each asks", "For the dry run: cpu=2,nvidia.com/gpu=1", "cpu=1,memory=1Gi"
            ),
            variables.text("priority_class", "New Job: priority class", "For the dry run: a WorkloadPriorityClass."),
        ],
        [*_verdict(), _trail(), _quota(), _dry_run()],
    )
