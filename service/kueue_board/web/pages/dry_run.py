"""Would a Job start now? A form over the `dry-run` table."""

from .context import PageContext
from .render import Page

_FIELDS = ("namespace", "local_queue", "pods", "requests", "priority_class", "node_selector", "tolerations")
_MOST_QUEUES = 50


async def dry_run_page(page_context: PageContext) -> Page:
    choices = {
        "namespace": await page_context.names("namespaces"),
        "priority_class": await page_context.names("priority-classes"),
    }
    values = {name: page_context.given(name) for name in _FIELDS}
    answer = None
    if values["namespace"] and values["requests"]:
        answer = await page_context.ask(
            "dry-run", [pair for pair in page_context.pairs if pair[0] in _FIELDS], limit=_MOST_QUEUES
        )
    elif not values["namespace"] and len(choices["namespace"]) == 1:
        values["namespace"] = choices["namespace"][0]
    content = {"values": values, "choices": choices, "answer": answer}
    return Page("dry-run", "Would it start now?", content, answer.error.status if answer and answer.error else 200)
