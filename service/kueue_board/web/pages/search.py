"""Finding a Job, or anything else, by its name."""

from .context import PageContext
from .grid import section_of
from .objects import SECTION_ROWS
from .render import Page
from .table import title_of
from .why import candidates, is_found

_ELSEWHERE = ("cluster-queues", "local-queues", "cohorts", "namespaces", "resource-flavors")


async def search_page(page_context: PageContext) -> Page:
    text = page_context.given("q")
    namespace, _, name = text.partition("/") if "/" in text.strip("/") else (None, "", text)
    if not name:
        return Page("ask", "Why is it pending?", {"verdict": None, "candidates": None})
    # `why` also knows the names of child Jobs and Pods, which no table lists.
    why = await page_context.ask("why", namespace=namespace, job=name)
    verdict = why.rows[0] if why.rows else None
    answers = [await page_context.ask("jobs", namespace=namespace, search=name, limit=SECTION_ROWS)]
    answers += [await page_context.ask(table, search=text, limit=SECTION_ROWS) for table in _ELSEWHERE]
    sections = [section_of(title_of(each.table), each) for each in answers if each.rows or each.error]
    if verdict and not any(each.rows for each in answers) and (near := await candidates(page_context, verdict)):
        sections.insert(0, near)
    content = {"text": text, "verdict": verdict if verdict and is_found(verdict) else None, "sections": sections}
    return Page("search", f"Search for {text}", content)
