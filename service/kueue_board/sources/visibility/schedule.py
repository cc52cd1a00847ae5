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
    """None if it has not changed since its last call."""
    not_before: float = 0


class PollSchedule:
    """Chooses the next queue to call: a changed one first, and otherwise the one that has waited longest."""

    def __init__(self) -> None:
        self._queues: dict[QueueKey, _ScheduledQueue] = {}
        self._calling: set[QueueKey] = set()
        self._end_times: deque[float] = deque()
        self._paused_until = 0.0
        self._overdue_in_a_row = 0

    @property
    def round_seconds(self) -> float:
        """The time between calls for an unchanged queue. It grows with the number of queues."""
        return min(max(_SHORTEST_ROUND_SECONDS, len(self._queues) / 4), OVERDUE_SECONDS)

    def changed(self, queue: QueueKey, now: float) -> None:
        """Ask for a call soon. A new queue is added."""
        entry = self._queues.get(queue)
        if entry is None:
            self._queues[queue] = _ScheduledQueue(queue, called_at=now, changed_at=now)
        elif entry.changed_at is None:
            entry.changed_at = now

    def remove(self, queue: QueueKey) -> None:
        del self._queues[queue]

    def pause(self, until: float) -> None:
        """Hold back the calls for every queue."""
        self._paused_until = max(self._paused_until, until)

    def start(self, now: float) -> QueueKey | None:
        """Return the queue to call now, if any. `finish` must follow."""
        # A call counts until a second after its end, so the limit holds at Kueue however long the way there takes.
        while self._end_times and self._end_times[0] < now - 1:
            self._end_times.popleft()
        room = min(CALLS_AT_ONCE, CALLS_PER_SECOND - len(self._end_times)) - len(self._calling)
        if room <= 0 or now < self._paused_until:
            return None
        entry = self._choose(now)
        if entry is None:
            return None
        entry.called_at = now
        entry.changed_at = None
        self._calling.add(entry.queue)
        return entry.queue

    def finish(self, queue: QueueKey, now: float, pause: float) -> None:
        """End a call. The queue is not called again for `pause` seconds."""
        self._calling.remove(queue)
        self._end_times.append(now)
        if queue in self._queues:
            self._queues[queue].not_before = now + pause

    def _choose(self, now: float) -> _ScheduledQueue | None:
        free = [
            entry for entry in self._queues.values() if entry.not_before <= now and entry.queue not in self._calling
        ]
        if not free:
            return None
        oldest = min(free, key=attrgetter("called_at"))
        changed = [entry for entry in free if entry.changed_at is not None]
        age = now - oldest.called_at
        if changed and (age < OVERDUE_SECONDS or self._overdue_in_a_row >= _OVERDUE_IN_A_ROW):
            self._overdue_in_a_row = 0
            return min(changed, key=attrgetter("changed_at"))
        if age < self.round_seconds:
            return None
        self._overdue_in_a_row += 1
        return oldest
