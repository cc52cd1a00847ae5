"""The log of sources that cannot be read and of malformed objects."""

import logging

from ..model import kinds
from ..model.errors import one_line
from ..scope import ScopedState
from ..tables.health import Source, clock_notes, describe, fault_notes, sources_of
from ..wording.release import beyond_the_model

_LONGEST_LINE = 1000

_log = logging.getLogger(__name__)


class SourceLog:
    """Logs each trouble when it begins, and not on every retry."""

    def __init__(self) -> None:
        self._logged: set[object] = set()

    def note(self, scoped: ScopedState) -> None:
        """Log what is wrong in this state and was not in the last, or that nothing is wrong any more."""
        failing = _failing_sources(scoped)
        faults = [*fault_notes(kinds.ALL, scoped), *clock_notes(scoped), *beyond_the_model(scoped.view)]

        newly_failing = [source for failure, source in failing.items() if failure not in self._logged]
        new_faults = [fault for fault in faults if fault not in self._logged]
        for note in (*describe(newly_failing, scoped), *new_faults):
            _log.warning("%s", one_line(note, _LONGEST_LINE))
        if self._logged and not failing and not faults:
            _log.info("Every source is read again.")
        self._logged = {*failing, *faults}


def _failing_sources(scoped: ScopedState) -> dict[object, Source]:
    """Return the cluster's sources that cannot be read, each under a key that changes when its failure does."""
    if scoped.view.from_files:
        return {}
    failing: dict[object, Source] = {}
    for source in sources_of(kinds.ALL, scoped):
        status = source.source_status
        if status.state == "ok" or source.unused_add_on:
            continue
        # That positions are missing for some queues changes too often to log; the status table has it.
        if source.kind is kinds.VISIBILITY and status.loaded:
            continue
        failing[source.kind, source.namespace, status.state, status.message] = source
    return failing
