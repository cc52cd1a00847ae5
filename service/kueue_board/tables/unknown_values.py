"""Filter values that name nothing. Without a word about them, a typing mistake reads as an empty queue."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ..diagnosis.reasons.codes import STAGES, Reason
from ..model import kinds
from ..model.errors import excerpt
from ..scope import ScopedState
from ..wording.units import listing, near_names
from .declare import Column, Query

_MOST_TOLD = 3
"""More unknown values in one list are no slip of the hand."""
_MOST_CHOICES = 40


class UnknownValue(NamedTuple):
    column: str
    value: str
    noun: str
    near: Sequence[str]
    choices: Sequence[str]
    """The first few of all that the caller may see."""
    total: int
    mistyped: bool
    """It is no code, or is near another name. Any other name may be one that is yet to be made."""

    @property
    def fault(self) -> str:
        return f"No {self.noun} {excerpt(self.value)} is known."

    @property
    def sentence(self) -> str:
        if self.near:
            return f"{self.fault} Did you mean {listing(self.near, last='or')}?"
        return f"{self.fault} Choose from: {', '.join(self.choices)}."


def _codes(column: Column[Any]) -> tuple[str, Collection[str]] | None:
    if column.name == "stage":
        return "stage", STAGES
    if column.link and column.link.to == "reason":
        return "reason", [*Reason]
    return ("status", column.tones) if column.name == "status" and column.tones else None


def _names(column: Column[Any], scoped: ScopedState) -> tuple[str, Collection[str]] | None:
    """None where they cannot all be read. A name that is only referred to counts, since rows may hold it."""
    cluster, view = scoped.cluster, scoped.view
    names: Collection[str]
    match column.link.to if column.link and not column.link.many else None:
        case "namespace" if view.knows(kinds.WORKLOADS):
            return "namespace", {*filter(scoped.sees, (*cluster.namespaces, *view.of(kinds.NAMESPACES)))}
        case "local_queue" if view.knows(kinds.LOCAL_QUEUES):
            return "LocalQueue", {each.name for each in view.all(kinds.LOCAL_QUEUES) if scoped.sees(each.namespace)}
        case "cluster_queue" if view.knows(kinds.CLUSTER_QUEUES):
            noun, names = "ClusterQueue", [*filter(None, cluster.queues)]
        case "cohort" if view.knows(kinds.CLUSTER_QUEUES) and view.knows_optional(kinds.COHORTS):
            noun, names = "Cohort", [name for state in cluster.trees.values() for name in state.tree.cohorts]
        case "flavor" if view.knows(kinds.FLAVORS):
            offered = (name for queue in view.all(kinds.CLUSTER_QUEUES) for name in queue.flavors)
            noun, names = "ResourceFlavor", {*view.of(kinds.FLAVORS), *offered}
        case _:
            return None
    return noun, {name for name in names if scoped.sees_object(noun, name)}


def unknown_values(query: Query, scoped: ScopedState, total: int) -> list[UnknownValue]:
    """Names are checked only if few rows match: a summary has its one row of zeros, and a list has others' rows."""
    found: list[UnknownValue] = []
    for column, wanted in query.filters.items():
        codes = _codes(column)
        if known := codes or (_names(column, scoped) if total <= 1 else None):
            noun, choices = known
            # A list of text also holds itself, unsplit.
            values = (each for each in map(str, wanted) if each == each.strip(" {}") and "," not in each)
            unknown = sorted({*values} - {*choices, ""})
            for value in unknown if len(unknown) <= _MOST_TOLD else ():
                near, shown = _near(value, choices), sorted(map(str, choices))[:_MOST_CHOICES]
                found.append(UnknownValue(column.name, value, noun, near, shown, len(choices), bool(codes or near)))
    return found


def _near(value: str, choices: Collection[str]) -> list[str]:
    by_lower = {each.lower(): str(each) for each in choices}
    return [by_lower[each] for each in near_names(value, by_lower)]
