"""Finding a Job, or anything else, by its name."""

from .grid import section_of
from .objects import SECTION_ROWS
from .render import Page
from .table import title_of
from .visit import Visit
from .why import candidates, is_found

_ELSEWHERE = ("cluster-queues", "local-queues", "cohorts", "namespaces", "resource-flavors")


async def search_page(visit: Visit) -> Page:
    text = visit.given("q")
    namespace, _, name = text.partition("/") if "/" in text.strip("/") else (None, "", text)
    if not name:
        return Page("ask", "Why is it pending?", {"verdict": None, "candidates": None})
    # `why` also knows the names of child Jobs and Pods, which no table lists.
    why = await visit.ask("why", namespace=namespace, job=name)
    verdict = why.rows[0] if why.rows else None
    answers = [await visit.ask("jobs", namespace=namespace, search=name, limit=SECTION_ROWS)]
    answers += [await visit.ask(table, search=text, limit=SECTION_ROWS) for table in _ELSEWHERE]
    sections = [section_of(title_of(each.table), each) for each in answers if each.rows or each.error]
    if verdict and not any(each.rows for each in answers) and (near := await candidates(visit, verdict)):
        sections.insert(0, near)
    content = {"text": text, "verdict": verdict if verdict and is_found(verdict) else None, "sections": sections}
    return Page("search", f"Search for {text}", content)
