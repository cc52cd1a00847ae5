"""Reading the change that a what-if asks about from its parameters."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import orjson

from ..diagnosis.admin.edited_state import EDITABLE, Edit
from ..model import kinds
from ..model.errors import MalformedError, excerpt, one_line
from ..model.fields import child, children, text
from ..model.quantity import parse_amount
from ..model.queues import ClusterQueue, Cohort, LocalQueue
from ..model.store import Store
from ..model.view import EVERYWHERE, View
from ..wording.units import did_you_mean, listing
from .declare import Parameter, Selection
from .errors import BadQueryError

_FIELDS = {"nominal_quota": "nominal", "borrowing_limit": "borrowing_limit", "lending_limit": "lending_limit"}
PARAMETERS = (
    Parameter("cluster_queue", "The ClusterQueue whose quota to change."),
    Parameter("cohort", "In place of `cluster_queue`: the Cohort whose own quota to change."),
    Parameter("resource", "The resource, if it has quota of several."),
    Parameter("flavor", "The flavor, if it has that resource in several."),
    Parameter("nominal_quota", "The new nominal quota, as a Kubernetes quantity."),
    Parameter("borrowing_limit", "The new borrowing limit, or `none`."),
    Parameter("lending_limit", "The new lending limit, or `none`."),
    Parameter("objects", "In place of all the above: changed or new objects, as a JSON array."),
)


def edits_from(arguments: Mapping[str, str], view: View) -> Selection[Edit]:
    """A dashboard asks before a value has been typed, so that is no error."""
    if "objects" not in arguments:
        if arguments.keys().isdisjoint(_FIELDS):
            return Selection([], [f"No change was given; give {listing(_FIELDS, last='or')}."])
        edits, notes = [_quota_edit(arguments, view)], []
    elif clash := sorted(arguments.keys() - {"objects"}):
        raise BadQueryError(f"give either objects or {clash[0]}, not both")
    else:
        edits, others = _object_edits(arguments["objects"])
        notes = [f"These kinds are not tried: {one_line(listing(others))}."] if others else []
    return Selection(edits, [*notes, *(note for edit in edits for note in _moved(edit, view))])


def _object_edits(given: str) -> tuple[list[Edit], Collection[str]]:
    edits: list[Edit] = []
    others: dict[str, None] = {}
    try:
        for item in children({"objects": orjson.loads(given)}, "objects"):
            if (kind := kinds.kind_of(item)) is None or kind not in EDITABLE:
                others[text(item, "kind") or "(no kind)"] = None
                continue
            parsed = Store().parse(kind, {**item, "status": {}})
            if parsed.fault:
                raise MalformedError(f"the {kind.name} {excerpt(parsed.name)}: {parsed.fault.message}")
            if kind is kinds.CLUSTER_QUEUES and not child(item, "spec"):
                raise MalformedError(f"the ClusterQueue {excerpt(parsed.name)} has no spec; give the whole object")
            edits.append(Edit(kind, parsed.namespace, parsed.record))
    except orjson.JSONDecodeError as error:
        raise BadQueryError(f"objects is not JSON: {error}") from None
    except MalformedError as error:
        raise BadQueryError(str(error)) from None
    if not edits:
        found = f", only {one_line(listing(others))}" if others else ""
        raise BadQueryError(f"the change holds no {listing((kind.name for kind in EDITABLE), 9, 'or')}{found}")
    return edits, others


def _quota_edit(arguments: Mapping[str, str], view: View) -> Edit:
    if ("cluster_queue" in arguments) == ("cohort" in arguments):
        raise BadQueryError("give either cluster_queue or cohort")
    kind: kinds.Kind[Any] = kinds.COHORTS if "cohort" in arguments else kinds.CLUSTER_QUEUES
    name = arguments.get("cohort") or arguments["cluster_queue"]
    holder: ClusterQueue | Cohort | None = view.of(kind).get(name)
    if holder is None:
        lack = "does not exist" if view.lacks(kind, name) else "cannot be read"
        raise BadQueryError(f"the {kind.name} {excerpt(name)} {lack}.{did_you_mean(name, view.of(kind))}".rstrip("."))
    pairs = list(holder.quotas)
    for part in ("resource", "flavor"):
        choices = list(dict.fromkeys(getattr(pair, part) for pair in pairs))
        chosen = arguments.get(part, choices[0] if len(choices) == 1 else None)
        if chosen not in choices:
            fault = f"has no quota of the {part} {excerpt(chosen)}" if chosen else f"needs {part}="
            advice = f"{fault}; choose from: {listing(choices, 20, 'or')}" if choices else "has no quota of its own"
            raise BadQueryError(f"the {kind.name} {name} {advice}")
        pairs = [pair for pair in pairs if getattr(pair, part) == chosen]
    amounts: dict[str, Any] = {
        field: _amount(key, pairs[0].resource, arguments[key]) for key, field in _FIELDS.items() if key in arguments
    }
    quotas = {**holder.quotas, pairs[0]: holder.quotas[pairs[0]]._replace(**amounts)}
    return Edit(kind, EVERYWHERE, holder._replace(quotas=quotas))


def _amount(key: str, resource: str, given: str) -> int | None:
    if given.lower() == "none" and key != "nominal_quota":
        return None
    try:
        if (amount := parse_amount(resource, given)) < 0:
            raise MalformedError("it cannot be negative")
    except MalformedError as error:
        raise BadQueryError(f"{key}: {error}") from None
    return amount


def _moved(edit: Edit, view: View) -> Iterator[str]:
    record, old = edit.record, view.of(edit.kind, edit.namespace).get(edit.record.name)
    if isinstance(record, LocalQueue) and old and old.cluster_queue != record.cluster_queue:
        yield f"The LocalQueue {one_line(record.name)} must be deleted and created again to change its ClusterQueue."
