"""Would a Job start now? A form over the `dry-run` table, and another for a manifest."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from ...tables.reply import Row
from .context import Answer, PageContext
from .dry_run_hints import doubts, mistyped_names
from .forms import messages_for
from .links import href
from .pasted import answer_for_manifest
from .render import Page

_TITLE = "Would it start now?"
_POD_FIELDS = ("pods", "requests", "topology", "node_selector", "tolerations", "runtime_class")
_OTHER_FIELDS = ("namespace", "local_queue", "priority_class", "priority_value")
_KEPT = ("pod_sets", "pod_priority_class", "kind", "job_fields", "instead_of")
"""The parameters that a link may bring, and that nobody types."""
_PARAMETERS = (*_POD_FIELDS, *_OTHER_FIELDS, *_KEPT)
_MOST_QUEUES = 50
_MOST_OPTIONS = 200


async def dry_run_page(page_context: PageContext) -> Page:
    """Return the form and, once it describes a Job, what each queue would do with that."""
    values = {name: page_context.given(name) for name in _PARAMETERS}
    choices = {
        "namespace": await page_context.names("namespaces"),
        "priority_class": await page_context.names("priority-classes"),
        "topology": await _topology_choices(page_context),
    }
    wants_manifest = page_context.given("form") == "manifest" or "manifest" in page_context.posted
    if wants_manifest and page_context.answer_pasted:
        return await _manifest_page(page_context, values, choices)

    query = [(key, value) for key, value in page_context.pairs if key in _PARAMETERS]
    content = _content(page_context, values, choices)
    if not values["namespace"] and len(choices["namespace"]) == 1:
        values["namespace"] = choices["namespace"][0]
    elif values["namespace"] and (values["requests"] or values["pod_sets"]):
        answer = await page_context.ask("dry-run", query, limit=_MOST_QUEUES)
        fields = _OTHER_FIELDS if values["pod_sets"] else (*_POD_FIELDS, *_OTHER_FIELDS)
        errors = messages_for(answer.error, fields, "dry-run", query)
        slips = await mistyped_names(page_context, answer, choices)
        content["messages"] = doubts(page_context, query, choices) | slips | errors
        # Of a mistyped name, each queue's answer would only say the same again.
        if not errors and not slips:
            content["answer"] = answer
            content["options"] = await _options_by_queue(page_context, answer)
        if answer.error:
            return Page("dry-run", _TITLE, content, answer.error.status)
    return Page("dry-run", _TITLE, content)


async def _manifest_page(page_context: PageContext, values: dict[str, str], choices: Mapping[str, list[str]]) -> Page:
    content = _content(page_context, values, choices)
    content["manifest"] = page_context.posted.get("manifest", "")
    values["namespace"] = page_context.posted.get("namespace", "").strip()
    if not content["manifest"]:
        return Page("dry-run", _TITLE, content)

    given = {"namespace": values["namespace"]} if values["namespace"] else {}
    answer = await answer_for_manifest(page_context, content["manifest"], given)
    if answer.error:
        content["messages"] = messages_for(answer.error, ("manifest", "namespace"), "dry-run", ())
        return Page("dry-run", _TITLE, content, answer.error.status)
    content["answer"] = answer
    content["caveats"] = answer.meta["warning"]
    content["options"] = await _options_by_queue(page_context, answer)
    return Page("dry-run", _TITLE, content)


def _content(page_context: PageContext, values: Mapping[str, str], choices: Mapping[str, list[str]]) -> dict[str, Any]:
    """Return the content of a page without an answer."""
    return {
        "values": values,
        "choices": choices,
        "kept": [(name, values[name]) for name in _KEPT if values[name]],
        "takes_manifests": page_context.answer_pasted is not None,
        "manifest": None,
        "messages": {},
        "answer": None,
        "caveats": None,
        "options": {},
    }


async def _topology_choices(page_context: PageContext) -> list[str]:
    topologies = await page_context.ask_aside("topologies", columns="levels")
    levels = [level for row in topologies.rows for level in (row["levels"] or "").split(", ") if level]
    choices = [f"{mode}:{level}" for mode in ("required", "preferred") for level in dict.fromkeys(levels)]
    return [*choices, "unconstrained"] if choices else []


async def _options_by_queue(page_context: PageContext, answer: Answer) -> dict[str, list[Row]]:
    """Return, by LocalQueue, the changes that would start the Job now. Their links keep the names that were given."""
    by_queue: dict[str, list[Row]] = defaultdict(list)
    if not answer.rows:
        return by_queue
    asked = dict(answer.pairs)
    options = await page_context.ask_aside("options", answer.pairs, limit=_MOST_OPTIONS)
    for row in options.rows:
        if not row["query"]:
            continue
        table, _, query = row["query"].partition("?")
        changes = {"instead_of": asked.get("instead_of")}
        if "priority_class" in asked and row["change"] != "priority_class":
            changes |= {"priority_class": asked["priority_class"], "priority_value": None}
        by_queue[row["local_queue"]].append({**row, "href": href(table, parse_qsl(query), **changes)})
    return by_queue
