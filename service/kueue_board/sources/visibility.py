"""When to call the visibility API. Each call sorts a whole queue inside Kueue's scheduler, so calls are rationed."""

import asyncio
import logging
import time
from collections.abc import Container
from dataclasses import dataclass, field

from ..model import kinds
from ..model.pending import PendingItem, Poll, QueueKey
from ..model.store import Store
from ..model.view import EVERYWHERE, State
from .api import ApiError
from .backoff import Backoff
from .discovery import AbsentError, Discovery
from .positions import MOST_ITEMS, Positions
from .targets import Target, find_targets

CALLS_PER_SECOND = 19
OLDEST_SECONDS = 58
"""A queue that was last read this long ago goes before those that changed."""
_CALLS_AT_ONCE = 4
_SURVEY_SECONDS = 0.5
_DISCOVERY_SECONDS = 10
_DENIED_SECONDS = 300
_FIRST_ROUND_SECONDS = 10
_SHORT = "Kueue listed fewer Workloads than are waiting, as it does just after a restart"

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Schedule:
    target: Target
    called_at: float | None = None
    not_before: float = 0
    changed: bool = False
    in_flight: bool = False
    was_short: bool = False
    failure: ApiError | None = None
    backoff: Backoff = field(default_factory=lambda: Backoff(first=2))


class VisibilityPoller:
    def __init__(self, discovery: Discovery, store: Store, positions: Positions) -> None:
        self._discovery, self._store, self._positions = discovery, store, positions
        self._schedules: dict[QueueKey, _Schedule] = {}
        self._denied: dict[str, float] = {}
        """ClusterQueues whose endpoint is forbidden, with the time to try it again."""
        self._version: str | None = None
        self._discovery_failure: ApiError | None = None
        self._paused_until = 0.0
        self._first_round_ends: float | None = None
        store.report(kinds.VISIBILITY)

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as calls:
            calls.create_task(self._keep_discovering())
            surveyed = 0.0
            while True:
                await asyncio.sleep(1 / CALLS_PER_SECOND)
                if time.monotonic() - surveyed >= _SURVEY_SECONDS or self._loading:
                    surveyed = time.monotonic()
                    self._survey()
                    self._report()
                if queue := self._next():
                    self._schedules[queue].in_flight = True
                    calls.create_task(self._call(queue))

    async def load(self, cluster_queues: Container[str] | None = None) -> None:
        """Read each queue once, or only these."""
        await self._discover()
        while self._version:
            self._survey(cluster_queues)
            if not (unread := [queue for queue, each in self._schedules.items() if each.called_at is None]):
                break
            for queue in unread:
                await asyncio.gather(self._call(queue), asyncio.sleep(1 / CALLS_PER_SECOND))
        self._report()

    @property
    def _loading(self) -> bool:
        return not self._store.has_tried(kinds.VISIBILITY)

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

    def _survey(self, cluster_queues: Container[str] | None = None) -> None:
        store, now = self._store, time.monotonic()
        if not store.has_tried(kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES):
            return
        self._denied = {name: until for name, until in self._denied.items() if until > now}
        targets = find_targets(store, self._denied) if self._version else {}
        if cluster_queues is not None:
            targets = {key: each for key, each in targets.items() if self._cluster_queue_of(key) in cluster_queues}
        for queue in self._schedules.keys() - targets.keys():
            # A LocalQueue's positions stand in until its ClusterQueue has answered.
            successor = QueueKey("", self._cluster_queue_of(queue))
            if not (queue.namespace and successor in targets and successor not in store.polls):
                del self._schedules[queue]
                self._positions.forget(queue)
        for queue, target in targets.items():
            schedule = self._schedules.setdefault(queue, _Schedule(target))
            touched = not store.touched.isdisjoint(target.local_queues) and schedule.target.seen is not None
            schedule.changed |= touched or target.counted != schedule.target.counted
            schedule.target = target
            if self._loading and queue not in store.polls:
                store.polls[queue] = Poll()
        store.touched.clear()

    def _cluster_queue_of(self, queue: QueueKey) -> str:
        local = self._store.of(kinds.LOCAL_QUEUES, queue.namespace).get(queue.name)
        return (local.cluster_queue or "") if local else queue.name

    def _next(self) -> QueueKey | None:
        now = time.monotonic()
        # Few queues are all read often; with many, the ration sets the pace.
        refresh = min(max(10, len(self._schedules) / 4), OLDEST_SECONDS - 8)
        best: tuple[int, float, QueueKey] | None = None
        in_flight = 0
        for queue, each in self._schedules.items():
            in_flight += each.in_flight
            if each.in_flight or now < each.not_before:
                continue
            age = now - (each.called_at or 0)
            if each.called_at is None or age >= OLDEST_SECONDS:
                urgency = 0
            elif each.changed:
                urgency = 1
            elif age >= refresh:
                urgency = 2
            else:
                continue
            if best is None or (urgency, -age) < best[:2]:
                best = urgency, -age, queue
        return best[2] if best and in_flight < _CALLS_AT_ONCE and now >= self._paused_until else None

    async def _call(self, queue: QueueKey) -> None:
        if (schedule := self._schedules.get(queue)) is None or self._version is None:
            return
        schedule.called_at, schedule.changed, before = time.monotonic(), False, schedule.target
        try:
            items = await self._positions.fetch(queue, self._version, before.most)
            if self._schedules.get(queue) is schedule:
                schedule.failure = None
                self._judge(queue, schedule, items, min(before.least, schedule.target.least))
        except ApiError as error:
            if self._schedules.get(queue) is schedule:
                self._fail(queue, schedule, error)
        except Exception:
            _log.exception("Reading positions failed unexpectedly.")
            self._fail(queue, schedule, ApiError("kueue-board failed to read them; see its log", status=500))
        finally:
            schedule.in_flight = False

    def _judge(self, queue: QueueKey, schedule: _Schedule, items: list[PendingItem], expected: int) -> None:
        if len(items) >= min(expected * 0.9, MOST_ITEMS):
            self._positions.accept(queue, items)
            schedule.was_short = False
            schedule.backoff.reset()
            # A long queue costs Kueue more to sort.
            schedule.not_before = time.monotonic() + 1 + len(items) / 2_000
            return
        # Once may be a race with admissions, and then the last positions are better than none.
        if schedule.was_short or self._store.polls.get(queue, Poll()).read_at is None:
            self._positions.distrust(queue, _SHORT, items)
        schedule.was_short = schedule.changed = True
        schedule.not_before = time.monotonic() + schedule.backoff.next_pause()

    def _fail(self, queue: QueueKey, schedule: _Schedule, error: ApiError) -> None:
        now = time.monotonic()
        schedule.failure, schedule.changed = error, True
        schedule.not_before = now + schedule.backoff.next_pause(error.retry_after)
        if error.status == 403 and not queue.namespace and schedule.target.local_queues:
            self._denied[queue.name] = now + _DENIED_SECONDS
            self._store.polls.pop(queue, None)
            return
        if error.status == 403 and (name := self._cluster_queue_of(queue)) in self._denied:
            # Neither endpoint is allowed, so either may be granted next.
            self._denied[name] = min(self._denied[name], now + 20)
        if error.status == 429:
            self._paused_until = now + max(error.retry_after, 1)
        read_at = self._store.polls.get(queue, Poll()).read_at
        if error.status in (None, 429) and read_at:
            # Kueue is not at fault, and everything else is as old as these positions.
            self._store.polls[queue] = Poll(read_at, error.cause)
        else:
            self._positions.distrust(queue, _cause(error))

    def _report(self) -> None:
        store, now = self._store, time.monotonic()
        if self._version is None:
            if error := self._discovery_failure:
                self._down("absent" if isinstance(error, AbsentError) else "unavailable", error.cause, error.detail)
            return None
        named_by = (kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES, kinds.WORKLOADS)
        if self._loading:
            unread = any(not each.called_at or each.in_flight for each in self._schedules.values())
            unread |= any(not key.namespace and key.name in self._denied for key in self._schedules)
            if self._first_round_ends is None and self._schedules:
                self._first_round_ends = now + _FIRST_ROUND_SECONDS
            if not store.has_tried(*named_by) or (unread and now < (self._first_round_ends or now)):
                return None
        if not any(feed.loaded for kind in named_by for feed in store.feeds(kind).values()):
            feed = next(iter(store.feeds(kinds.LOCAL_QUEUES).values()), None)
            if feed and feed.state != "forbidden":
                return self._down("unavailable", feed.message, feed.detail)
            return self._down("unavailable", "neither ClusterQueues nor LocalQueues can be listed, to name the queues")
        polls = store.polls
        failures = [each.failure for queue, each in self._schedules.items() if each.failure and queue in polls]
        last_read = max((poll.read_at for poll in polls.values() if poll.read_at), default=None)
        if failures and len(failures) == len(polls) and last_read is None:
            forbidden = all(each.status == 403 for each in failures)
            return self._down("forbidden" if forbidden else "unavailable", _cause(failures[0]), failures[0].detail)
        state = "stale" if any(poll.error for poll in polls.values()) or self._discovery_failure else "ok"
        previous = store.feeds(kinds.VISIBILITY)[EVERYWHERE].last_success
        last_success = last_read or (int(time.time()) if state == "ok" else previous)
        store.report(
            kinds.VISIBILITY,
            state=state,
            loaded=True,
            api_version=self._version,
            last_success=last_success,
            message=None,
            detail=None,
        )
        return None

    def _down(self, state: State, message: str | None, detail: str | None = None) -> None:
        self._store.report(
            kinds.VISIBILITY, state=state, loaded=False, api_version=self._version, message=message, detail=detail
        )


def _cause(error: ApiError) -> str:
    if error.status == 403:
        return "forbidden; grant get on its pendingworkloads in visibility.kueue.x-k8s.io"
    if error.status == 404 and error.kind:
        return "Kueue's visibility API does not know the queue (404)"
    return error.cause if error.status in (None, 401, 429, 502) else f"Kueue's visibility API answered {error.status}"
