"""Reading the change that a what-if asks about from its parameters."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from ..diagnosis.admin.edited_state import EDITABLE, Edit
from ..model import kinds
from ..model.api_schema import may_exist_in, newer_fields, refusal_message, refusals
from ..model.errors import MalformedError, excerpt, one_line
from ..model.fields import Json, child, children, text
from ..model.quantity import parse_amount, quantity_text
from ..model.queues import ClusterQueue, Cohort, FlavorResource, LocalQueue
from ..model.release import Release
from ..model.store import Store
from ..model.view import EVERYWHERE, View
from ..wording.units import did_you_mean, listing, near_names
from .declare import Parameter
from .errors import BadQueryError

QUOTA_FIELDS = {"nominal_quota": "nominal", "borrowing_limit": "borrowing_limit", "lending_limit": "lending_limit"}
PARAMETERS = (
    Parameter("cluster_queue", "The ClusterQueue whose quota to change."),
    Parameter("cohort", "In place of `cluster_queue`: the Cohort whose own quota to change."),
    Parameter("resource", "The resource, if it has quota of several."),
    Parameter("flavor", "The flavor, if it has that resource in several."),
    Parameter("nominal_quota", "The new nominal quota, as a Kubernetes quantity. `+8` adds to the present one."),
    Parameter("borrowing_limit", "The new borrowing limit, or `none`."),
    Parameter("lending_limit", "The new lending limit, or `none`."),
    Parameter("objects", "In place of all the above: changed or new objects, as a JSON array."),
    Parameter("prune", "With `objects`: `true` treats the objects of those kinds that it lacks as deleted."),
)
_MOST_CHOICES = 20
_UNMODELLED_FIELDS = ("concurrentAdmissionPolicy", "retryDelayMinutes")
"""The fields of these kinds' specs that are not read, and so cannot be compared or tried."""


class Change(NamedTuple):
    """The edits that a what-if asks about."""

    edits: list[Edit]
    left_out: Sequence[str] = ()
    """The kinds and fields that were given and cannot be tried."""
    notes: Sequence[str] = ()


def change_from(arguments: Mapping[str, str], view: View) -> Change:
    """Return the change that the parameters describe."""
    prune = arguments.get("prune", "false").lower()
    if prune not in ("true", "false"):
        raise BadQueryError(f"prune takes true or false, not {excerpt(arguments['prune'])}")
    if "objects" not in arguments:
        if prune == "true":
            raise BadQueryError("prune needs objects")
        if arguments.keys().isdisjoint(QUOTA_FIELDS):
            # A dashboard asks before a value has been typed, so this is no error.
            return Change([], notes=[f"No change was given; give {listing(QUOTA_FIELDS, last='or')}."])
        return Change([_quota_edit(arguments, view)])

    other_parameters = sorted(arguments.keys() - {"objects", "prune"})
    if other_parameters:
        raise BadQueryError(f"give either objects or {other_parameters[0]}, not both")
    change = _change_of_objects(arguments["objects"], view.release)
    notes = list(change.notes)
    for edit in change.edits:
        notes += _immutable_fields(edit, view)
    deletions = _deletions(change.edits, view) if prune == "true" else []
    return Change(change.edits + deletions, change.left_out, notes)


def _change_of_objects(given: str, release: Release) -> Change:
    """Return an edit for each object of a JSON array whose kind can be tried."""
    edits: list[Edit] = []
    other_kinds: dict[str, None] = {}
    other_fields: dict[str, None] = {}
    try:
        for item in children({"objects": orjson.loads(given)}, "objects"):
            undeclared = _undeclared_fields(item, release)
            kind = kinds.kind_of(item)
            if kind is not None and kind in EDITABLE:
                edits.append(_object_edit(kind, item))
                other_fields |= {field: None for field in _UNMODELLED_FIELDS if field in child(item, "spec")}
                other_fields |= dict.fromkeys(undeclared)
            else:
                other_kinds[text(item, "kind") or "(no kind)"] = None
    except orjson.JSONDecodeError as error:
        raise BadQueryError(f"objects is not JSON: {error}") from None
    except MalformedError as error:
        raise BadQueryError(str(error)) from None
    if not edits:
        editable = listing((kind.name for kind in EDITABLE), 9, "or")
        instead = f", only {one_line(listing(other_kinds))}" if other_kinds else ""
        raise BadQueryError(f"the change holds no {editable}{instead}")

    notes = []
    if other_kinds:
        notes.append(f"These kinds are not tried: {one_line(listing(other_kinds))}.")
    if other_fields:
        notes.append(f"These fields are not tried: {listing(other_fields)}.")
    return Change(edits, [*other_kinds, *other_fields], notes)


def _undeclared_fields(item: Json, release: Release) -> list[str]:
    """Return the fields that only a newer release may have.

    Raise if the API server would refuse the object, since the answer would be about another than was meant.
    """
    found = refusals({"apiVersion": f"{kinds.KUEUE_GROUP}/{kinds.VERSIONS[0]}", **item})
    certain = [refusal for refusal in found if not may_exist_in(release, refusal)]
    if certain:
        raise MalformedError(refusal_message(item, certain))
    return newer_fields(item) + [refusal.field for refusal in found]


def _deletions(edits: Sequence[Edit], view: View) -> list[Edit]:
    """Return an edit that deletes each present object of an editable kind that the others do not name."""
    named = {(edit.kind, edit.namespace, edit.name) for edit in edits}
    deletions = []
    for kind in EDITABLE:
        for namespace in sorted(view.namespaces(kind)):
            names = sorted(view.of(kind, namespace))
            deletions += [Edit(kind, namespace, name, None) for name in names if (kind, namespace, name) not in named]
    return deletions


def _object_edit(kind: kinds.Kind[Any], item: Json) -> Edit:
    parsed = Store().parse(kind, {**item, "status": {}})
    if parsed.fault:
        raise MalformedError(f"the {kind.name} {excerpt(parsed.name)}: {parsed.fault.message}")
    if kind is kinds.CLUSTER_QUEUES and not child(item, "spec"):
        raise MalformedError(f"the ClusterQueue {excerpt(parsed.name)} has no spec; give the whole object")
    return Edit(kind, parsed.namespace, parsed.name, parsed.record)


def edited_quota(
    arguments: Mapping[str, str], view: View
) -> tuple[kinds.Kind[Any], ClusterQueue | Cohort, FlavorResource]:
    """Return the object, with its kind, and the flavor and resource whose quota the parameters name."""
    if ("cluster_queue" in arguments) == ("cohort" in arguments):
        plain = "Name either a ClusterQueue or a Cohort."
        raise BadQueryError("give either cluster_queue or cohort", "cluster_queue", plain=plain)
    kind: kinds.Kind[Any] = kinds.COHORTS if "cohort" in arguments else kinds.CLUSTER_QUEUES
    name = arguments.get("cohort") or arguments["cluster_queue"]
    holder: ClusterQueue | Cohort | None = view.of(kind).get(name)
    if holder is None:
        lack = "does not exist" if view.lacks(kind, name) else "cannot be read"
        message = f"the {kind.name} {excerpt(name)} {lack}.{did_you_mean(name, view.of(kind))}".rstrip(".")
        parameter = "cohort" if "cohort" in arguments else "cluster_queue"
        raise BadQueryError(message, parameter, near_names(name, view.of(kind)))

    title = f"the {kind.name} {name}"
    resource = _choose("resource", arguments, [pair.resource for pair in holder.quotas], title)
    flavor = _choose("flavor", arguments, [pair.flavor for pair in holder.quotas if pair.resource == resource], title)
    return kind, holder, FlavorResource(flavor, resource)


def _quota_edit(arguments: Mapping[str, str], view: View) -> Edit:
    """Return the ClusterQueue or Cohort with one of its quotas changed."""
    kind, holder, pair = edited_quota(arguments, view)
    amounts: dict[str, Any] = {
        field: _amount(parameter, pair.resource, arguments[parameter], getattr(holder.quotas[pair], field))
        for parameter, field in QUOTA_FIELDS.items()
        if parameter in arguments
    }
    quotas = {**holder.quotas, pair: holder.quotas[pair]._replace(**amounts)}
    return Edit(kind, EVERYWHERE, holder.name, holder._replace(quotas=quotas))


def _choose(parameter: str, arguments: Mapping[str, str], offered: list[str], title: str) -> str:
    """Return the resource or the flavor that a parameter names. It may be left out where there is only one."""
    choices = list(dict.fromkeys(offered))
    if not choices:
        raise BadQueryError(f"{title} has no quota of its own")
    given = arguments.get(parameter)
    if given is None and len(choices) == 1:
        return choices[0]
    if given is not None and given in choices:
        return given
    fault = f"has no quota of the {parameter} {excerpt(given)}" if given else f"needs {parameter}="
    plain = f"{title} {fault if given else f'has several {parameter}s'}. Choose one."
    message = f"{title} {fault}; choose from: {listing(choices, _MOST_CHOICES, 'or')}"
    raise BadQueryError(message, parameter, choices[:_MOST_CHOICES], plain)


def _amount(parameter: str, resource: str, given: str, present: int | None) -> int | None:
    """Return the amount of a quota or a limit, which is None for no limit. With a plus, it adds to the present one."""
    if given.lower() == "none" and parameter != "nominal_quota":
        return None
    try:
        amount = parse_amount(resource, given.removeprefix("-"))
    except MalformedError as error:
        raise BadQueryError(f"{parameter}: {error}", parameter) from None
    if given.startswith("-") and amount:
        message = f"{parameter}: it cannot be negative"
        if present is None or present < amount:
            raise BadQueryError(message, parameter, plain="It cannot be negative.")
        lowered = quantity_text(resource, present - amount)
        advice = f"To lower it by {quantity_text(resource, amount)}, give"
        raise BadQueryError(f"{message}. {advice} {lowered}", parameter, [lowered], f"{advice} the new value.")
    if not given.startswith("+"):
        return amount
    if present is None:
        raise BadQueryError(f"{parameter}: there is no limit to add to; give the new value", parameter)
    return present + amount


def _immutable_fields(edit: Edit, view: View) -> Iterator[str]:
    """Yield a note if the edit changes something that the API server does not let be changed in place."""
    new = edit.record
    old = view.of(edit.kind, edit.namespace).get(edit.name)
    if isinstance(new, LocalQueue) and old and old.cluster_queue != new.cluster_queue:
        yield f"The LocalQueue {one_line(new.name)} must be deleted and created again to change its ClusterQueue."
