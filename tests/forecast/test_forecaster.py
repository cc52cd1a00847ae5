import pytest

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.diagnosis.reasons.codes import NEEDS_A_PERSON, Reason
from kueue_board.diagnosis.why.dry_run import Submission
from kueue_board.diagnosis.why.dry_run import dry_run as diagnose_dry_run
from kueue_board.forecast import Basis, Forecaster
from kueue_board.model import kinds
from kueue_board.model.steps import finish
from kueue_board.model.times import parse_time
from kueue_board.scheduler.snapshot import Budget
from tests.forecast.clusters import NOW, seconds
from tests.support import recordings
from tests.support.states import state_of


def busy(cluster, **spec):
    """One Job of 1000 s runs at a time, and the current one has 600 s to go."""
    queue = cluster.queue(**spec)
    cluster.history("train", 1000)
    cluster.running("train-0", since=-400)
    cluster.waiting("train-1")
    cluster.waiting("train-2")
    return queue


def dry_run(cluster, cpus=4, priority=0, queue="q"):
    probe = cluster.waiting("probe", cpus, queue)
    shape = cluster.state().namespace(queue).infos["probe"].workload.shape
    cluster.objects.remove(probe)
    cluster.add("WorkloadPriorityClass", f"p{priority}", value=priority)
    state = cluster.state()
    info, _ = diagnose_dry_run(
        state, state.namespace(queue).context, "main", Submission(shape, f"p{priority}"), Budget()
    )
    return Forecaster().complete(state).dry_run(state, info)


def test_the_range_lies_around_the_start_and_says_what_it_rests_on(cluster):
    busy(cluster)
    estimates = cluster.estimates()
    for name, start in (("train-1", 600), ("train-2", 1600)):
        low, median, high = seconds(estimates[name])
        assert 0.6 * start < low < median < high < 1.4 * start
        assert median == pytest.approx(start, rel=0.05)
        assert (estimates[name].basis, estimates[name].runs, estimates[name].front) == (Basis.SIMULATED, 20, None)
    assert estimates["train-0"].basis is Basis.NOT_WAITING


def test_the_same_state_gives_the_same_answer_in_any_order(cluster):
    busy(cluster)
    cluster.history("index", 70)
    first = cluster.estimates()
    cluster.objects.reverse()
    assert cluster.estimates() == first


@pytest.mark.parametrize(("namesake", "basis"), [("train", Basis.SIMULATED), ("other", Basis.TIME_LIMITS)])
def test_a_queue_without_history_learns_only_from_namesakes(cluster, namesake, basis):
    cluster.queue()
    cluster.running("train-0", since=-400, maximumExecutionTimeSeconds=5000)
    cluster.waiting("train-1")
    cluster.queue("elsewhere")
    cluster.history(namesake, 1000, queue="elsewhere")
    assert cluster.estimates()["train-1"].basis is basis


def test_finished_jobs_stand_in_for_their_workloads(cluster):
    cluster.queue()
    for index in range(10):
        cluster.job(f"train-{index + 10}", -90_000, 1000 + index)
    cluster.job("train-0", since=-400)["status"]["active"] = 1
    cluster.running("train-0", since=-400)
    cluster.waiting("train-1")
    assert seconds(cluster.estimates()["train-1"])[1] == pytest.approx(600, rel=0.1)


def test_a_job_that_can_never_start_gets_no_guess_and_jams_a_strict_queue(cluster):
    busy(cluster, queueingStrategy="StrictFIFO")
    cluster.waiting("giant", 99)
    cluster.waiting("train-3")
    estimates = cluster.estimates()
    assert estimates["train-2"].window
    assert (estimates["giant"].window, estimates["giant"].obstacle) == (None, Reason.EXCEEDS_MAX_QUOTA)
    assert (estimates["train-3"].window, estimates["train-3"].basis) == (None, Basis.NO_END_IN_SIGHT)
    assert dry_run(cluster).basis is Basis.NO_END_IN_SIGHT


def test_a_service_is_not_expected_to_end(cluster):
    cluster.queue()
    cluster.history("train", 1000)
    cluster.running("database", since=-400, kind="StatefulSet")
    cluster.waiting("train-1")
    assert cluster.estimates()["train-1"].basis is Basis.NO_END_IN_SIGHT


def test_workloads_missing_from_saved_files_make_the_view_partial(cluster):
    busy(cluster, cohortName="all")
    cluster.queue("unseen", cpus=1, cohortName="all")["status"]["admittedWorkloads"] = 1
    assert cluster.estimates()["train-1"].basis is Basis.PARTIAL_VIEW


def test_a_namespace_that_may_not_be_read_makes_the_view_partial(cluster):
    busy(cluster, cohortName="all")
    cluster.queue("hidden", cpus=0, cohortName="all")
    store = cluster.store()
    store.report(kinds.WORKLOADS, "hidden", state="forbidden")
    cluster = StateBuilder().analyse(store.view(NOW))
    assert (
        Forecaster().complete(cluster).estimate(cluster, cluster.namespace("q").infos["train-1"]).basis
        is Basis.PARTIAL_VIEW
    )


def test_only_the_front_of_a_long_queue_is_simulated(cluster, monkeypatch):
    monkeypatch.setattr("kueue_board.forecast.forecaster._WORK_IN_ALL", 0)  # The least share, as among many trees.
    busy(cluster)
    for index in range(3, 300):
        cluster.waiting(f"train-{index}x")
    estimates = cluster.estimates()
    front = estimates["train-1"].front
    assert 100 < front < 200
    assert sum(estimate.basis is Basis.SIMULATED for estimate in estimates.values()) == front
    assert (estimates["train-299x"].basis, estimates["train-299x"].window) == (Basis.BEYOND_FRONT, None)


@pytest.mark.parametrize(("apart", "is_delayed"), [(1, False), (1500, True)])
def test_a_stream_of_urgent_jobs_delays_the_others_and_one_burst_does_not(cluster, apart, is_delayed):
    cluster.queue()
    cluster.history("train", 1000)
    cluster.running("train-0", since=-400)
    for index in range(6):
        cluster.waiting(f"train-{index + 1}", created=-20_000 + index)
    for index in range(12):
        cluster.finished(f"train-{index + 50}", -1500 - index * apart, 1000, priority=9)
    assert (seconds(cluster.estimates()["train-6"])[1] > 8000) is is_delayed


@pytest.mark.parametrize("strategy", ["BestEffortFIFO", "StrictFIFO"])
@pytest.mark.parametrize(("priority", "start"), [(0, 2600), (-1, 2600), (7, 600)])
def test_a_newcomer_waits_for_those_of_its_priority(cluster, strategy, priority, start):
    busy(cluster, queueingStrategy=strategy)
    assert seconds(dry_run(cluster, priority=priority))[1] == pytest.approx(start, rel=0.1)


@pytest.mark.parametrize(("cpus", "start"), [(1, 100), (4, 1600)])
def test_a_small_newcomer_slips_past(cluster, cpus, start):
    cluster.queue()
    cluster.history("train", 1000)
    cluster.running("train-0", since=-400, cpus=3)
    cluster.running("train-1", since=-900, cpus=1)
    cluster.history("train-small", 1000, cpus=1)
    cluster.waiting("train-2")
    assert seconds(dry_run(cluster, cpus))[1] == pytest.approx(start, abs=100)


def test_a_newcomer_gets_its_queues_quota_before_borrowers(cluster):
    busy(cluster, cpus=0, cohortName="all")
    cluster.queue("owner", cohortName="all")
    assert seconds(dry_run(cluster, queue="owner"))[1] == pytest.approx(600, rel=0.1)


def test_only_trees_that_changed_or_aged_are_simulated_again(cluster):
    busy(cluster)
    cluster.queue("quiet")
    store, builder, forecaster = cluster.store(), StateBuilder(), Forecaster()

    def simulated(at):
        cluster = builder.analyse(store.view(NOW + at))
        finish(forecaster.observe(cluster))
        while finish(forecaster.refresh(cluster)):
            pass
        return {
            name
            for name, queue_forecast in forecaster.forecast.queues.items()
            if queue_forecast.fallback.made_at == NOW + at
        }

    assert simulated(0) == {"q", "quiet"}
    assert simulated(1) == set()
    store.apply(kinds.WORKLOADS, cluster.waiting("train-3", created=2))
    cluster = builder.analyse(store.view(NOW + 2))
    assert forecaster.forecast.estimate(cluster, cluster.namespace("q").infos["train-3"]).basis is Basis.NOT_YET
    assert simulated(2) == {"q"}
    assert simulated(61) == {"quiet"}


def test_an_old_forecast_gives_way_to_the_diagnosis_and_never_points_to_the_past(cluster):
    busy(cluster)
    forecast = Forecaster().complete(cluster.state())
    cluster.objects[-1]["spec"]["active"] = False
    cluster = cluster.state(at=5000)
    infos = cluster.namespace("q").infos
    assert seconds(forecast.estimate(cluster, infos["train-1"])) == (5000, 5000, 5000)
    assert forecast.estimate(cluster, infos["train-2"]).obstacle is Reason.DEACTIVATED


@pytest.mark.parametrize(
    "name", ["zoo-v0.19.2", "zoo-v0.11.4", "edges-v0.19.2", "owners-v0.19.2", "pods-ready-v0.19.2"]
)
def test_with_history_every_recorded_job_gets_a_range_or_its_reason(cluster, name, monkeypatch):
    monkeypatch.setattr("kueue_board.forecast.queue_forecast._ENOUGH_WORK", 0)  # The fewest futures will do.
    recording = recordings.load(name)
    for queue in recording.of_kind("LocalQueue"):
        for index in range(3):
            job = cluster.job(f"past-{queue['metadata']['name']}-{index}", 0, 600, queue["metadata"]["namespace"])
            job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = queue["metadata"]["name"]
    now = int(parse_time(recording.expected["recorded_at"]))
    cluster = state_of(recording.objects + cluster.objects, now, recording.visibility)
    forecast = Forecaster().complete(cluster)
    waiting = [
        (cluster.reason(info), forecast.estimate(cluster, info)) for info in cluster.infos() if info.workload.waiting
    ]
    assert any(estimate.window for _, estimate in waiting)
    for reason, estimate in waiting:
        assert estimate.basis in (Basis.SIMULATED, Basis.OBSTACLE, Basis.NO_END_IN_SIGHT, Basis.NO_NODES)
        assert estimate.obstacle is reason or reason not in NEEDS_A_PERSON
        assert estimate.window is None or now <= estimate.window.low <= estimate.window.median <= estimate.window.high


def test_a_newcomer_cannot_borrow_what_a_strict_head_waits_for(cluster):
    cluster.queue(cpus=0, cohortName="all")
    cluster.queue("owner", cohortName="all", queueingStrategy="StrictFIFO")
    for cpus in (2, 4):
        cluster.history(f"train-{cpus}", 1000, cpus=cpus, queue="owner")
    cluster.running("train-0", since=-400, cpus=2, queue="owner")
    cluster.waiting("train-1", queue="owner")
    assert seconds(dry_run(cluster, cpus=2))[1] == pytest.approx(1600, rel=0.1)


def test_a_borrowers_claim_frees_nothing_for_a_newcomer(cluster):
    cluster.queue(cohortName="all")
    cluster.queue("greedy", cohortName="all", queueingStrategy="StrictFIFO")
    cluster.history("train", 1000, queue="greedy")
    for index in range(2):
        cluster.running(f"train-{index}", since=-400, queue="greedy")
    cluster.waiting("train-2", queue="greedy")
    assert seconds(dry_run(cluster))[1] == pytest.approx(600, rel=0.15)


@pytest.mark.parametrize(("hours_ago", "start"), [(23.5, 9000), (12, 3600)])
def test_urgent_jobs_that_come_at_this_time_of_day_delay_the_others(cluster, hours_ago, start):
    cluster.queue()
    cluster.history("train", 5400)
    cluster.running("train-0", since=-1800)
    cluster.waiting("train-1", created=-60)
    for day in range(14):
        cluster.finished(f"train-{day + 50}", -(day * 24 + hours_ago) * 3600, 5400, priority=9)
    assert seconds(cluster.estimates()["train-1"])[1] == pytest.approx(start, rel=0.1)


def test_a_command_that_asks_about_one_queue_gets_the_estimates_that_are_served(cluster):
    busy(cluster, cohortName="all")
    cluster.queue("other", cpus=0, cohortName="all")
    cluster.waiting("train-3", queue="other")
    cluster.queue("apart")
    state = cluster.state()
    asked, served = Forecaster().complete(state, ["q"]), Forecaster().complete(state)
    assert len(asked.queues["q"].estimates) == 2
    assert asked.queues["q"].estimates == served.queues["q"].estimates
    assert "apart" not in asked.queues
