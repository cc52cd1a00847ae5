"""The rationing of visibility calls, on a made-up clock."""

import bisect
import itertools
import random
from collections import defaultdict

import pytest

from kueue_board.model.pending import QueueKey
from kueue_board.sources.visibility.schedule import PollSchedule

TICK = 0.025


def queues(count: int) -> list[QueueKey]:
    return [QueueKey("", f"team-{index:04}") for index in range(count)]


class Run:
    """`churn(now)` names the queues that change in a half second, and `latency()` is how long a call takes."""

    def __init__(self, count, seconds, churn=lambda now: (), latency=lambda: 0.02):
        schedule, ends = PollSchedule(), {}
        self.calls, self.arrivals, self.most_at_once = defaultdict(list), [], 0
        ways = random.Random(0)
        for tick in range(int(seconds / TICK)):
            now = tick * TICK
            for queue in [queue for queue, end in ends.items() if end <= now]:
                schedule.finish(queue, ends.pop(queue), pause=1)
            for queue in queues(count) if tick == 0 else churn(now) if tick % 20 == 0 else ():
                schedule.changed(queue, now)
            while queue := schedule.start(now):
                assert queue not in ends
                ends[queue] = now + latency()
                self.calls[queue].append(now)
                self.arrivals.append(ways.uniform(now, ends[queue]))
            self.most_at_once = max(self.most_at_once, len(ends))
        self.arrivals.sort()
        moments = ([0, *self.calls[queue], seconds] for queue in queues(count))
        self.longest_gap = max(later - earlier for each in moments for earlier, later in itertools.pairwise(each))

    @property
    def most_in_a_second(self) -> int:
        return max(bisect.bisect_right(self.arrivals, at + 1) - index for index, at in enumerate(self.arrivals))


def test_kueue_gets_at_most_twenty_calls_in_any_second_however_they_are_delayed():
    delays = random.Random(1)
    run = Run(100, 60, lambda _: queues(100), lambda: delays.choice((0.001, 0.001, 0.02, 0.4)))
    assert (run.most_in_a_second, run.most_at_once) == (20, 4)


@pytest.mark.parametrize("changing", [0, 30, 300, 1000])
def test_none_of_a_thousand_queues_waits_much_over_a_minute(changing):
    hot = queues(changing)
    run = Run(1000, 200, lambda _: hot)
    assert run.most_in_a_second <= 20
    assert run.longest_gap <= (70 if changing else 55)


def test_a_changed_queue_goes_first_even_while_all_the_others_are_due():
    watched, changes = queues(1000)[500], range(60, 130, 7)
    run = Run(1000, 135, lambda now: [watched] if round(now, 3) in changes else ())
    assert all(any(0 <= at - change < 1.1 for at in run.calls[watched]) for change in changes)


def test_a_few_quiet_queues_are_read_every_ten_seconds():
    assert {len(calls) for calls in Run(5, 55).calls.values()} == {6}


def test_a_pause_holds_every_queue_back():
    schedule, (first, second) = PollSchedule(), queues(2)
    schedule.changed(first, 0)
    schedule.changed(second, 0)
    assert schedule.start(0) == first
    schedule.pause(until=5)
    schedule.finish(first, 0.1, pause=0)
    assert (schedule.start(4.9), schedule.start(5)) == (None, second)


def test_a_queue_that_empties_during_its_call_frees_its_place():
    schedule, (queue,) = PollSchedule(), queues(1)
    schedule.changed(queue, 0)
    assert schedule.start(0) == queue
    schedule.remove(queue)
    schedule.finish(queue, 0.1, pause=0)
    assert schedule.start(100) is None
    schedule.changed(queue, 100)
    assert schedule.start(100) == queue
