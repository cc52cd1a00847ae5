import pytest

from kueue_board.forecast.known_runs import KnownRuns
from kueue_board.history import run_times
from kueue_board.history.record import Record, Settings
from kueue_board.model import kinds
from kueue_board.model.steps import finish
from tests.forecast.clusters import NOW, condition


def new_record():
    return Record(Settings(writes=True))


def look(record, cluster, at=0):
    """Each run's start, end and whether it was cut short."""
    store = cluster.store()
    store.from_files = False
    store.report(kinds.WORKLOADS, state="ok", loaded=True)
    view = store.view(NOW + at)
    finish(record.observe(view))
    recorded = finish(finish(record.past(view)).keeper.read(run_times.recorded_runs))
    known = KnownRuns()
    finish(known.update(view, recorded))
    runs = (run for runs in known.runs.values() for run in runs.values())
    return sorted((run.started - NOW, run.ended and run.ended - NOW, run.cut_short) for run in runs)


def test_a_job_and_its_workload_are_one_run(cluster):
    cluster.finished("both", -100, 50)
    cluster.job("both", -99, 49)
    cluster.job("cleaned", -300, 70)
    assert look(new_record(), cluster) == [(-300, -230, False), (-100, -50, False)]


def test_a_finished_run_is_remembered_after_its_objects_are_gone(cluster):
    history = new_record()
    cluster.finished("done", -100, 50)
    look(history, cluster)
    cluster.objects.clear()
    assert look(history, cluster, at=3600) == [(-100, -50, False)]


@pytest.mark.parametrize(("gap", "runs"), [(1, [(-100, 1, False)]), (3600, [])])
def test_a_running_workload_that_vanishes_has_ended_if_it_was_watched(cluster, gap, runs):
    history = new_record()
    cluster.running("brief", -100)
    assert look(history, cluster) == [(-100, None, False)]
    cluster.objects.clear()
    assert look(history, cluster, at=gap) == runs


def test_an_evicted_run_and_a_service_say_nothing(cluster):
    cluster.running("victim", -100)["status"]["conditions"].append(condition("Evicted", -1, "Preempted"))
    cluster.running("database", -100, kind="StatefulSet")
    assert look(new_record(), cluster) == []


def test_a_run_that_met_its_limit_would_have_gone_on(cluster):
    cluster.finished("deadline", -100, 60)
    cluster.job("deadline", -100, 60, activeDeadlineSeconds=60)
    stopped = cluster.waiting("stopped", active=False, maximumExecutionTimeSeconds=30)
    stopped["status"]["conditions"] = [condition("Evicted", -10, "DeactivatedDueToMaximumExecutionTimeExceeded")]
    assert look(new_record(), cluster) == [(-100, -40, True), (-40, -10, True)]


def test_memory_is_bounded_at_the_cost_of_the_largest_family(cluster, monkeypatch):
    monkeypatch.setattr(run_times, "MOST_RUNS", 20)
    history = new_record()
    cluster.finished("rare", -1_000_000, 5)
    for turn in range(10):
        for index in range(30):
            cluster.finished(f"flood-{turn}-{index}", -1000 + turn * 30 + index, 5)
        look(history, cluster, at=turn)
        cluster.objects.clear()
    runs = look(history, cluster, at=10)
    assert [started for started, _, _ in runs] == [-1_000_000, *range(-719, -700)]
