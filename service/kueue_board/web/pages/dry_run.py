"""Would a Job start now? A form over the `dry-run` table, and another for a manifest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

from ...model.quantity import is_bytes
from ...tables.reply import Row
from ...wording.units import near_names
from .context import Answer, PageContext
from .forms import Message, choices_for, messages_for
from .links import href
from .navigation import Tab
from .pasted import answer_for_manifest
from .render import Page

_TITLE = "Would it start now?"
_POD_FIELDS = ("pods", "requests", "topology", "node_selector", "tolerations", "runtime_class")
_OTHER_FIELDS = ("namespace", "local_queue", "priority_class", "priority_value")
_KEPT = ("pod_sets", "pod_priority_class", "kind", "job_fields")
"""The parameters that a link may bring, and that nobody types."""
_PARAMETERS = (*_POD_FIELDS, *_OTHER_FIELDS, *_KEPT)
_MOST_QUEUES = 50
_MOST_OPTIONS = 200
_MOST_GIBIBYTES = 4_096
_MOST_DIGITS_OF_A_SLIP = 6
"""Nobody means less than a megabyte."""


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
        content["messages"] = _hints(page_context, query, choices) | errors
        # Of a mistyped namespace, the answer would only say again that it has no queue.
        is_mistyped = "namespace" in content["messages"] and not any(row["cluster_queue"] for row in answer.rows)
        if not errors and not is_mistyped:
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
    """Return, by LocalQueue, the changes that would start the Job now. Their links keep the priority class."""
    by_queue: dict[str, list[Row]] = defaultdict(list)
    if not answer.rows:
        return by_queue
    priority_class = dict(answer.pairs).get("priority_class")
    options = await page_context.ask_aside("options", answer.pairs, limit=_MOST_OPTIONS)
    for row in options.rows:
        table, _, query = (row.get("query") or "").partition("?")
        if table != "dry-run":
            continue  # What-if knows only the Jobs that exist.
        changes = {}
        if priority_class and row["change"] != "priority_class":
            changes = {"priority_class": priority_class, "priority_value": None}
        by_queue[row["local_queue"]].append({**row, "href": href(table, parse_qsl(query), **changes)})
    return by_queue


def _hints(
    page_context: PageContext, query: Sequence[tuple[str, str]], choices: Mapping[str, list[str]]
) -> dict[str, Message]:
    """Return, by field, a doubt about each value that is valid and was hardly meant."""
    hints = {}
    namespace = page_context.given("namespace")
    near = near_names(namespace, choices["namespace"])
    if near and not page_context.knows_namespace(namespace):
        text = f"No LocalQueue is known in namespace {namespace}. Did you mean one of these?"
        hints["namespace"] = Message(text, choices_for("dry-run", query, "namespace", near), is_error=False)

    mode, _, level = page_context.given("topology").rpartition(":")
    levels = {choice.rpartition(":")[2] for choice in choices["topology"]}
    if level and levels and level not in levels:
        meant = near_names(level, levels) or sorted(levels)
        values = [name if name == "unconstrained" else f"{mode or 'required'}:{name}" for name in meant]
        text = f"No Topology has the level {level}. Did you mean one of these?"
        hints["topology"] = Message(text, choices_for("dry-run", query, "topology", values), is_error=False)

    size_hint = _size_hint(page_context.given("requests"), query)
    if size_hint:
        hints["requests"] = size_hint
    return hints


def _size_hint(requests: str, query: Sequence[tuple[str, str]]) -> Message | None:
    """Return a hint for the first size that lacks its unit, as `memory=16` does, or has `m` for `Mi`."""
    entries = requests.split(",")
    for index, entry in enumerate(entries):
        resource, _, amount = map(str.strip, entry.partition("="))
        number = amount.removesuffix("m")
        whole, _, _ = number.partition(".")
        is_small = whole.isdecimal() and len(whole) <= _MOST_DIGITS_OF_A_SLIP
        if not is_bytes(resource) or not is_small or not number.strip("0."):
            continue
        in_thousandths = number != amount
        suffix = "Mi" if in_thousandths or int(whole) > _MOST_GIBIBYTES else "Gi"
        meant = f"{resource}={number}{suffix}"
        corrected = ",".join([*entries[:index], meant, *entries[index + 1 :]])
        unit = "thousandths of a byte" if in_thousandths else "bytes"
        link = Tab(meant, href("dry-run", query, requests=corrected))
        return Message(f"{resource}={amount} is {number} {unit}. Did you mean this?", [link], is_error=False)
    return None
