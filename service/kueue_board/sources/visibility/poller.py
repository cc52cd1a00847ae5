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
_NOT_KUEUES_FAULT = (None, 401, 429)
"""The statuses of failures that come from the network or the API server."""
_SILENT = "Kueue's visibility API does not answer"
_QUEUE_SOURCES = (kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.WORKLOADS)

_log = logging.getLogger(__name__)

Wanted = Callable[[QueueKey, Target], bool]


@dataclass(slots=True)
class _Queue:
    """What the poller remembers about one queue."""

    target: Target
    added_at: float
    expected_length: int = 0
    """How long the next reply may be, going by the last."""
    settled: bool = False
    """It has had an answer, good or bad, that asking again at once would not change."""
    backoff: Backoff = field(default_factory=lambda: Backoff(first=2, longest=OVERDUE_SECONDS))


class VisibilityPoller:
    """Keeps the positions in the store current. `wanted` limits the queues that are read."""

    def __init__(self, discovery: Discovery, store: Store, positions: Positions, wanted: Wanted | None = None) -> None:
        self._discovery = discovery
        self._store = store
        self._positions = positions
        self._wanted = wanted
        self._schedule = PollSchedule()
        self._queues: dict[QueueKey, _Queue] = {}
        self._denied: dict[str, float] = {}
        """ClusterQueues whose endpoint is forbidden, with the time to try it again."""
        self._version: str | None = None
        self._discovery_failure: ApiError | None = None
        self._last_failure: ApiError | None = None
        self._has_answered = False
        self._calls: set[asyncio.Task[None]] = set()
        store.report(kinds.VISIBILITY)

    async def follow(self) -> None:
        """Read the queues until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_discovering())
            await self._call_until(lambda: False)

    async def load(self) -> None:
        """Read each queue once, but give up on them all when a call gets no answer."""
        await self._discover()
        await self._call_until(lambda: self._all_settled() or self._got_no_answer())
        self._report(await_first_round=False)

    def _all_settled(self) -> bool:
        return all(queue.settled for queue in self._queues.values())

    def _first_report_is_due(self) -> bool:
        store = self._store
        return not store.has_tried(kinds.VISIBILITY) and store.has_tried(*_QUEUE_SOURCES) and self._all_settled()

    def _got_no_answer(self) -> bool:
        return self._last_failure is not None and not self._last_failure.status

    async def _call_until(self, done: Callable[[], bool]) -> None:
        """Keep the schedule up to date and start the calls that are due, until `done`."""
        synced_at = -_SYNC_SECONDS
        try:
            while True:
                now = time.monotonic()
                if self._first_report_is_due() or now - synced_at >= _SYNC_SECONDS:
                    synced_at = now
                    self._sync_targets()
                    self._report()
                if done():
                    return
                self._start_due_calls(now)
                await asyncio.sleep(_TICK_SECONDS)
        finally:
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)

    def _start_due_calls(self, now: float) -> None:
        if not self._version:
            return
        while key := self._schedule.start(now):
            call = asyncio.create_task(self._call(key, self._queues[key], self._version))
            self._calls.add(call)
            call.add_done_callback(self._calls.discard)

    async def _keep_discovering(self) -> None:
        backoff = Backoff()
        while True:
            await self._discover()
            if self._discovery_failure:
                await asyncio.sleep(backoff.next_pause())
            else:
                backoff.reset()
                await asyncio.sleep(_DISCOVERY_SECONDS)

    async def _discover(self) -> None:
        """Find the visibility API's version. After a failure the last one stays in use, unless the API is gone."""
        try:
            versions = await self._discovery.versions(kinds.VISIBILITY)
        except ApiError as error:
            self._discovery_failure = error
            if isinstance(error, AbsentError):
                self._version = None
            self._note_silence(False)
            return
        # Without this call, a Kueue whose queues are all empty would never be asked.
        self._discovery_failure = await self._probe(versions[0])
        self._version = versions[0]
        self._note_silence(self._discovery_failure is not None)

    async def _probe(self, version: str) -> ApiError | None:
        """Return the failure if Kueue does not answer. A refusal by the API server says nothing about Kueue."""
        try:
            await self._positions.probe(version)
        except ApiError as error:
            if error.status is None or error.status >= 500:
                return ApiError(_SILENT, error.detail or error.cause, status=error.status)
            return None
        self._has_answered = True
        return None

    def _note_silence(self, silent: bool) -> None:
        """Record whether Kueue is silent behind an API server that answers, and since when if it used to answer."""
        since = None
        if silent and self._has_answered:
            status = self._store.source_statuses(kinds.VISIBILITY)[EVERYWHERE]
            since = status.silent_since or int(time.time()) - self._store.clock_ahead
        self._store.report(kinds.VISIBILITY, silent=silent, silent_since=since)

    def _sync_targets(self) -> None:
        """Update the schedule from the queues and Workloads in the store."""
        store = self._store
        if not store.has_tried(kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES):
            return
        now = time.monotonic()
        self._denied = {name: until for name, until in self._denied.items() if until > now}
        targets = find_targets(store, self._denied) if self._version else {}
        if self._wanted:
            targets = {key: target for key, target in targets.items() if self._wanted(key, target)}
        # A queue that is read through another endpoint from now on must not pass for one that has just filled up.
        dropped_polls = [store.polls.get(key) for key in self._queues.keys() - targets.keys()]
        replaces_unread = any(poll is not None and poll.read_at is None for poll in dropped_polls)
        added = targets.keys() - self._queues.keys()
        self._drop_queues_not_in(targets)
        for key, target in targets.items():
            self._update_queue(key, target, now)
        if replaces_unread:
            for key in added:
                store.polls.setdefault(key, Poll())
        store.touched.clear()

    def _drop_queues_not_in(self, targets: dict[QueueKey, Target]) -> None:
        dropped = self._queues.keys() - targets.keys()
        if not dropped:
            return
        callers = {local_queue: key for key, target in targets.items() for local_queue in target.local_queues}
        for key in dropped:
            del self._queues[key]
            self._schedule.remove(key)
            self._positions.remove(key, callers)

    def _update_queue(self, key: QueueKey, target: Target, now: float) -> None:
        """Remember a queue's target, and ask for a call if the queue is new or has changed."""
        queue = self._queues.get(key)
        if queue is None:
            queue = _Queue(target, added_at=now)
            self._queues[key] = queue
            self._schedule.changed(key, now)
        elif self._has_changed(queue.target, target):
            self._schedule.changed(key, now)
        queue.target = target
        first_call_late = now - queue.added_at >= _UNREAD_SECONDS
        if key not in self._store.polls and (first_call_late or not self._store.knows(kinds.VISIBILITY)):
            self._store.polls[key] = Poll()

    def _has_changed(self, old: Target, new: Target) -> bool:
        if new.counted != old.counted:
            return True
        # The first list of Workloads touches every queue, and changes none.
        return old.seen is not None and not self._store.touched.isdisjoint(new.local_queues)

    async def _call(self, key: QueueKey, queue: _Queue, version: str) -> None:
        """Read one queue, store the outcome, and tell the schedule when the queue may be called again."""
        least_before = queue.target.least
        limit = _limit_for(max(queue.target.most, queue.expected_length))
        outcome = await self._fetch(key, version, limit)
        if self._queues.get(key) is not queue:
            pause = 0.0  # It was dropped during the call.
        elif isinstance(outcome, ApiError):
            pause = self._take_failure(key, queue, outcome)
        else:
            pause = self._take_reply(key, queue, outcome, limit, expected=min(least_before, queue.target.least))
        self._schedule.finish(key, time.monotonic(), pause)

    async def _fetch(self, key: QueueKey, version: str, limit: int) -> Listed | ApiError:
        try:
            return await self._positions.fetch(key, version, limit)
        except ApiError as error:
            return error
        except Exception:
            _log.exception("Reading positions failed unexpectedly.")
            return ApiError(UNEXPECTED, status=502)

    def _take_reply(self, key: QueueKey, queue: _Queue, listed: Listed, limit: int, expected: int) -> float:
        """Store a reply, or ask again if it is too short. Return the pause before the queue's next call."""
        queue.expected_length = listed.length
        if limit <= listed.length < MOST_ITEMS:
            # Our own limit cut it short, so ask again at once for much more.
            queue.expected_length *= 6
            self._schedule.changed(key, time.monotonic())
            return 0
        if len(listed.items) >= min(expected * 0.9, MOST_ITEMS):
            self._positions.accept(key, listed)
            queue.settled = True
            queue.backoff.reset()
            # A long queue costs Kueue more to sort.
            return 1 + listed.length / 2_000
        # One short reply may be a race with admissions, and then the last positions are better than none.
        if queue.backoff.failures:
            if 0 < len(listed.items) == expected - 1:
                self._positions.accept(key, listed, warning=_ONE_SHORT)
            else:
                self._positions.invalidate(key, _SHORT, listed.items)
            queue.settled = True
        return self._retry(key, queue)

    def _take_failure(self, key: QueueKey, queue: _Queue, error: ApiError) -> float:
        """Record a failed call, and return the pause before the queue's next."""
        now = time.monotonic()
        self._last_failure = error
        if error.status == 403 and not key.namespace:
            self._denied[key.name] = now + _DENIED_SECONDS
            if queue.target.local_queues or self._store.waiting:
                return 2 * _SYNC_SECONDS  # By then its LocalQueues have taken its place.
        elif error.status == 403:
            # Neither endpoint is allowed, so either may be granted next.
            self._shorten_denial(queue.target.cluster_queue, until=now + _BOTH_DENIED_SECONDS)
        elif error.status == 429:
            self._schedule.pause(now + max(error.retry_after, 1))
        read_at = self._store.polls.get(key, Poll()).read_at
        if error.status in _NOT_KUEUES_FAULT and read_at:
            # The positions stay, since everything else is as old as they are.
            self._store.polls[key] = Poll(read_at, error.cause)
        else:
            self._positions.invalidate(key, _cause(error))
        if error.status != 429 or queue.backoff.failures >= 2:
            queue.settled = True
        return self._retry(key, queue)

    def _shorten_denial(self, cluster_queue: str | None, until: float) -> None:
        """Try a ClusterQueue's endpoint again by `until`, or those of all where it is not known which."""
        for name, denied_until in self._denied.items():
            if not cluster_queue or name == cluster_queue:
                self._denied[name] = min(denied_until, until)

    def _retry(self, key: QueueKey, queue: _Queue) -> float:
        """Schedule another call, and return the pause before it. That grows to no more than a healthy queue's."""
        self._schedule.changed(key, time.monotonic())
        return min(queue.backoff.next_pause(), self._schedule.round_seconds)

    def _report(self, await_first_round: bool = True) -> None:
        """Sum the queues up as one source."""
        if self._version is None:
            self._report_undiscovered()
            return
        if await_first_round and not self._store.has_tried(kinds.VISIBILITY) and self._in_first_round():
            return
        if self._can_name_queues():
            self._report_polls(list(self._store.polls.values()))
        else:
            self._report_no_queues()

    def _in_first_round(self) -> bool:
        """Return whether the queues are still being listed, or read for the first time."""
        if not self._store.has_tried(*_QUEUE_SOURCES):
            return True
        began = min((queue.added_at for queue in self._queues.values() if not queue.settled), default=None)
        return began is not None and time.monotonic() - began < _FIRST_ROUND_SECONDS

    def _can_name_queues(self) -> bool:
        return any(status.loaded for kind in _QUEUE_SOURCES for status in self._store.source_statuses(kind).values())

    def _report_undiscovered(self) -> None:
        failure = self._discovery_failure
        if failure:
            state: State = "absent" if isinstance(failure, AbsentError) else "unavailable"
            self._report_unread(state, failure.cause, failure.detail)

    def _report_no_queues(self) -> None:
        """Report why there are no queues to ask about, which is why LocalQueues could not be listed."""
        status = next(iter(self._store.source_statuses(kinds.LOCAL_QUEUES).values()), None)
        if status is None or status.state == "forbidden":
            self._report_unread(
                "unavailable", "neither ClusterQueues nor LocalQueues can be listed, to name the queues"
            )
        else:
            state: State = "absent" if status.state == "absent" else "unavailable"
            self._report_unread(state, status.message, status.detail)

    def _report_polls(self, polls: list[Poll]) -> None:
        """Report the source as unread if every call failed alike, as stale if some failed, and otherwise as ok."""
        causes = {poll.error for poll in polls}
        last_success = max((poll.read_at for poll in polls if poll.read_at), default=None)
        call_failure = self._last_failure
        if last_success is None and call_failure and causes == {_cause(call_failure)}:
            state: State = "forbidden" if call_failure.status == 403 else "unavailable"
            self._report_unread(state, _cause(call_failure), call_failure.detail)
            return
        discovery_failure = self._discovery_failure
        stale = bool(discovery_failure or causes - {None})
        if last_success is None:
            previous = self._store.source_statuses(kinds.VISIBILITY)[EVERYWHERE].last_success
            last_success = previous if stale else int(time.time())
        self._store.report(
            kinds.VISIBILITY,
            state="stale" if stale else "ok",
            loaded=True,
            api_version=self._version,
            last_success=last_success,
            message=discovery_failure.cause if discovery_failure else None,
            detail=discovery_failure.detail if discovery_failure else None,
        )

    def _report_unread(self, state: State, message: str | None, detail: str | None = None) -> None:
        self._store.report(
            kinds.VISIBILITY, state=state, loaded=False, api_version=self._version, message=message, detail=detail
        )
        if state == "absent":
            self._store.report(kinds.VISIBILITY, last_success=None)


def _limit_for(length: int) -> int:
    """Return the `limit` for a queue of about this length: a quarter more, and a thousand or two to spare.

    Older releases allocate by the limit, so it is no larger than it need be.
    """
    thousands = length * 5 // 4 // 1000
    return min(MOST_ITEMS, (thousands + 2) * 1000)


def _cause(error: ApiError) -> str:
    """Return what users are told of a failed call."""
    if error.status == 403:
        return _FORBIDDEN
    if error.status == 404 and error.kind:
        return "Kueue's visibility API does not know the queue (404)"
    if error.status in _NOT_KUEUES_FAULT or error.status == 502:
        return error.cause
    return f"Kueue's visibility API answered {error.status}"
