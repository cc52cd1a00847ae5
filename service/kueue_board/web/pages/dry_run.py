"""Would a Job start now? A form over the `dry-run` table."""

from .context import PageContext
from .render import Page

_FIELDS = ("namespace", "local_queue", "pods", "requests", "priority_class", "node_selector", "tolerations")
_MOST_QUEUES = 50


async def dry_run_page(page_context: PageContext) -> Page:
    """Return the form and, once it has a namespace and requests, what each queue would do with the Job."""
    namespaces = await page_context.names("namespaces")
    priority_classes = await page_context.names("priority-classes")
    values = {name: page_context.given(name) for name in _FIELDS}

    answer = None
    status = 200
    if values["namespace"] and values["requests"]:
        query = [(key, value) for key, value in page_context.pairs if key in _FIELDS]
        answer = await page_context.ask("dry-run", query, limit=_MOST_QUEUES)
        if answer.error:
            status = answer.error.status
    elif not values["namespace"] and len(namespaces) == 1:
        values["namespace"] = namespaces[0]

    content = {
        "values": values,
        "choices": {"namespace": namespaces, "priority_class": priority_classes},
        "answer": answer,
    }
    return Page("dry-run", "Would it start now?", content, status)
