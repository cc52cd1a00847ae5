"""Why a Job waits: the verdict, the trail, the fit and the blockers. The verdict is the one row of `why`."""

from collections.abc import Sequence
from dataclasses import replace

from ...diagnosis.reasons.codes import Reason
from ...tables.catalog import TABLES
from ...tables.reply import Row
from .context import PageContext
from .grid import SECTION_ROWS, Grid, facts_of, grid_of, section_of
from .objects import SAME_FOR_A_WORKLOAD
from .render import Page

_PARAMETERS = ("namespace", "job", "workload", "job_kind")
_SHOWN_ELSEWHERE = (
    *("namespace", "job", "job_kind", "stage", "status", "reason", "summary", "action", "never_starts", "eta_basis"),
    *("resource", "flavor", "requested", "available", "shortfall", "max_available"),
    *("eta_seconds", "eta_low_seconds", "eta_high_seconds", "estimated_start"),
    *("blocked_by", "blocked_by_namespace", "would_preempt", "would_preempt_count"),
    *("preempted_by", "preempted_by_namespace", "preempted_at", "preemption_cause"),
)
"""The columns of `why` that the list of details leaves out."""
_VICTIM_COLUMNS = ("job", "namespace", "cluster_queue", "priority", "preempted_at", "preemption_cause", "reason")
_TABLES_AFTER_QUOTA = {"workload-checks": "Admission checks", "pods": "Pods", "events": "Warning events"}
"""With their titles, the tables that are shown for a Workload that is no longer pending."""
_MOST_FIT_ROWS = 60
_MOST_TIMELINE_ROWS = 12


async def why_page(page_context: PageContext) -> Page:
    """Return the diagnosis of one Job, or the form if no single Job has the name."""
    query = [(key, value) for key, value in page_context.pairs if key in _PARAMETERS]
    why = await page_context.ask("why", query)
    verdict = why.required().rows[0]
    if not is_found(verdict):
        return await _not_found_page(page_context, verdict)

    steps = await page_context.ask("why-steps", query)
    sections = await _quota_sections(page_context, query)
    timeline = None
    if verdict["workload"]:
        timeline = await page_context.ask_aside(
            "timeline", namespace=verdict["namespace"], workload=verdict["workload"], limit=_MOST_TIMELINE_ROWS
        )
        sections += await _workload_sections(page_context, verdict)
    options = await page_context.ask("options", query)

    detail_columns = [name for name in TABLES["why"].by_name if name not in _SHOWN_ELSEWHERE]
    content = {
        "verdict": verdict,
        "facts": facts_of("why", verdict, detail_columns),
        "steps": steps,
        "options": options,
        "timeline": timeline,
        "sections": [section for section in sections if section.rows or section.answer.error],
    }
    return Page("why", f"{_name_of(verdict)}: {verdict['reason']}", content)


def form_page(verdict: Row | None = None, candidates: Grid | None = None, status: int = 200) -> Page:
    """Return the form that asks for a Job's name, with what became of the last one."""
    return Page("ask", "Why is it pending?", {"verdict": verdict, "candidates": candidates}, status)


def is_found(verdict: Row) -> bool:
    """Return whether a verdict is about one known Job. Its `job_kind` alone may be only what was asked for."""
    if verdict["reason"] == Reason.NOT_FOUND or verdict["found_in"]:
        return False
    return bool(verdict["workload"] or verdict["job_kind"])


async def candidates_section(page_context: PageContext, verdict: Row) -> Grid | None:
    """Return the Jobs that a verdict offers in place of a name that is unknown or not unique, as links."""
    names = verdict["job"] if verdict["found_in"] else verdict["did_you_mean"]
    if is_found(verdict) or not names:
        return None
    namespaces = verdict["found_in"] or verdict["namespace"]
    jobs = await page_context.ask("jobs", namespace=namespaces, job=names, limit=SECTION_ROWS)
    if not jobs.rows:
        return None
    unfinished_first = sorted(jobs.rows, key=lambda row: row["stage"] == "finished")
    return section_of("Did you mean", replace(jobs, rows=unfinished_first), keep=("job", "namespace"))


def _name_of(verdict: Row) -> str:
    name: str = verdict["job"] or verdict["workload"]
    return name


async def _not_found_page(page_context: PageContext, verdict: Row) -> Page:
    candidates = await candidates_section(page_context, verdict)
    if not (page_context.given("job") or page_context.given("workload")):
        return form_page(candidates=candidates)
    status = 404 if verdict["reason"] == Reason.NOT_FOUND else 200
    return form_page(verdict, candidates, status)


async def _quota_sections(page_context: PageContext, query: Sequence[tuple[str, str]]) -> list[Grid]:
    """Return whether the Job fits, who holds what it needs, and who is ahead of it."""
    fit = await page_context.ask("fit", query, limit=_MOST_FIT_ROWS)
    holding = await page_context.ask("blockers", query, relation="holding", limit=SECTION_ROWS)
    ahead = await page_context.ask("blockers", query, relation="ahead", limit=SECTION_ROWS)
    pod_sets = {row["pod_set"] for row in fit.rows}
    needless_in_fit = ["pod_set", "pod_set_requested"] if len(pod_sets) == 1 else []
    return [
        section_of("Does it fit the quota?", fit, without=needless_in_fit),
        section_of("Holding what it needs", holding, without=["count"]),
        section_of("Ahead of it", ahead, without=["cluster_queue", "count"]),
    ]


async def _workload_sections(page_context: PageContext, verdict: Row) -> list[Grid]:
    """Return who was preempted for the Workload and, unless it is pending, its checks, Pods and Events."""
    namespace = verdict["namespace"]
    victims = await page_context.ask(
        "workloads", preempted_by=_name_of(verdict), preempted_by_namespace=namespace, limit=SECTION_ROWS
    )
    sections = [grid_of("Preempted for it", victims, _VICTIM_COLUMNS)]
    if verdict["status"] != "pending":
        for table, title in _TABLES_AFTER_QUOTA.items():
            answer = await page_context.ask(
                table, namespace=namespace, workload=verdict["workload"], limit=SECTION_ROWS
            )
            sections.append(section_of(title, answer, without=SAME_FOR_A_WORKLOAD))
    return sections
