"""Finding a Job, or anything else, by its name."""

from dataclasses import replace

from ...model.kubectl_names import split_kind
from .context import Answer, PageContext
from .grid import section_of
from .links import is_one_name
from .objects import SECTION_ROWS
from .render import Page
from .table import title_of
from .why import candidates, is_found

_ELSEWHERE = ("cluster-queues", "local-queues", "cohorts", "namespaces", "resource-flavors")


async def _parts_of(page_context: PageContext, text: str) -> tuple[str | None, str | None, str]:
    """The namespace, the kind and the name in `[NAMESPACE/][KIND/]NAME`. A namespace may be called `jobs`."""
    first, _, rest = text.partition("/")
    if not (first and rest):
        return None, None, text
    kind, name = split_kind(text)
    if kind and not (await page_context.ask_aside("namespaces", name=first)).rows:
        return None, kind, name
    return first, *split_kind(rest)


async def _containing(page_context: PageContext, table: str, name: str, namespace: str | None = None) -> Answer:
    """Those of exactly that name come first, however many others contain it."""
    column, name = "job" if table == "jobs" else "name", name.lower()
    answer = await page_context.ask(table, namespace=namespace, search=name, limit=SECTION_ROWS)
    exact = [row for row in answer.rows if row[column] == name]
    if answer.meta.get("truncated") and is_one_name(name):
        exact = [*(await page_context.ask(table, [*answer.pairs, (column, name)])).rows]
    return replace(answer, rows=[*exact, *(row for row in answer.rows if row[column] != name)][:SECTION_ROWS])


async def search_page(page_context: PageContext) -> Page:
    if not (text := page_context.given("q")):
        return Page("ask", "Why is it pending?", {"verdict": None, "candidates": None})
    namespace, kind, name = await _parts_of(page_context, text)
    # `why` also knows the names of child Jobs and Pods, which no table lists.
    why = await page_context.ask("why", namespace=namespace, job=name, job_kind=kind)
    verdict = why.rows[0] if why.rows else None
    answers = [await _containing(page_context, "jobs", name, namespace)]
    if not (answers[0].rows or answers[0].error):
        # A Workload without an owner is no Job.
        answers.append(await _containing(page_context, "workloads", name, namespace))
    if namespace:
        answers.append(await _containing(page_context, "local-queues", name, namespace))
    else:
        answers += [await _containing(page_context, table, name) for table in _ELSEWHERE]
    sections = [section_of(title_of(each.table), each) for each in answers if each.rows or each.error]
    elsewhere = verdict and namespace and verdict["found_in"]
    if verdict and (elsewhere or not sections) and (near := await candidates(page_context, verdict)):
        sections.insert(0, near)
    shown = verdict if verdict and (is_found(verdict) or verdict["found_in"]) else None
    content = {"text": text, "verdict": shown, "found": shown and is_found(shown), "sections": sections}
    return Page("search", f"Search for {text}", content)
