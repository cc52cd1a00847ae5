"""One cluster's record: which database it is kept in, and what stands in when there is none or it fails."""

import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..model import kinds
from ..model.steps import Steps, finish, wait_for
from ..model.view import State, View
from ..model.workload import Workload
from .changes import Deletion, is_loading
from .location import NONE, ClusterIdentity, default_path, identify, is_postgres
from .questions import RecordError
from .runs import RecordedRuns

if TYPE_CHECKING:
    from .keeper import Keeper
    from .past import Past

DEFAULT_DAYS = 400
MOST_IN_MEMORY = 20_000
"""The deleted Workloads that a record in memory keeps."""
_DAY = 86_400
_LEARNING_SHARE = 0.02
"""The part of the time that may go into reading run times again."""


class Settings(NamedTuple):
    """How a record is kept. The defaults are for files: in memory, and made only if it is asked about."""

    location: str | None = NONE
    """A path, a PostgreSQL URL or `none`. None is the cluster's own file in the state folder."""
    server: str = ""
    """The API server's address."""
    writes: bool = False
    """A service writes the record. A command only reads it."""
    days: int = DEFAULT_DAYS
    notice: str | None = None
    """What whoever installed the service wants administrators to know about its storage."""


class Record:
    """The way to the record, for the engine that feeds it and the tables that read it."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.location: str | None = None
        """Where it is stored, once that is known."""
        self.run_times: RecordedRuns = {}
        """What the start estimates learn from. It stays the same object until it is read again."""
        self._started = _now()
        self._cluster: ClusterIdentity | None = None
        self._stored: Keeper | None = None
        self._memory: Keeper | None = None
        self._read_failure: RecordError | None = None
        self._deleted: list[Deletion] = []
        self._learning: Future[None] | None = None
        self._learned: tuple[Keeper, int] | None = None
        self._learn_after = 0.0

    @property
    def failure(self) -> RecordError | None:
        """Return why the stored record cannot be written or read, if it cannot."""
        return (self._stored.failure if self._stored else None) or self._read_failure

    @property
    def written_at(self) -> int | None:
        """Return the time of the last look that was stored."""
        return self._stored.written_at if self._stored else None

    @property
    def state(self) -> State:
        """Return how the storing goes, in the words of the sources' states."""
        if self.settings.location == NONE:
            return "absent"
        if self.failure:
            return "unavailable"
        return "loading" if self.written_at is None else "ok"

    # Following a cluster

    def note_deleted(self, workload: Workload) -> None:
        """Take a Workload's last version from the watch. It may have come and gone between two looks."""
        self._deleted.append(Deletion(_now(), workload))

    def observe(self, view: View) -> Steps[None]:
        """Have the changes in a view written."""
        if self.settings.writes and not is_loading(view):
            self._choose_databases(view)
        keepers = [self._stored if self.settings.writes else None, self._memory]
        if not any(keepers):
            return
        deleted = self._deleted
        self._deleted = []
        for keeper in filter(None, keepers):
            yield from keeper.observe(view, deleted)
        if self.settings.writes:
            self._keep_learning()

    def close(self) -> None:
        """Finish writing, and close the stored record. A command may go on to read it again."""
        if self._stored:
            self._stored.close()
            self._stored = None

    def _choose_databases(self, view: View) -> None:
        """Keep the cluster's own database, and one in memory for as long as that is missing or failing."""
        cluster = identify(self.settings.server, view) if self.settings.location != NONE else None
        if cluster and not (self._cluster and self._cluster.is_same(cluster)):
            self._start_storing(cluster, view.now)
        if self._stored and not self._stored.failure:
            self._memory = None
            self._read_failure = None
        elif self._memory is None:
            self._memory = self._new_memory(view.now)

    def _start_storing(self, cluster: ClusterIdentity, now: int) -> None:
        from .database import Database
        from .keeper import Keeper
        from .writer import Retention

        if self._stored:  # Another cluster now answers at the same address.
            self._stored.close(wait_seconds=0)
            self._memory = None
            self._started = now
        self._cluster = cluster
        self.location = self.settings.location or str(default_path(cluster))
        self._stored = Keeper(Database(self.location, cluster), Retention(self.settings.days * _DAY), self._started)

    def _new_memory(self, now: int) -> "Keeper":
        from .database import Scratch
        from .keeper import Keeper
        from .writer import Retention

        retention = Retention(self.settings.days * _DAY, MOST_IN_MEMORY)
        return Keeper(Scratch(None, ClusterIdentity(self.settings.server, None)), retention, now)

    # Reading

    def past(self, view: View) -> Steps["Past"]:
        """Return the record, up to date with a view. If the stored one cannot be read, it is the one in memory."""
        past = yield from self._stored_past(view, with_present=True)
        if past:
            return past
        keeper = self._memory
        if keeper is None:
            keeper = self._new_memory(view.now)
            yield from keeper.observe(view)
            self._memory = self._memory or keeper
        return (yield from _past_in(keeper, view))

    def past_if_kept(self, view: View) -> Steps["Past | None"]:
        """Return the record only if there is one already, for a question about what the view no longer holds."""
        past = yield from self._stored_past(view, with_present=False)
        if past is None and self._memory and not view.from_files:
            past = yield from _past_in(self._memory, view)
        return past

    def _stored_past(self, view: View, with_present: bool) -> Steps["Past | None"]:
        keeper = self._stored if self.settings.writes else self._open_for_command(view)
        if keeper is None or (keeper.failure and not keeper.database.is_open):
            return None
        try:
            past = yield from _past_in(keeper, view)
            is_watched = all(map(past.is_watched, view.source_statuses[kinds.WORKLOADS]))
            if with_present and not self.settings.writes and not is_watched:
                yield from keeper.observe(view)
                yield from keeper.settled()
                if keeper.failure:
                    raise keeper.failure
        except RecordError as error:
            self._read_failure = error
            return None
        self._read_failure = None
        return past

    def _open_for_command(self, view: View) -> "Keeper | None":
        """Return the record that a service has stored of this cluster, or None if there is none."""
        if self._stored or self.settings.location == NONE:
            return self._stored
        cluster = identify(self.settings.server, view) or ClusterIdentity(self.settings.server, None)
        self.location = self.settings.location or str(default_path(cluster))
        if not is_postgres(self.location) and not _exists(self.location):
            if self.settings.location:
                self._read_failure = RecordError(f"{self.location} does not exist")
            return None

        from .database import Scratch
        from .keeper import Keeper

        self._stored = Keeper(Scratch(self.location, cluster), None, view.now)
        return self._stored

    # Run times

    def learn_once(self, view: View) -> None:
        """Read the run times now, for a command. Without a stored record, that costs nothing."""
        keeper = self._open_for_command(view)
        if keeper:
            with suppress(RecordError):
                finish(wait_for(self._start_learning(keeper)))

    def _keep_learning(self) -> None:
        """Start to read the run times again if runs have ended, unless that would take more than its share of time."""
        keeper = self._stored if self.written_at else self._memory
        is_busy = (self._learning and not self._learning.done()) or time.monotonic() < self._learn_after
        if keeper and not keeper.failure and not is_busy and self._learned != (keeper, keeper.ended_runs):
            self._learned = (keeper, keeper.ended_runs)
            self._learning = self._start_learning(keeper)

    def _start_learning(self, keeper: "Keeper") -> Future[None]:
        from sqlalchemy import Connection

        from .run_times import recorded_runs

        def learn(connection: Connection) -> None:
            began = time.monotonic()
            self.run_times = recorded_runs(connection)
            self._learn_after = began + (time.monotonic() - began) / _LEARNING_SHARE

        return keeper.start_reading(learn)


def _now() -> int:
    return int(time.time())


def _past_in(keeper: "Keeper", view: View) -> Steps["Past"]:
    from .past import Past
    from .writer import watched_periods

    yield from keeper.settled()
    periods = yield from keeper.read(watched_periods)
    return Past(keeper, view, periods)


def _exists(path: str) -> bool:
    with suppress(OSError):
        return Path(path).exists()
    return False
