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
    """Return whether something that the figures rest on was read once and can no longer be."""
    # Where Workloads cannot be read, the counts are the visibility API's.
    if not scoped.reads(kinds.WORKLOADS) and any(poll.error and poll.read_at for poll in scoped.view.polls.values()):
        return True
    sources = sources_of(_BEHIND_THE_FIGURES, scoped)
    return any(source.source_status.loaded and source.source_status.state not in ("ok", "absent") for source in sources)


def _sources(scoped: ScopedState) -> list[SourceSummary]:
    """Return the sources, without the kinds that are not installed and not missed."""
    return [source for source in source_summaries(scoped) if not all(part.unused_add_on for part in source.parts)]


def _states(scoped: ScopedState) -> dict[str, str]:
    """Return the state of each row of `status` that is worth a series."""
    return {source.kind.source: source.state for source in _sources(scoped)} | {"release": "ok"}


def _age(source: SourceSummary, scoped: ScopedState) -> int | None:
    if source.last_success is None:
        return None
    return max(0, scoped.now - source.last_success)


def _restarts(source: SourceSummary, _: ScopedState) -> int | None:
    if source.kind is kinds.VISIBILITY:
        return None  # It is polled, not watched.
    return sum(part.source_status.restarts for part in source.parts)


def _by_source(
    declared: Declaration, figure: Callable[[SourceSummary, ScopedState], int | None]
) -> MetricFamily[ScopedState]:
    return MetricFamily(
        declared, lambda scoped: [((source.kind.source,), figure(source, scoped)) for source in _sources(scoped)]
    )


OF_THE_SERVICE: tuple[MetricFamily[ScopedState], ...] = (
    MetricFamily(Declaration("build_info", ("version",), "Always 1."), lambda _: [((__version__,), 1)]),
    MetricFamily(
        Declaration("stale", (), "1 while this replica's figures rest on objects that it can no longer read, else 0."),
        lambda scoped: [((), _is_stale(scoped))],
    ),
    MetricFamily(
        Declaration("kueue_working", (), "1 while Kueue works and 0 while it does not. Absent where nothing tells."),
        lambda scoped: [((), scoped.cluster.health.working)],
    ),
    MetricFamily(
        Declaration(
            "history_failing", (), "1 while this replica cannot write or read the record of past runs, else 0."
        ),
        lambda scoped: [((), scoped.record.failure is not None)],
    ),
    MetricFamily(
        Declaration("source_state", ("source", "state"), "1 for the state that a source is in, and 0 for the others."),
        lambda scoped: [
            ((source, state), current == state) for source, current in _states(scoped).items() for state in STATES
        ],
    ),
    _by_source(
        Declaration("source_age_seconds", ("source",), "The time since a source was last known to be current."),
        _age,
    ),
    _by_source(Declaration("source_objects", ("source",), "The objects held from a source."), SourceSummary.objects),
    _by_source(
        Declaration("watch_restarts_total", ("source",), "Watches that failed and were begun again.", "counter"),
        _restarts,
    ),
)
