"""What the API server would refuse in one of Kueue's set-up objects.

`kueue` and `kubernetes` declare the fields, in the terms of `values`.
"""

from collections.abc import Sequence

from ..errors import excerpt, one_line
from ..fields import Json
from ..kinds import KUEUE_GROUP
from ..release import Release
from .kueue import DECLARATIONS, DECLARED_RELEASE
from .values import Refusal, Unquoted, misspelling_of

__all__ = [
    "DECLARED_RELEASE",
    "Refusal",
    "Unquoted",
    "is_setup_object",
    "may_exist_in",
    "newer_fields",
    "refusal_message",
    "refusals",
    "was_stored",
]


def refusals(item: Json) -> list[Refusal]:
    """Return why the API server would refuse an object. It is empty for any object that is not of Kueue's set-up.

    An object that was saved from a cluster may have the fields, or the version, of a newer release.
    """
    kind = _kind_meant(item)
    if kind is None:
        return []
    found = _refusals_as(kind, item)
    if was_stored(item):
        return [refusal for refusal in found if refusal.cause != "unknown_field"]
    return found


def may_exist_in(release: Release, refusal: Refusal) -> bool:
    """Return whether a refusal is of a field that is no slip of spelling, in a release newer than the declaration."""
    section, _, _ = refusal.field.partition(".")
    is_kueues_field = section not in ("apiVersion", "kind", "metadata")
    return refusal.cause == "unknown_field" and is_kueues_field and release.newest > DECLARED_RELEASE


def newer_fields(item: Json) -> list[str]:
    """Return the paths of the fields that `refusals` lets pass because the object was saved from a cluster."""
    kind = _kind_meant(item)
    if kind is None or not was_stored(item):
        return []
    return [refusal.field for refusal in _refusals_as(kind, item) if refusal.cause == "unknown_field"]


def refusal_message(item: Json, found: Sequence[Refusal]) -> str:
    """Return the first of an object's refusals as an error message."""
    metadata = item.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    more = f" It has {len(found)} such faults, which check lists." if len(found) > 1 else ""
    return f"the API server would refuse the {one_line(item['kind'], 40)} {excerpt(name)}: {found[0]}{more}"


def is_setup_object(item: Json) -> bool:
    """Return whether an object is one of Kueue's set-up, or was meant to be."""
    return _kind_meant(item) is not None


def was_stored(item: Json) -> bool:
    """Return whether an object has what only a cluster gives it."""
    metadata = item.get("metadata")
    if isinstance(metadata, dict) and (metadata.get("uid") or metadata.get("resourceVersion")):
        return True
    status = item.get("status")
    return isinstance(status, dict) and bool(status.get("conditions"))


def _kind_meant(item: Json) -> str | None:
    """Return the set-up kind of an object, though its kind or its group be misspelt."""
    kind = str(item.get("kind"))
    api_version = str(item.get("apiVersion") or "")
    group, _, _ = api_version.partition("/")
    if kind in DECLARATIONS:
        lacks_a_group = "." not in group
        is_kueues = lacks_a_group or group.startswith("kueue.") or misspelling_of(group, [KUEUE_GROUP])
        return kind if is_kueues else None
    if group == KUEUE_GROUP and not kind.endswith("List"):
        return misspelling_of(kind, DECLARATIONS)
    return None


def _refusals_as(kind: str, item: Json) -> list[Refusal]:
    if item["kind"] != kind:
        return [Refusal("kind", f"cannot be {excerpt(item['kind'])}", f"Did you mean {kind}?", "unknown_field")]
    declarations = {f"{KUEUE_GROUP}/{version}": fields for version, fields in DECLARATIONS[kind].items()}
    api_version = item.get("apiVersion")
    if str(api_version) not in declarations:
        fault = f"cannot be {excerpt(api_version)}" if api_version else "is missing"
        return [Refusal("apiVersion", fault, f"Use one of: {', '.join(declarations)}.", "unknown_field")]
    return list(declarations[str(api_version)].refusals(item, ""))
