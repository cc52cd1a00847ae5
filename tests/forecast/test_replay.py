"""The table `replay`, on small clusters whose waits can be worked out by hand. Kueue retries a second after an end."""

import gc
import json

import pytest

from kueue_board.forecast import Forecast
from kueue_board.forecast.playback import PlayedJob
from kueue_board.forecast.replay import from_record
from kueue_board.forecast.replay.effort import Effort
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables.errors import BadQueryError
from kueue_board.tables.reply import ask
from kueue_board.web.pages.replay import plots_of
from tests.forecast.clusters import NOW, condition, format_time


def answer(cluster, since=-10_000, effort=None, **parameters):
    scoped = ScopedState(cluster.state(), Forecast(), EVERYTHING)
    scoped.replay_effort = effort or Effort()
    return ask(scoped, "replay", [("from", format_time(NOW + since)), *parameters.items()])


def column(reply, name="wait_mean_seconds", queue="q"):
    return [row[name] for row in reply.rows() if row["cluster_queue"] == queue]


@pytest.fixture
def three_in_a_row(cluster):
    """Each fills the queue for 1,000 s, and all came at once."""
    cluster.queue()
    for number in range(3):
        cluster.finished(f"job-{number}", -9000 + 1001 * number, 1000, created=-9000)
    return cluster


def test_each_value_of_a_quota_gives_a_scenario(three_in_a_row):
    reply = answer(three_in_a_row, cluster_queue="q", nominal_quota="3,8,12")
    assert column(reply, "scenario") == ["recorded", "unchanged", "changed", "changed", "changed"]
    assert column(reply, "quota") == [4, 4, 3, 8, 12]
    assert column(reply) == [1001, 1001, None, 334, 0]
    assert column(reply, "wait_p95_seconds") == [2002, 2002, None, 1001, 0]
    assert column(reply, "never_start") == [0, 0, 3, 0, 0]
    assert column(reply, "jobs") == [3] * 5
    (plot,) = plots_of(reply.rows())
    assert [(point.quota, point.x, point.y) for point in plot.lines["own"]] == [
        ("4 (today)", 8, 45),
        ("8", 50, 68.3),
        ("12", 92, 80),
    ]


def test_only_one_quota_can_have_several_values(three_in_a_row):
    with pytest.raises(BadQueryError, match="only one of nominal_quota and lending_limit"):
        answer(three_in_a_row, cluster_queue="q", nominal_quota="1,2", lending_limit="0,1")


def test_what_ran_and_waited_at_the_start_is_in_the_way_and_is_not_counted(three_in_a_row):
    three_in_a_row.finished("late", -5997, 10, created=-8400)
    reply = answer(three_in_a_row, since=-8500, cluster_queue="q", nominal_quota="8")
    assert column(reply, "jobs") == [1, 1, 1]
    assert column(reply) == [2403, 2403, 901]


def test_a_later_job_competes_with_those_of_the_range(cluster):
    cluster.queue()
    cluster.finished("first", -9000, 1000)
    cluster.finished("patient", -6998, 10, created=-8900)
    cluster.finished("urgent", -7999, 1000, created=-8100, priority=9)
    reply = answer(cluster, to=format_time(NOW - 8500))
    assert column(reply, "jobs") == [2, 2]
    assert column(reply) == [951, 951]


def test_a_preempted_job_starts_again(cluster):
    queue = cluster.queue(flavors={"plain": 4})
    cluster.finished("long", -9000, 3600)
    cluster.finished("urgent", -5399, 100, created=-7200, priority=9)
    cluster.finished("last", -5298, 10, created=-7100)
    changed = {**queue, "spec": {**queue["spec"], "preemption": {"withinClusterQueue": "LowerPriority"}}}
    reply = answer(cluster, objects=json.dumps([changed]))
    assert column(reply, "wait_p95_seconds") == [1802, 1802, 3602]
    assert column(reply, "wait_p50_seconds") == [1801, 1801, 0]


def test_a_job_that_still_waits_counts_until_now_in_every_scenario(cluster):
    cluster.queue()
    cluster.running("endless", -1000)
    cluster.waiting("waits", created=-600)
    cluster.waiting("too-large", cpus=5, created=-500)
    cluster.waiting("deactivated", created=-400, active=False)
    reply = answer(cluster, cluster_queue="q", nominal_quota="13")
    assert column(reply) == [300, 300, 0]
    assert column(reply, "never_start") == [2, 2, 1]
    assert "have not run to their end" in reply.meta["warning"]


def test_a_job_that_gave_up_blocks_a_strict_queue_only_until_then(cluster):
    cluster.queue(queueingStrategy="StrictFIFO")
    gave_up = cluster.waiting("too-large", cpus=5, created=-9000)
    gave_up["status"]["conditions"].append(condition("Finished", -8000, "Failed"))
    cluster.finished("small", -8000, 10, cpus=1, created=-8700)
    assert column(answer(cluster)) == [700, 700]


def test_pruning_a_local_queue_shuts_its_jobs_out(three_in_a_row):
    kept = [item for item in three_in_a_row.objects if item["kind"] in ("ClusterQueue", "ResourceFlavor")]
    reply = answer(three_in_a_row, objects=json.dumps(kept), prune="true")
    assert column(reply, "never_start") == [0, 0, 3]


def test_the_jobs_of_a_team_that_has_left_still_count(three_in_a_row):
    three_in_a_row.objects = [item for item in three_in_a_row.objects if item["kind"] != "LocalQueue"]
    assert column(answer(three_in_a_row)) == [1001, 1001]


def test_the_logs_are_read_in_batches_without_changing_the_answer(three_in_a_row, monkeypatch):
    whole = answer(three_in_a_row).rows()
    monkeypatch.setattr(from_record, "_LOGS_AT_ONCE", 2)
    assert answer(three_in_a_row).rows() == whole


@pytest.mark.parametrize("effort", [Effort(), Effort(budget=10)])
def test_the_played_jobs_are_freed_without_the_garbage_collector(three_in_a_row, effort):
    def played_jobs():
        return sum(isinstance(item, PlayedJob) for item in gc.get_objects())

    gc.disable()
    try:
        before = played_jobs()
        answer(three_in_a_row, effort=effort, cluster_queue="q", nominal_quota="4,8")
        assert played_jobs() == before
    finally:
        gc.enable()


@pytest.mark.parametrize("effort", [Effort(budget=300), Effort(most_jobs=30)])
def test_it_says_how_far_it_got_within_its_budget(cluster, effort):
    cluster.queue()
    for number in range(100):
        cluster.finished(f"job-{number}", -9000 + 50 * number, 10)
    reply = answer(cluster, effort=effort)
    recorded, unchanged = column(reply, "jobs")
    assert 0 < recorded == unchanged < 100
    assert f"got as far as {format_time(NOW - 9000 + 50 * recorded)}" in reply.meta["warning"]
