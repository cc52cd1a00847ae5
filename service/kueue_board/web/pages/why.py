"""Why a Job waits: the verdict, the trail, the fit and the blockers."""

import re

from ...analysis.reasons import Reason
from ...tables.reply import Row
from .grid import Grid, facts_of, section_of
from .objects import OF_THE_WORKLOAD, SECTION_ROWS
from .render import Page
from .visit import Visit

_FACTS = (
    *("workload", "local_queue", "cluster_queue", "blocked_by", "position_in_cluster_queue"),
    *("position_in_local_queue", "priority", "wait_seconds", "pods", "cpu", "memory_bytes", "gpu"),
    *("evicted_reason", "preempted_by", "kueue_reason", "message"),
)
_MOST_FIT_ROWS = 60
_SUGGESTION = re.compile(r" Did you mean ([^?]*)\?")


def is_found(verdict: Row) -> bool:
    return bool(verdict["workload"] or verdict["job_kind"])


async def candidates(visit: Visit, verdict: Row) -> Grid | None:
    """The Jobs that a verdict offers in place of a name that is unknown or not unique, as links."""
    if is_found(verdict) or not verdict["job"]:
        return None
    suggested = _SUGGESTION.search(verdict["summary"])
    if not suggested and verdict["reason"] == Reason.NOT_FOUND:
        return None
    names = suggested[1].replace(" or ", ",") if suggested else verdict["job"]
    answer = await visit.ask("jobs", namespace=verdict["namespace"], job=names, limit=SECTION_ROWS)
    return section_of("Did you mean", answer, keep=("job", "namespace")) if answer.rows else None


async def why_page(visit: Visit) -> Page:
    asked = [(key, value) for key, value in visit.pairs if key in ("namespace", "job", "workload", "job_kind")]
    verdict = (await visit.ask("why", asked)).required().rows[0]
    if not is_found(verdict):
        named = visit.given("job") or visit.given("workload")
        form = {"verdict": verdict if named else None, "candidates": await candidates(visit, verdict)}
        return Page("ask", "Why is it pending?", form, 404 if named and verdict["reason"] == Reason.NOT_FOUND else 200)
    steps = await visit.ask("why-steps", asked)
    fit = await visit.ask("fit", asked, limit=_MOST_FIT_ROWS)
    holding = await visit.ask("blockers", asked, relation="holding", limit=SECTION_ROWS)
    ahead = await visit.ask("blockers", asked, relation="ahead", limit=SECTION_ROWS)
    one_pod_set = ["pod_set", "pod_set_requested"] if len({row["pod_set"] for row in fit.rows}) == 1 else []
    sections = [
        section_of("Does it fit?", fit, one_pod_set),
        section_of("Holding the quota that it needs", holding),
        section_of("Ahead of it", ahead, ["cluster_queue"]),
    ]
    if verdict["workload"] and verdict["status"] != "pending":
        own = {"namespace": verdict["namespace"], "workload": verdict["workload"]}
        for title, table in (("Admission checks", "workload-checks"), ("Pods", "pods"), ("Warning events", "events")):
            sections.append(section_of(title, await visit.ask(table, own.items(), limit=SECTION_ROWS), OF_THE_WORKLOAD))
    content = {
        "verdict": verdict,
        "facts": facts_of("why", verdict, _FACTS),
        "steps": steps,
        "sections": [section for section in sections if section.rows or section.answer.error],
    }
    return Page("why", f"{verdict['job'] or verdict['workload']}: {verdict['reason']}", content)
