"""Which Events to keep when there are too many, so that a flood about other Pods does not push out ours."""

from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import Any

from . import kinds
from .core import Event
from .kinds import Kind

RecordsOf = Callable[[Kind[Any], str], Mapping[str, object]]
"""Returns the records of a kind in a namespace, by name."""

_KINDS_OF_SUBJECT: dict[str, tuple[Kind[Any], ...]] = {
    "Job": (kinds.JOBS,),
    "Pod": (kinds.PODS, kinds.HELD_PODS, *kinds.UNLABELLED_PODS),
}


class _Relevance(IntEnum):
    """How likely a Warning is to explain a wait, by what it is about."""

    UNKNOWN_JOB_OR_POD = 0
    OTHER_KIND = 1
    KNOWN_JOB_OR_POD = 2


def evictions_to_keep(events: Iterable[Event], most: int) -> list[Event]:
    """Return the newest eviction Events. Several may be about one Workload, since each is another eviction."""
    return _oldest_first(events)[-most:]


def warnings_to_keep(events: Iterable[Event], most: int, records_of: RecordsOf) -> list[Event]:
    """Return each object's newest Warning, up to `most` of them: the most relevant first, and then the newest."""
    newest_by_subject = {(event.namespace, event.subject): event for event in _oldest_first(events)}

    def rank(event: Event) -> tuple[_Relevance, int]:
        return _relevance(event, records_of), event.time or 0

    return sorted(newest_by_subject.values(), key=rank, reverse=True)[:most]


def _oldest_first(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.time or 0, event.name))


def _relevance(event: Event, records_of: RecordsOf) -> _Relevance:
    subject_kinds = _KINDS_OF_SUBJECT.get(event.subject.kind)
    if subject_kinds is None:
        return _Relevance.OTHER_KIND
    for kind in subject_kinds:
        if event.subject.name in records_of(kind, event.namespace):
            return _Relevance.KNOWN_JOB_OR_POD
    return _Relevance.UNKNOWN_JOB_OR_POD
