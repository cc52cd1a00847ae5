"""The log of sources that cannot be read and of malformed objects."""

import logging

from ..model import kinds
from ..model.errors import one_line
from ..scope import ScopedState
from ..tables.health import clock_notes, describe, fault_notes, sources_of

_log = logging.getLogger(__name__)


class SourceLog:
    """Each trouble is logged when it begins, and not on every retry."""

    def __init__(self) -> None:
        self._logged: set[object] = set()

    def note(self, scoped: ScopedState) -> None:
        causes = {
            (source.kind, source.namespace, status.state, status.message): source
            for source in (() if scoped.view.from_files else sources_of(kinds.ALL, scoped))
            # That positions are missing for some queues changes too often to log; the status table has it.
            if (status := source.source_status).state != "ok"
            and not source.unused_add_on
            and not (source.kind is kinds.VISIBILITY and status.loaded)
        }
        faults = [*fault_notes(kinds.ALL, scoped), *clock_notes(scoped)]
        new = [source for cause, source in causes.items() if cause not in self._logged]
        for note in (*describe(new, scoped), *(note for note in faults if note not in self._logged)):
            _log.warning("%s", one_line(note, 1000))
        if self._logged and not causes and not faults:
            _log.info("Every source is read again.")
        self._logged = {*causes, *faults}
