"""Why a Job waits: the verdict, the trail, the fit and the blockers."""

from ...diagnosis.reasons.codes import Reason
from ...tables.catalog import TABLES
from ...tables.reply import Row
from .cells import ESTIMATE_PARTS
from .context import PageContext
from .grid import Grid, facts_of, grid_of, section_of
from .objects import OF_THE_WORKLOAD, SECTION_ROWS
from .render import Page

_SHOWN_ELSEWHERE = (
    *("namespace", "job", "job_kind", "stage", "status", "reason", "summary", "action", "never_starts", "eta_basis"),
    *("resource", "flavor", "requested", "available", "shortfall", "max_available", *ESTIMATE_PARTS),
    *("blocked_by", "blocked_by_namespace", "would_preempt", "would_preempt_count"),
    *("preempted_by", "preempted_by_namespace", "preempted_at", "preemption_cause"),
)
_OF_A_VICTIM = ("job", "namespace", "cluster_queue", "priority", "preempted_at", "preemption_cause", "reason")
_MOST_FIT_ROWS = 60
_MOST_EVENTS = 12


def is_found(verdict: Row) -> bool:
    """The kind may be only the one that was asked for."""
    unresolved = verdict["reason"] == Reason.NOT_FOUND or verdict["found_in"]
    return bool(verdict["workload"] or verdict["job_kind"]) and not unresolved


async def candidates(page_context: PageContext, verdict: Row) -> Grid | None:
    """The Jobs that a verdict offers in place of a name that is unknown or not unique, as links."""
    names = verdict["job"] if verdict["found_in"] else verdict["did_you_mean"]
    if is_found(verdict) or not names:
        return None
    answer = await page_context.ask(
        "jobs", namespace=verdict["found_in"] or verdict["namespace"], job=names, limit=SECTION_ROWS
    )
    return section_of("Did you mean", answer, keep=("job", "namespace")) if answer.rows else None


async def why_page(page_context: PageContext) -> Page:
    asked = [(key, value) for key, value in page_context.pairs if key in ("namespace", "job", "workload", "job_kind")]
    verdict = (await page_context.ask("why", asked)).required().rows[0]
    if not is_found(verdict):
        named = page_context.given("job") or page_context.given("workload")
        form = {"verdict": verdict if named else None, "candidates": await candidates(page_context, verdict)}
        return Page("ask", "Why is it pending?", form, 404 if named and verdict["reason"] == Reason.NOT_FOUND else 200)
    steps = await page_context.ask("why-steps", asked)
    fit = await page_context.ask("fit", asked, limit=_MOST_FIT_ROWS)
    holding = await page_context.ask("blockers", asked, relation="holding", limit=SECTION_ROWS)
    ahead = await page_context.ask("blockers", asked, relation="ahead", limit=SECTION_ROWS)
    one_pod_set = ["pod_set", "pod_set_requested"] if len({row["pod_set"] for row in fit.rows}) == 1 else []
    sections = [
        section_of("Does it fit the quota?", fit, one_pod_set),
        section_of("Holding what it needs", holding, ["count"]),
        section_of("Ahead of it", ahead, ["cluster_queue", "count"]),
    ]
    own = {"namespace": verdict["namespace"], "workload": verdict["workload"]}
    timeline = await page_context.ask_aside("timeline", own.items(), limit=_MOST_EVENTS) if own["workload"] else None
    if verdict["workload"]:
        cause = {"preempted_by": verdict["job"] or verdict["workload"], "preempted_by_namespace": own["namespace"]}
        victims = await page_context.ask("workloads", cause.items(), limit=SECTION_ROWS)
        sections.append(grid_of("Preempted for it", victims, _OF_A_VICTIM))
    if verdict["workload"] and verdict["status"] != "pending":
        for title, table in (("Admission checks", "workload-checks"), ("Pods", "pods"), ("Warning events", "events")):
            sections.append(
                section_of(title, await page_context.ask(table, own.items(), limit=SECTION_ROWS), OF_THE_WORKLOAD)
            )
    content = {
        "verdict": verdict,
        "facts": facts_of("why", verdict, (name for name in TABLES["why"].by_name if name not in _SHOWN_ELSEWHERE)),
        "steps": steps,
        "options": await page_context.ask("options", asked),
        "timeline": timeline,
        "sections": [section for section in sections if section.rows or section.answer.error],
    }
    return Page("why", f"{verdict['job'] or verdict['workload']}: {verdict['reason']}", content)
