"""Keeps one database up to date and reads from it, in threads, so that the event loop never waits for it."""

import logging
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from ..model.steps import Result, Steps, wait_for
from ..model.view import View
from .changes import ChangeFinder, Changes, Deletion
from .database import Database, Scratch
from .questions import RecordError
from .writer import Retention, Writer

if TYPE_CHECKING:
    from sqlalchemy import Connection

MOST_WAITING = 50_000
"""The changes that may wait for a database that is down, besides the first look's. More leave a gap."""
_WRITING_SHARE = 0.15
"""The part of a core that writing may use while nobody waits for it. The rest is for the analysis and requests."""
_RETRY_SECONDS = 5
_LONGEST_WAIT_SECONDS = 15
_CLOSING_SECONDS = 3
_READERS = 3

_log = logging.getLogger(__name__)


class Keeper:
    """One database, the changes that wait to be written to it, and the threads that use it."""

    def __init__(self, database: Database, retention: Retention | None, started: int) -> None:
        self.database = database
        self.failure: RecordError | None = None
        """Why the last write failed, until one succeeds."""
        self.written_at: int | None = None
        """The time of the last look that has been written."""
        self.ended_runs = 0
        """It grows whenever a run may have ended."""
        self._stopping = False
        self._writer = Writer(database, retention, lambda: self._stopping)
        self._finder = ChangeFinder(started)
        self._waiting: deque[Changes] = deque()
        self._waiting_size = 0
        self._largest_look = 0
        self._waiting_lock = threading.Lock()
        self._has_dropped = False
        self._is_awaited = threading.Event()
        self._retry_at = 0.0
        self._writes = ThreadPoolExecutor(1, "record-writer")
        self._last_write: Future[None] | None = None
        has_one_connection = isinstance(database, Scratch)
        self._reads = self._writes if has_one_connection else ThreadPoolExecutor(_READERS, "record-reader")
        # A read may outlast `close`, and a record in memory is dropped without it.
        weakref.finalize(self, database.close)

    def observe(self, view: View, deletions: Sequence[Deletion] = ()) -> Steps[None]:
        """Find what has changed since the last view, and have it written. It does not wait for the write."""
        if self._stopping:
            return
        if self._has_dropped or self._waiting_size > MOST_WAITING + self._largest_look:
            self._start_over(view.now)
        try:
            changes = yield from self._finder.look(view, deletions)
        except Exception:
            self._has_dropped = True
            raise
        self._largest_look = max(self._largest_look, len(changes))
        with self._waiting_lock:
            # The first may be being written.
            if len(self._waiting) > 1 and changes.supersedes(self._waiting[-1]):
                self._waiting_size -= len(self._waiting.pop())
            self._waiting.append(changes)
            self._waiting_size += len(changes)
        is_queued = self._last_write and not self._last_write.running() and not self._last_write.done()
        if self._last_write is None or self._last_write.done():
            self._is_awaited.clear()
        if not is_queued and time.monotonic() >= self._retry_at:
            self._last_write = self._writes.submit(self._write_waiting)

    def settled(self) -> Steps[None]:
        """Wait until the last view has been written, unless that fails or takes very long."""
        last_write = self._last_write
        if last_write and not last_write.done() and not self.failure:
            self._is_awaited.set()
            yield from wait_for(self._reads.submit(wait, [last_write], _LONGEST_WAIT_SECONDS))

    def start_reading(self, query: "Callable[[Connection], Result]") -> Future[Result]:
        def read() -> Result:
            try:
                with self.database.reading() as connection:
                    return query(connection)
            except RecordError as error:
                if error.lasting:
                    self._fail(error)
                raise

        return self._reads.submit(read)

    def read(self, query: "Callable[[Connection], Result]") -> Steps[Result]:
        """Return the result of a query, which runs in another thread. Raises RecordError."""
        return wait_for(self.start_reading(query))

    def close(self, wait_seconds: float = _CLOSING_SECONDS) -> None:
        """Write what waits, if that is quick, and close the database."""
        self._is_awaited.set()
        wait([self._writes.submit(self._write_waiting)], wait_seconds)
        self._stopping = True
        wait([self._writes.submit(self.database.close)], wait_seconds)

    def _start_over(self, now: int) -> None:
        """Drop what waits. The next look then tells of every object, and begins a new period."""
        with self._waiting_lock:
            self._waiting = deque()
            self._waiting_size = 0
        self._finder = ChangeFinder(now)
        self._has_dropped = False

    def _write_waiting(self) -> None:
        waiting = self._waiting
        while waiting and waiting is self._waiting and not self._stopping and not self._has_dropped:
            changes = waiting[0]
            try:
                self._writer.write(changes, self._rest)
            except RecordError as error:
                self._fail(error)
                return
            except Exception:
                if not self.failure:
                    _log.exception("The record failed to take in a change.")
                self._has_dropped = True  # To try the same changes again would fail again.
                self._fail(RecordError("kueue-board failed to write to it; see its log"))
                return
            if self._stopping:
                return
            with self._waiting_lock:
                waiting.popleft()
                if waiting is self._waiting:
                    self._waiting_size -= len(changes)
            self._note_written(changes)

    def _rest(self, worked_seconds: float) -> None:
        self._is_awaited.wait(worked_seconds / _WRITING_SHARE - worked_seconds)

    def _note_written(self, changes: Changes) -> None:
        if self.failure:
            _log.info("The record is being written again.")
        self.failure = None
        self.written_at = changes.time
        self.ended_runs += len(changes.deletions) + len(changes.ended_jobs) + len(changes.censuses)

    def _fail(self, error: RecordError) -> None:
        if not self.failure and not isinstance(self.database, Scratch):
            _log.warning("The record cannot be written: %s.", error)
        self.failure = error
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        if error.lasting:
            self._stopping = True
            self._waiting = deque()
            self._writes.submit(self.database.close)
