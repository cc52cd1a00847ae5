"""The metrics of the service's own reading."""

from collections.abc import Callable

from ... import __version__
from ...model import kinds
from ...model.view import STATES
from ...scope import ScopedState
from ...tables.catalog.service import SourceSummary, source_summaries
from ...tables.health import sources_of
from .family import Declaration, MetricFamily

_BEHIND_THE_FIGURES = tuple(kind for kind in kinds.WATCHED if kind.name != "Event")


def _is_stale(scoped: ScopedState) -> bool:
    # Where Workloads cannot be read, the counts are the visibility API's.
    if not scoped.reads(kinds.WORKLOADS) and any(poll.error and poll.read_at for poll in scoped.view.polls.values()):
        return True
    sources = sources_of(_BEHIND_THE_FIGURES, scoped)
    return any(source.source_status.loaded and source.source_status.state not in ("ok", "absent") for source in sources)


def _sources(scoped: ScopedState) -> list[SourceSummary]:
    return [each for each in source_summaries(scoped) if not all(part.unused_add_on for part in each.parts)]


def _by_source(
    declared: Declaration, figure: Callable[[SourceSummary, ScopedState], int | None]
) -> MetricFamily[ScopedState]:
    return MetricFamily(
        declared, lambda scoped: [((each.kind.source,), figure(each, scoped)) for each in _sources(scoped)]
    )


OF_THE_SERVICE: tuple[MetricFamily[ScopedState], ...] = (
    MetricFamily(Declaration("build_info", ("version",), "Always 1."), lambda _: [((__version__,), 1)]),
    MetricFamily(
        Declaration("stale", (), "1 while this replica's figures rest on objects that it can no longer read, else 0."),
        lambda scoped: [((), _is_stale(scoped))],
    ),
    MetricFamily(
        Declaration("source_state", ("source", "state"), "1 for the state that a source is in, and 0 for the others."),
        lambda scoped: [
            ((each.kind.source, state), each.state == state) for each in _sources(scoped) for state in STATES
        ],
    ),
    _by_source(
        Declaration("source_age_seconds", ("source",), "The time since a source was last known to be current."),
        lambda status, scoped: None if status.last_success is None else max(0, scoped.now - status.last_success),
    ),
    _by_source(Declaration("source_objects", ("source",), "The objects held from a source."), SourceSummary.objects),
    _by_source(
        Declaration("watch_restarts_total", ("source",), "Watches that failed and were begun again.", "counter"),
        lambda status, _: (
            None if status.kind is kinds.VISIBILITY else sum(p.source_status.restarts for p in status.parts)
        ),
    ),
)
