"""Why is my Job pending? The verdict, the trail, the fit and the blockers; and a dry run of a new Job."""

from dashboards import columns as c
from dashboards import notices, styles, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, PanelRow
from dashboards.links import Page
from dashboards.pages import common
from dashboards.panels import figures, table
from dashboards.queries import Query, chosen

THE_JOB = chosen("namespace", "job", "job_kind")
VERDICT = Query("why", THE_JOB, limit=1, top=True)


def _verdict() -> list[PanelRow]:
    reason = figures("Verdict", "The first thing that stands in the Job's way.", VERDICT, [c.REASON], width=7, size=28)
    timing = figures(
        "Its place in the queue",
        common.RANGE,
        VERDICT,
        [c.CLUSTER_POSITION, c.WAITED, *c.START_RANGE],
        width=13,
        size=28,
    )
    # A table wraps only one column, so each of the two sentences has its own.
    summary = table("In plain words", "Why it waits.", VERDICT, [Shown("summary")], width=12, empty=notices.UNREADABLE)
    action = table("What to do", "The next step.", VERDICT, [Shown("action")], width=12, empty=notices.UNREADABLE)
    job = table(
        "The Job",
        "Type a Job's name above, or click one in the list below or on another dashboard.",
        VERDICT,
        [
            c.JOB,
            c.JOB_KIND,
            c.LOCAL_QUEUE,
            c.CLUSTER_QUEUE,
            Shown("blocked_by", 160),
            Shown("preempted_by", 160),
            Shown("eta_basis"),
        ],
        width=24,
        empty=notices.UNREADABLE,
    )
    headline = PanelRow(4, [reason, timing, notices.freshness(VERDICT, width=4)])
    return [headline, PanelRow(6, [summary, action]), PanelRow(5, [job])]


def _trail() -> PanelRow:
    steps = table(
        "The trail",
        "Each step from the Job to its Pods. Every obstacle shows here, not only the first.",
        Query("why-steps", THE_JOB),
        [
            Shown("step", 130),
            Shown("state", 90),
            Shown("detail"),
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
    return PanelRow(11, [steps, jobs])


def _quota() -> PanelRow:
    fit = table(
        "Does it fit?",
        f"The request against each flavor of its ClusterQueue. {common.AMOUNTS}",
        Query("fit", THE_JOB),
        [
            *(Shown("pod_set", 85), c.FLAVOR.sized(105), c.RESOURCE.sized(130)),
            Shown("verdict", 100),
            *(
                c.amount("requested", width=80),
                c.AVAILABLE,
                c.amount("shortfall", styles.WAITING, 85),
            ),
            *(c.MAXIMUM, Shown("detail")),
        ],
        width=13,
        empty="Shown for a Job that waits for admission to a ClusterQueue",
    )
    blockers = table(
        "Who is in the way?",
        f"Jobs that hold the quota that it needs, or are ahead of it. {common.AMOUNTS}",
        Query("blockers", THE_JOB),
        [
            Shown("blocker", None, c.JOB.style | {"noValue": "other namespaces"}),
            Shown("blocker_namespace", 105),
            Shown("relation", 80),
            *(
                Shown("count", 55),
                c.PRIORITY,
                c.amount("held", width=75),
                c.RESOURCE,
                c.RAN.sized(105),
            ),
        ],
        width=11,
        empty="No Jobs to show that hold its quota or are ahead of it",
    )
    return PanelRow(9, [fit, blockers])


def _dry_run() -> PanelRow:
    answer = styles.yes_no(styles.FINE, styles.WAITING) | {"noValue": "Can't tell"}
    queues = table(
        "Dry run in $namespace: $pods × $requests",
        f"Set the New Job fields above. One row for each queue, the best first. Nothing is created. {common.RANGE}",
        Query("dry-run", chosen("namespace", "pods", "requests", "priority_class")),
        [
            *(c.LOCAL_QUEUE, c.CLUSTER_QUEUE, Shown("starts_now", 100, answer), c.REASON),
            *(*c.START_RANGE, Shown("eta_basis", 380), Shown("summary")),
        ],
        width=24,
        empty="No answer. Pods must be a whole number, and requests look like cpu=500m,memory=2Gi,nvidia.com/gpu=1",
    )
    return PanelRow(8, [queues], "Would a new Job start now?")


def dashboard() -> Dashboard:
    return Dashboard(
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
