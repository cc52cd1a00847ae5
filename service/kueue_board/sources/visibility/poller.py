"""The poller of the visibility API. `targets` says which queues to read and `schedule` when; it checks the replies."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ...model import kinds
from ...model.pending import Poll, QueueKey
from ...model.store import Store
from ...model.view import EVERYWHERE, State
from ..kube.api import UNEXPECTED, ApiError
from ..kube.backoff import Backoff
from ..kube.discovery import AbsentError, Discovery
from .positions import MOST_ITEMS, Listed, Positions
from .schedule import OVERDUE_SECONDS, PollSchedule
from .targets import Target, find_targets

_TICK_SECONDS = 0.025
_SYNC_SECONDS = 0.5
_DISCOVERY_SECONDS = 10
_DENIED_SECONDS = 300
_BOTH_DENIED_SECONDS = 20
_FIRST_ROUND_SECONDS = 10
"""With many queues, the source counts as loaded after this long, and the warning names those still to come."""
_UNREAD_SECONDS = 3
"""A queue that has just filled up is worth no warning until its first call is this late."""
_SHORT = "Kueue listed fewer Workloads than are waiting, as it does just after a restart"
_ONE_SHORT = "Kueue listed one Workload fewer than are waiting"
_FORBIDDEN = "forbidden; grant get on its pendingworkloads in visibility.kueue.x-k8s.io"
_QUEUE_SOURCES = (kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.WORKLOADS)

_log = logging.getLogger(__name__)

Wanted = Callable[[QueueKey, Target], bool]


@dataclass(slots=True)
class _Queue:
    """What the poller remembers about one queue."""

    target: Target
    joined: float
    length: int = 0
    """How long the next reply may be, going by the last."""
    settled: bool = False
    """It has had an answer, good or bad, that asking again at once would not change."""
    backoff: Backoff = field(default_factory=lambda: Backoff(first=2, longest=OVERDUE_SECONDS))


class VisibilityPoller:
    def __init__(self, discovery: Discovery, store: Store, positions: Positions, wanted: Wanted | None = None) -> None:
        self._discovery, self._store, self._positions, self._wanted = discovery, store, positions, wanted
        self._schedule = PollSchedule()
        self._queues: dict[QueueKey, _Queue] = {}
        self._denied: dict[str, float] = {}
        """ClusterQueues whose endpoint is forbidden, with the time to try it again."""
        self._version: str | None = None
        self._discovery_failure: ApiError | None = None
        self._last_failure: ApiError | None = None
        self._calls: set[asyncio.Task[None]] = set()
        store.report(kinds.VISIBILITY)

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_discovering())
            await self._call_until(lambda: False)

    async def load(self) -> None:
        """Read each queue once, but give up on them all when a call gets no answer."""
        await self._discover()
        await self._call_until(lambda: self._settled or bool(self._last_failure and not self._last_failure.status))
        self._report(await_first_round=False)

    @property
    def _settled(self) -> bool:
        return all(queue.settled for queue in self._queues.values())

    async def _call_until(self, done: Callable[[], bool]) -> None:
        synced = -_SYNC_SECONDS
        try:
            while True:
                now = time.monotonic()
                if now - synced >= _SYNC_SECONDS or (self._settled and not self._store.has_tried(kinds.VISIBILITY)):
                    synced = now
                    self._sync_targets()
                    self._report()
                if done():
                    return
                while self._version and (key := self._schedule.start(now)):
                    call = asyncio.create_task(self._call(key, self._queues[key], self._version))
                    self._calls.add(call)
                    call.add_done_callback(self._calls.discard)
                await asyncio.sleep(_TICK_SECONDS)
        finally:
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)

    async def _keep_discovering(self) -> None:
        backoff = Backoff()
        while True:
            await self._discover()
            if self._discovery_failure is None:
                backoff.reset()
            await asyncio.sleep(backoff.next_pause() if self._discovery_failure else _DISCOVERY_SECONDS)

    async def _discover(self) -> None:
        try:
            self._version, self._discovery_failure = (await self._discovery.versions(kinds.VISIBILITY))[0], None
        except ApiError as error:
            self._discovery_failure = error
            if isinstance(error, AbsentError):
                self._version = None

    def _sync_targets(self) -> None:
        """Update the schedule from the queues and Workloads in the store."""
        store, now = self._store, time.monotonic()
        if not store.has_tried(kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES):
            return
        self._denied = {name: until for name, until in self._denied.items() if until > now}
        targets = find_targets(store, self._denied) if self._version else {}
        if self._wanted:
            targets = {key: target for key, target in targets.items() if self._wanted(key, target)}
        if gone := self._queues.keys() - targets.keys():
            callers = {local: key for key, target in targets.items() for local in target.local_queues}
            for key in gone:
                del self._queues[key]
                self._schedule.remove(key)
                self._positions.remove(key, callers)
        for key, target in targets.items():
            queue = self._queues.get(key)
            # The first list of Workloads touches every queue, and changes none.
            touched = queue and queue.target.seen is not None and not store.touched.isdisjoint(target.local_queues)
            if queue is None or touched or target.counted != queue.target.counted:
                self._schedule.changed(key, now)
            queue = queue or self._queues.setdefault(key, _Queue(target, now))
            queue.target = target
            if key not in store.polls and (now - queue.joined >= _UNREAD_SECONDS or not store.knows(kinds.VISIBILITY)):
                store.polls[key] = Poll()
        store.touched.clear()

    async def _call(self, key: QueueKey, queue: _Queue, version: str) -> None:
        expected = queue.target.least
        # Older releases allocate by the limit, so it is no larger than it need be.
        limit = min(MOST_ITEMS, (max(queue.target.most, queue.length) * 5 // 4 // 1000 + 2) * 1000)
        outcome: Listed | ApiError
        try:
            outcome = await self._positions.fetch(key, version, limit)
        except ApiError as error:
            outcome = error
        except Exception:
            _log.exception("Reading positions failed unexpectedly.")
            outcome = ApiError(UNEXPECTED, status=502)
        if self._queues.get(key) is not queue:
            pause = 0.0
        elif isinstance(outcome, ApiError):
            pause = self._take_failure(key, queue, outcome)
        else:
            pause = self._take_reply(key, queue, outcome, limit, min(expected, queue.target.least))
        self._schedule.finish(key, time.monotonic(), pause)

    def _take_reply(self, key: QueueKey, queue: _Queue, listed: Listed, limit: int, expected: int) -> float:
        """Store a reply, or ask again if it is too short. Returns the pause before the queue's next call."""
        queue.length = listed.length
        if limit <= listed.length < MOST_ITEMS:
            queue.length *= 6
            self._schedule.changed(key, time.monotonic())
            return 0
        if len(listed.items) >= min(expected * 0.9, MOST_ITEMS):
            self._positions.accept(key, listed)
            queue.settled = True
            queue.backoff.reset()
            # A long queue costs Kueue more to sort.
            return 1 + listed.length / 2_000
        # Once may be a race with admissions, and then the last positions are better than none.
        if queue.backoff.failures:
            if 0 < len(listed.items) == expected - 1:
                self._positions.accept(key, listed, warning=_ONE_SHORT)
            else:
                self._positions.invalidate(key, _SHORT, listed.items)
            queue.settled = True
        return self._retry(key, queue)

    def _take_failure(self, key: QueueKey, queue: _Queue, error: ApiError) -> float:
        now, name = time.monotonic(), queue.target.cluster_queue or ""
        self._last_failure = error
        if error.status == 403 and not key.namespace:
            self._denied[name] = now + _DENIED_SECONDS
            if queue.target.local_queues or self._store.waiting:
                return 2 * _SYNC_SECONDS  # By then its LocalQueues have taken its place.
        elif error.status == 403:
            # Neither endpoint is allowed, so either may be granted next.
            for each in self._denied.keys() & {name} if name else list(self._denied):
                self._denied[each] = min(self._denied[each], now + _BOTH_DENIED_SECONDS)
        elif error.status == 429:
            self._schedule.pause(now + max(error.retry_after, 1))
        read_at = self._store.polls.get(key, Poll()).read_at
        if error.status in (None, 401, 429) and read_at:
            # Kueue is not at fault, and everything else is as old as these positions.
            self._store.polls[key] = Poll(read_at, error.cause)
        else:
            self._positions.invalidate(key, _cause(error))
        queue.settled |= error.status != 429 or queue.backoff.failures >= 2
        return self._retry(key, queue)

    def _retry(self, key: QueueKey, queue: _Queue) -> float:
        """Schedule another call, and return the pause before it. In the end that is a healthy queue's."""
        self._schedule.changed(key, time.monotonic())
        return min(queue.backoff.next_pause(), self._schedule.round_seconds)

    def _report(self, await_first_round: bool = True) -> None:
        """Sum the queues up as one source."""
        store = self._store
        if self._version is None:
            if error := self._discovery_failure:
                self._report_unread(
                    "absent" if isinstance(error, AbsentError) else "unavailable", error.cause, error.detail
                )
        elif await_first_round and not store.has_tried(kinds.VISIBILITY) and self._in_first_round():
            pass
        elif not any(status.loaded for kind in _QUEUE_SOURCES for status in store.source_statuses(kind).values()):
            status = next(iter(store.source_statuses(kinds.LOCAL_QUEUES).values()), None)
            if status and status.state != "forbidden":
                self._report_unread(
                    "absent" if status.state == "absent" else "unavailable", status.message, status.detail
                )
            else:
                self._report_unread(
                    "unavailable", "neither ClusterQueues nor LocalQueues can be listed, to name the queues"
                )
        else:
            self._report_polls(list(store.polls.values()))

    def _in_first_round(self) -> bool:
        began = min((queue.joined for queue in self._queues.values() if not queue.settled), default=None)
        reading = began is not None and time.monotonic() - began < _FIRST_ROUND_SECONDS
        return reading or not self._store.has_tried(*_QUEUE_SOURCES)

    def _report_polls(self, polls: list[Poll]) -> None:
        causes = {poll.error for poll in polls}
        last_read = max((poll.read_at for poll in polls if poll.read_at), default=None)
        if last_read is None and (failure := self._last_failure) and causes == {_cause(failure)}:
            self._report_unread(
                "forbidden" if failure.status == 403 else "unavailable", _cause(failure), failure.detail
            )
            return
        failure = self._discovery_failure
        stale = bool(failure or causes - {None})
        previous = self._store.source_statuses(kinds.VISIBILITY)[EVERYWHERE].last_success
        self._store.report(
            kinds.VISIBILITY,
            state="stale" if stale else "ok",
            loaded=True,
            api_version=self._version,
            last_success=last_read or (previous if stale else int(time.time())),
            message=failure.cause if failure else None,
            detail=failure.detail if failure else None,
        )

    def _report_unread(self, state: State, message: str | None, detail: str | None = None) -> None:
        self._store.report(
            kinds.VISIBILITY, state=state, loaded=False, api_version=self._version, message=message, detail=detail
        )
        if state == "absent":
            self._store.report(kinds.VISIBILITY, last_success=None)


def _cause(error: ApiError) -> str:
    if error.status == 403:
        return _FORBIDDEN
    if error.status == 404 and error.kind:
        return "Kueue's visibility API does not know the queue (404)"
    return error.cause if error.status in (None, 401, 429, 502) else f"Kueue's visibility API answered {error.status}"
