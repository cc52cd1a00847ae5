"""Why is my Job pending? All that is known about one Job, and a dry run of a new one."""

from dashboards import columns, notices, styles, variables
from dashboards.columns import Shown
from dashboards.layout import Dashboard, Panel, PanelRow
from dashboards.links import Page
from dashboards.pages import common
from dashboards.panels import figures, table
from dashboards.queries import Query, chosen

THE_JOB = chosen("namespace", "job", "job_kind")
VERDICT = Query("why", THE_JOB, limit=1, top=True)
_EVENTS = 50
_VICTIMS = Shown("would_preempt", label="Their names")


def _about(title: str, about: str, shown: list[Shown], width: int, *, captioned: bool = True) -> Panel:
    """Return a table of some columns of the Job's verdict."""
    return table(title, about, VERDICT, shown, width=width, empty=notices.UNREADABLE, captioned=captioned)


def _verdict() -> list[PanelRow]:
    reason = figures(
        "Verdict", "The first thing that stands in the Job's way.", VERDICT, [columns.REASON], width=7, size=28
    )
    place = [columns.CLUSTER_POSITION, columns.WAITED, *columns.START_RANGE]
    timing = figures("Its place in the queue", common.RANGE, VERDICT, place, width=13, size=28)
    # Grafana 11.6 wraps only one column of a table, so each of the two sentences has its own.
    summary = _about("In plain words", "Why it waits.", [Shown("summary")], 12, captioned=False)
    action = _about("What to do", "The next step.", [Shown("action")], 12, captioned=False)
    job = _about(
        "The Job",
        "Type a Job's name above, or click one in the list below or on another dashboard.",
        [
            columns.JOB.sized(220),
            columns.JOB_KIND,
            columns.LOCAL_QUEUE,
            columns.CLUSTER_QUEUE,
            columns.PRIORITY,
            Shown("pods", 60),
            *columns.REQUEST,
            Shown("blocked_by", 160),
            Shown("eta_basis"),
        ],
        24,
    )
    headline = PanelRow(4, [reason, timing, notices.freshness(VERDICT, width=4)])
    return [headline, PanelRow(5, [summary, action]), PanelRow(5, [job])]


def _options(title: str, query: Query, *leading: Shown, width: int) -> Panel:
    return table(
        title,
        "Each single change that would start it now, the smallest first. Each was tried through Kueue's rules.",
        query,
        [*leading, Shown("who", 115), Shown("change", 120), columns.OUTCOME, columns.ROOM, columns.DETAIL],
        width=width,
        empty="No single change to show that would start it now",
    )


def _next() -> PanelRow:
    jobs = table(
        "Waiting Jobs in $namespace",
        "Those that are not yet running, the newest first. Click one.",
        Query("jobs", chosen("namespace") | {"stage": "submission,admission,checks,scheduling"}, sort="-created"),
        [columns.JOB, columns.USER, columns.REASON, columns.WAITED],
        width=10,
        empty="No waiting Jobs to show in this namespace",
    )
    return PanelRow(8, [_options("What would start it now?", Query("options", THE_JOB), width=14), jobs])


def _story() -> PanelRow:
    steps = table(
        "The trail",
        "Each step from the Job to its Pods. Every obstacle shows here, not only the first.",
        Query("why-steps", THE_JOB),
        [Shown("step", 120), Shown("state", 80), columns.DETAIL],
        width=12,
        empty="Type a Job's name above, or click one",
    )
    timeline = table(
        f"What happened (the newest {_EVENTS})",
        "To the Job, whatever the time range. Until one is named, to all Jobs of the namespace.",
        Query("timeline", chosen("namespace", "job"), limit=_EVENTS, top=True),
        [columns.WHEN, columns.JOB.sized(185), columns.EVENT, columns.DETAIL],
        width=12,
        empty="Nothing is known to have happened",
    )
    return PanelRow(12, [steps, timeline])


def _quota() -> list[PanelRow]:
    fit = table(
        "Does it fit?",
        f"The request against each flavor of its ClusterQueue, any shortfall first. {common.AMOUNTS}",
        Query("fit", THE_JOB, sort="-shortfall"),
        [
            Shown("pod_set", 85),
            columns.FLAVOR.sized(105),
            columns.RESOURCE.sized(130),
            Shown("verdict", 100),
            columns.amount("requested", width=80),
            columns.AVAILABLE,
            columns.amount("shortfall", styles.WAITING, 85),
            columns.MAXIMUM,
            columns.DETAIL,
        ],
        width=24,
        empty="Shown for a Job that waits for admission to a ClusterQueue",
    )
    blockers = table(
        "Who is in the way?",
        f"Jobs that hold the quota that it needs, or are ahead of it. {common.AMOUNTS}",
        Query("blockers", THE_JOB),
        [
            Shown("blocker", None, columns.JOB.style | {"noValue": "other namespaces"}),
            Shown("blocker_namespace", 105, label="Namespace"),
            Shown("relation", 80),
            Shown("count", 55),
            columns.PRIORITY,
            columns.amount("held", width=75),
            columns.RESOURCE,
            columns.RAN.sized(90),
        ],
        width=12,
        empty="No Jobs to show that hold its quota or are ahead of it",
    )
    victims = _about(
        "Whom would it preempt?",
        "If Kueue tried it now. Jobs in namespaces that you may not see are only counted.",
        [columns.OUTCOME, Shown("would_preempt_count", 80, styles.above_zero(styles.HELD), label="Victims"), _VICTIMS],
        5,
    )
    preempted = _about(
        "Was it preempted?",
        "Its last preemption.",
        [Shown("preempted_at", 160), Shown("preempted_by"), Shown("preemption_cause")],
        7,
    )
    safety = _about(
        "How safe is it?",
        "For a Job that holds quota: who could preempt it as usage and policies stand, and when it will end.",
        [
            *columns.EXPOSURE,
            Shown("earlier_candidates", 150),
            Shown("next_preemptor"),
            Shown("safe_priority_class"),
            Shown("likely_end", 160),
            columns.LIMIT,
        ],
        24,
    )
    return [PanelRow(9, [fit]), PanelRow(9, [blockers, victims, preempted]), PanelRow(4, [safety])]


def _dry_run() -> list[PanelRow]:
    answer = styles.yes_no(styles.FINE, styles.WAITING) | {"noValue": "Can't tell"}
    described = chosen("namespace", "pods", "requests", "priority_class")
    refused = "No answer. Pods must be a whole number, and requests look like cpu=500m,memory=2Gi,nvidia.com/gpu=1"
    queues = table(
        "Dry run in $namespace: $pods × $requests",
        f"Set the New Job fields above. One row for each queue, the best first. Nothing is created. {common.RANGE}",
        Query("dry-run", described, refused=refused),
        [
            columns.LOCAL_QUEUE,
            columns.CLUSTER_QUEUE,
            Shown("starts_now", 100, answer),
            columns.OUTCOME,
            columns.ROOM,
            columns.REASON,
            *columns.START_RANGE,
            Shown("eta_basis", 340),
            Shown("summary"),
        ],
        width=24,
        empty="No answer",
    )
    query = Query("options", described, refused=refused)
    options = _options("What would start the new Job now?", query, columns.LOCAL_QUEUE, width=24)
    return [PanelRow(8, [queues], "Would a new Job start now?"), PanelRow(6, [options])]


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
        [*_verdict(), _next(), _story(), *_quota(), *_dry_run()],
    )
