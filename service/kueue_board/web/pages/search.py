"""Finding a Job, or anything else, by its name."""

from dataclasses import replace
from typing import NamedTuple, get_args

from ...diagnosis.reasons.codes import STAGES
from ...model.kubectl_names import split_kind
from ...model.workload import Status
from ...tables.reply import Row
from .context import Answer, PageContext
from .grid import SECTION_ROWS, Grid, section_of
from .links import is_one_name
from .render import Page
from .table import title_of
from .why import candidates_section, form_page, is_found

_OTHER_TABLES = ("cluster-queues", "local-queues", "cohorts", "namespaces", "resource-flavors")
_PROGRESS = {"jobs": ("stage", STAGES), "workloads": ("status", get_args(Status))}
"""By table, the column that tells whether a row has finished, and all its values."""


class _Sought(NamedTuple):
    """The parts of `[NAMESPACE/][KIND/]NAME`."""

    namespace: str | None
    kind: str | None
    name: str


async def search_page(page_context: PageContext) -> Page:
    """Return the verdict on the Job of exactly that name, if any, and all whose names contain it."""
    text = page_context.given("q")
    if not text:
        return form_page()
    sought = await _parse(page_context, text)
    # `why` also knows the names of child Jobs and Pods, which no table lists.
    why = await page_context.ask("why", namespace=sought.namespace, job=sought.name, job_kind=sought.kind)
    sections = await _matching_sections(page_context, sought)

    content: dict[str, object] = {"text": text, "verdict": None, "found": False, "sections": sections}
    if why.rows:
        verdict = why.rows[0]
        in_other_namespace = bool(sought.namespace and verdict["found_in"])
        if in_other_namespace or not sections:
            candidates = await candidates_section(page_context, verdict)
            if candidates:
                sections.insert(0, candidates)
        if is_found(verdict) or verdict["found_in"]:
            content["verdict"] = verdict
            content["found"] = is_found(verdict)
    return Page("search", f"Search for {text}", content)


async def _parse(page_context: PageContext, text: str) -> _Sought:
    """Split the text. A first part that is both a kind and a namespace, as `jobs` may be, is the namespace."""
    first, _, rest = text.partition("/")
    if not first or not rest:
        return _Sought(namespace=None, kind=None, name=text)
    kind, name = split_kind(text)
    if kind:
        namespaces = await page_context.ask_aside("namespaces", name=first)
        if not namespaces.rows:
            return _Sought(namespace=None, kind=kind, name=name)
    kind, name = split_kind(rest)
    return _Sought(namespace=first, kind=kind, name=name)


async def _matching_sections(page_context: PageContext, sought: _Sought) -> list[Grid]:
    """Return a section for each table that has a match, or could not be read."""
    jobs = await _rows_containing(page_context, "jobs", sought)
    answers = [jobs]
    if not jobs.rows and not jobs.error:
        # A Workload without an owner is no Job.
        answers.append(await _rows_containing(page_context, "workloads", sought))
    other_tables = ("local-queues",) if sought.namespace else _OTHER_TABLES
    for table in other_tables:
        answers.append(await _rows_containing(page_context, table, sought))
    return [section_of(title_of(answer.table), answer) for answer in answers if answer.rows or answer.error]


async def _rows_containing(page_context: PageContext, table: str, sought: _Sought) -> Answer:
    """Return the rows that contain the name. First come those of exactly that name, and then the unfinished."""
    column = "job" if table == "jobs" else "name"
    name = sought.name.lower()
    answer = await page_context.ask(table, namespace=sought.namespace, search=name, limit=SECTION_ROWS)
    found = await _unfinished_first(page_context, answer)
    exact = [row for row in found if row[column] == name]
    others = [row for row in found if row[column] != name]
    if answer.meta.get("truncated") and is_one_name(name):
        exact_answer = await page_context.ask(table, [*answer.pairs, (column, name)])
        exact = await _unfinished_first(page_context, exact_answer)
    rows = exact + others
    return replace(answer, rows=rows[:SECTION_ROWS])


async def _unfinished_first(page_context: PageContext, answer: Answer) -> list[Row]:
    """Return the unfinished rows that match, also from beyond the answer's limit, and then its finished ones."""
    if answer.table not in _PROGRESS:
        return list(answer.rows)
    column, values = _PROGRESS[answer.table]
    unfinished = [row for row in answer.rows if row[column] != "finished"]
    finished = [row for row in answer.rows if row[column] == "finished"]
    if finished and answer.meta["truncated"]:
        other_values = ",".join(value for value in values if value != "finished")
        more = await page_context.ask(answer.table, [*answer.pairs, (column, other_values)])
        unfinished = list(more.rows)
    return unfinished + finished
