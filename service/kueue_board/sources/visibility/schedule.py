"""When each queue is read from the visibility API. Calls are limited, since each sorts a whole queue inside Kueue.

There is no clock and no I/O here: the caller says what time it is.
"""

from collections import deque
from dataclasses import dataclass
from operator import attrgetter

from ...model.pending import QueueKey

CALLS_PER_SECOND = 20
CALLS_AT_ONCE = 4
OVERDUE_SECONDS = 50
_SHORTEST_ROUND_SECONDS = 10
_OVERDUE_IN_A_ROW = 4
"""While both kinds wait, this many overdue queues go for each changed one, so that neither starves the other."""


@dataclass(slots=True)
class _ScheduledQueue:
    queue: QueueKey
    called_at: float
    """Before its first call, when it was added."""
    changed_at: float | None
    not_before: float = 0


class PollSchedule:
    def __init__(self) -> None:
        self._queues: dict[QueueKey, _ScheduledQueue] = {}
        self._calling: set[QueueKey] = set()
        self._ended: deque[float] = deque()
        self._paused_until = 0.0
        self._overdue_in_a_row = 0

    @property
    def round_seconds(self) -> float:
        """How often an unchanged queue is read. A few are all read often; with many, the rate limit sets the pace."""
        return min(max(_SHORTEST_ROUND_SECONDS, len(self._queues) / 4), OVERDUE_SECONDS)

    def changed(self, queue: QueueKey, now: float) -> None:
        """Ask for a call soon. A new queue is added."""
        entry = self._queues.get(queue) or self._queues.setdefault(queue, _ScheduledQueue(queue, now, now))
        if entry.changed_at is None:
            entry.changed_at = now

    def remove(self, queue: QueueKey) -> None:
        del self._queues[queue]

    def pause(self, until: float) -> None:
        self._paused_until = max(self._paused_until, until)

    def start(self, now: float) -> QueueKey | None:
        """The queue to call now, if any. `finish` must follow."""
        # A call counts until a second after its end, so the limit holds at Kueue however long the way there takes.
        while self._ended and self._ended[0] < now - 1:
            self._ended.popleft()
        room = min(CALLS_AT_ONCE, CALLS_PER_SECOND - len(self._ended)) - len(self._calling)
        if room <= 0 or now < self._paused_until or (entry := self._choose(now)) is None:
            return None
        entry.called_at, entry.changed_at = now, None
        self._calling.add(entry.queue)
        return entry.queue

    def finish(self, queue: QueueKey, now: float, pause: float) -> None:
        """End a call. The queue is not called again for `pause` seconds."""
        self._calling.remove(queue)
        self._ended.append(now)
        if entry := self._queues.get(queue):
            entry.not_before = now + pause

    def _choose(self, now: float) -> _ScheduledQueue | None:
        free = [
            entry for entry in self._queues.values() if entry.not_before <= now and entry.queue not in self._calling
        ]
        if not free:
            return None
        oldest = min(free, key=attrgetter("called_at"))
        changed = min(
            (entry for entry in free if entry.changed_at is not None), key=attrgetter("changed_at"), default=None
        )
        age = now - oldest.called_at
        if changed and (age < OVERDUE_SECONDS or self._overdue_in_a_row >= _OVERDUE_IN_A_ROW):
            self._overdue_in_a_row = 0
            return changed
        if age < self.round_seconds:
            return None
        self._overdue_in_a_row += 1
        return oldest
