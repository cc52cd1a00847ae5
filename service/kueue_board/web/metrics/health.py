"""The metrics of the service's own reading."""

from collections.abc import Callable

from ... import __version__
from ...model import kinds
from ...model.view import STATES
from ...tables.catalog.service import SourceStatus, source_statuses
from ...tables.health import sources_of
from ...tables.lens import Lens
from .family import Declaration, Family

_BEHIND_THE_FIGURES = tuple(kind for kind in kinds.WATCHED if kind is not kinds.EVENTS)


def _is_stale(lens: Lens) -> bool:
    # Where Workloads cannot be read, the counts are the visibility API's.
    if not lens.reads(kinds.WORKLOADS) and any(poll.error and poll.read_at for poll in lens.view.polls.values()):
        return True
    sources = sources_of(_BEHIND_THE_FIGURES, lens)
    return any(source.feed.loaded and source.feed.state not in ("ok", "absent") for source in sources)


def _by_source(declared: Declaration, figure: Callable[[SourceStatus, Lens], int | None]) -> Family[Lens]:
    return Family(declared, lambda lens: [((each.kind.source,), figure(each, lens)) for each in source_statuses(lens)])


OF_THE_SERVICE: tuple[Family[Lens], ...] = (
    Family(Declaration("build_info", ("version",), "Always 1."), lambda _: [((__version__,), 1)]),
    Family(
        Declaration("stale", (), "1 while this replica's figures rest on objects that it can no longer read, else 0."),
        lambda lens: [((), _is_stale(lens))],
    ),
    Family(
        Declaration("source_state", ("source", "state"), "1 for the state that a source is in, and 0 for the others."),
        lambda lens: [
            ((each.kind.source, state), each.state == state) for each in source_statuses(lens) for state in STATES
        ],
    ),
    _by_source(
        Declaration("source_age_seconds", ("source",), "The time since a source was last known to be current."),
        lambda status, lens: None if status.last_success is None else max(0, lens.now - status.last_success),
    ),
    _by_source(Declaration("source_objects", ("source",), "The objects held from a source."), SourceStatus.objects),
    _by_source(
        Declaration("watch_restarts_total", ("source",), "Watches that failed and were begun again.", "counter"),
        lambda status, _: None if status.kind is kinds.VISIBILITY else sum(p.feed.restarts for p in status.parts),
    ),
)
