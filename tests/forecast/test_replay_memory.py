"""What a replay holds in memory at one time."""

import gc

import pytest

from kueue_board.forecast.decisions import DecisionCache
from kueue_board.forecast.playback import PlayedJob
from kueue_board.forecast.replay.effort import Effort
from kueue_board.forecast.replay.jobs import JobColumns, RecordedJob, RecordedRun
from kueue_board.model.pod_set import shape_of
from kueue_board.model.queues import FlavorResource
from kueue_board.scheduler.evaluate import Decision, Mode
from tests.forecast.clusters import NOW, format_time
from tests.forecast.test_replay import answer, column

QUEUES = ("a", "b", "c", "d")


def played_jobs():
    return sum(isinstance(item, PlayedJob) for item in gc.get_referrers(*PlayedJob.__subclasses__()))


def most_held(cluster):
    before = played_jobs()
    held = []
    answer(cluster, effort=Effort(on_progress=lambda _: held.append(played_jobs() - before)))
    return max(held)


@pytest.fixture
def backlogs(cluster):
    """Each queue is full, and gets fifteen more Jobs that wait, three at a time."""
    for queue in QUEUES:
        cluster.queue(queue)
        cluster.running("first", -9500, queue=queue)
        for number in range(15):
            cluster.waiting(f"job-{number}", queue=queue, created=-9000 + 100 * (number // 3))
    return cluster


def test_a_job_is_held_only_from_its_submission_until_it_leaves(cluster):
    cluster.queue()
    for number in range(12):
        cluster.finished(f"job-{number}", -9000 + 50 * number, 10)
    assert 0 < most_held(cluster) <= 2


def test_small_backlogs_are_held_one_at_a_time(backlogs):
    assert 12 < most_held(backlogs) <= 16


def test_backlogs_share_the_budget_and_are_all_counted_to_the_same_time(backlogs):
    # One of them could get all its submissions in with this budget.
    reply = answer(backlogs, effort=Effort(budget=64))
    counted = {jobs for queue in QUEUES for jobs in column(reply, "jobs", queue)}
    (jobs,) = counted
    assert 1 < jobs < 13
    assert f"got as far as {format_time(NOW - 9000 + 100 * (jobs // 3))}" in reply.meta["warning"]


def test_columns_give_back_every_field_of_a_job():
    job = RecordedJob(*RecordedJob._fields)._replace(submitted=5, shape=shape_of(()), runs=(RecordedRun(6, 7, {}),))
    later = job._replace(submitted=8, deleted_at=9, check_seconds=1)
    columns = JobColumns()
    columns.append(job)
    columns.append(later)
    assert list(columns) == [job, later]
    assert columns[1:] == [later]


def test_a_full_cache_of_decisions_forgets_them_at_the_next_new_usage():
    idle, busy = ({FlavorResource("plain", "cpu"): used} for used in (0, 1))
    cache = DecisionCache(most=2)
    for options in "ab":
        cache.add(idle, options, Decision(Mode.FIT))
    assert not cache.at(busy)
    cache.add(idle, "c", Decision(Mode.FIT))
    assert len(cache.at(idle)) == 3
    assert not cache.at({})
    assert not cache.at(idle)
