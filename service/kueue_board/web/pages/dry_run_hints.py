"""What the dry run's form says of values that are valid, and were hardly meant."""

from collections.abc import Iterable, Mapping, Sequence

from ...diagnosis.reasons.codes import Reason
from ...model.quantity import is_bytes
from ...wording.units import near_names
from .context import Answer, PageContext
from .forms import Message, choices_for
from .links import href
from .navigation import Tab

_MOST_CHOICES = 12
_MOST_GIBIBYTES = 4_096
_MOST_DIGITS_OF_A_SLIP = 6
"""Nobody means less than a megabyte."""
_Query = Sequence[tuple[str, str]]
_Choices = Mapping[str, list[str]]
"""By field, the values that the form suggests."""


async def mistyped_names(page_context: PageContext, answer: Answer, choices: _Choices) -> dict[str, Message]:
    """Return, by field, a message on the name that every queue's answer fails on, if others can be offered."""
    if not answer.rows:
        return {}
    reasons = {row["reason"] for row in answer.rows}
    namespace = page_context.given("namespace")
    if not page_context.knows_namespace(namespace) and not any(row["cluster_queue"] for row in answer.rows):
        near = near_names(namespace, choices["namespace"])
        return _offer(answer.pairs, "namespace", f"No LocalQueue is known in namespace {namespace}.", near)

    local_queue = page_context.given("local_queue")
    if local_queue and reasons == {Reason.LOCAL_QUEUE_MISSING}:
        queues = await page_context.ask_aside("local-queues", namespace=namespace, limit=_MOST_CHOICES)
        fault = f"There is no LocalQueue {local_queue} in namespace {namespace}."
        return _offer(answer.pairs, "local_queue", fault, [row["name"] for row in queues.rows])

    priority_class = page_context.given("priority_class")
    classes = choices["priority_class"]
    if priority_class and priority_class not in classes and reasons == {Reason.NOT_QUEUED}:
        near = near_names(priority_class, classes) or classes[:_MOST_CHOICES]
        return _offer(answer.pairs, "priority_class", f"The priority class {priority_class} is not known.", near)

    if reasons == {Reason.RESOURCE_NOT_COVERED}:
        return await _mistyped_resource(page_context, answer)
    return {}


async def _mistyped_resource(page_context: PageContext, answer: Answer) -> dict[str, Message]:
    cluster_queues = ",".join(row["cluster_queue"] for row in answer.rows)
    quotas = await page_context.ask_aside("quotas", cluster_queue=cluster_queues, columns="resource")
    covered = {row["resource"] for row in quotas.rows}
    entries = page_context.given("requests").split(",")
    requested = [entry.partition("=")[0].strip() for entry in entries]
    for index, resource in enumerate(requested):
        near = [] if resource in covered else near_names(resource, covered.difference(requested))
        if resource and near:
            _, _, amount = entries[index].partition("=")
            links = [_with_request(answer.pairs, entries, index, f"{name}={amount}") for name in near]
            return {"requests": Message(f"There is no quota for {resource} here. Did you mean:", links)}
    return {}


def _offer(query: _Query, field: str, fault: str, values: Iterable[str]) -> dict[str, Message]:
    links = choices_for("dry-run", query, field, values)
    return {field: Message(f"{fault} Did you mean:", links)} if links else {}


def _with_request(query: _Query, entries: Sequence[str], index: int, entry: str) -> Tab:
    """Return a link to the form with one entry of its requests replaced."""
    requests = ",".join([*entries[:index], entry, *entries[index + 1 :]])
    return Tab(entry, href("dry-run", query, requests=requests))


def doubts(page_context: PageContext, query: _Query, choices: _Choices) -> dict[str, Message]:
    """Return, by field, a doubt that stands beside the answer."""
    found = {
        "topology": _level_doubt(page_context.given("topology"), choices["topology"], query),
        "requests": _size_doubt(page_context.given("requests"), query),
    }
    return {field: message for field, message in found.items() if message}


def _level_doubt(topology: str, suggested: Sequence[str], query: _Query) -> Message | None:
    mode, _, level = map(str.strip, topology.rpartition(":"))
    levels = {choice.rpartition(":")[2] for choice in suggested}
    if not level or not levels or level in levels:
        return None
    meant = near_names(level, levels) or sorted(levels)
    values = [name if name == "unconstrained" else f"{mode or 'required'}:{name}" for name in meant]
    links = choices_for("dry-run", query, "topology", values)
    return Message(f"No Topology is known to have the level {level}. Did you mean:", links, is_error=False)


def _size_doubt(requests: str, query: _Query) -> Message | None:
    """Return a doubt about the first size that lacks its unit, as `memory=16` does, or has `m` for `Mi`."""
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
        unit = "thousandths of a byte" if in_thousandths else "bytes"
        link = _with_request(query, entries, index, f"{resource}={number}{suffix}")
        return Message(f"{resource}={amount} is {number} {unit}. Did you mean:", [link], is_error=False)
    return None
