from random import Random
from statistics import median, quantiles

import pytest

from kueue_board.forecast.evidence import gather
from kueue_board.forecast.known_runs import KnownRuns
from kueue_board.forecast.run_times import RunTimeDraws, RunTimeModel
from kueue_board.history.runs import stem, traits_of
from kueue_board.model.steps import finish
from tests.forecast.clusters import NOW


def draws(cluster, name, elapsed=0, each=10):
    """For a new Job of that name, `each` run times from each of 60 futures."""
    cluster.queue()
    cluster.waiting(name)
    cluster, history, rng = cluster.state(), KnownRuns(), Random(1)
    finish(history.update(cluster.view, {}))
    traits = traits_of(cluster.namespace("q").infos[name].workload, None)
    sample, model = finish(gather(history, {("q", "main")}, [traits], 300)), RunTimeModel(NOW)
    finish(model.fit(sample.runs, sample.known_since, [traits]))
    found = []
    for _ in range(60):
        future = RunTimeDraws(model, rng)
        finish(future.complete_history())
        found.append([future.seconds(traits, elapsed) for _ in range(each)])
    return found


def flat(guesses):
    return [seconds for guess in guesses for seconds in guess]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nightly-etl-29401920", "nightly-etl"),
        ("nightly-etl-x7k2p", "nightly-etl"),
        ("nightly-etl-bcdfg", "nightly-etl"),
        ("nightly-etl3", "nightly-etl"),
        ("resnet50-run-9f8a7c", "resnet-run"),
        ("model-train", "model-train"),
        ("12345", ""),
    ],
)
def test_serial_numbers_are_not_part_of_a_family_name(name, expected):
    assert stem(name) == expected


def test_a_few_namesakes_outweigh_many_strangers(cluster):
    cluster.history("quick", 60, runs=60)
    cluster.history("slow", 6000, runs=3)
    assert median(flat(draws(cluster, "slow-1"))) == pytest.approx(6000, rel=0.1)


def test_the_request_tells_jobs_of_one_name_apart(cluster):
    for index in range(40):
        cluster.finished(f"run-{index}", -9000, (100, 900)[index % 2] + index, cpus=(1, 4)[index % 2])
    assert median(flat(draws(cluster, "run-99"))) == pytest.approx(920, rel=0.1)


def test_an_unknown_family_is_as_uncertain_as_families_differ(cluster):
    for family, seconds in (("quick", 60), ("middling", 300), ("slow", 1500)):
        cluster.history(family, seconds)
    low, *_, high = quantiles(flat(draws(cluster, "novel")), n=10)
    assert low < 120 and high > 750


def test_runs_that_have_not_ended_count(cluster):
    """All began 700 s ago, and the third that have finished have a median of 442 s. That of all is 860 s."""
    rng = Random(0)
    for index in range(200):
        if (seconds := rng.lognormvariate(6.7, 0.6)) < 700:
            cluster.finished(f"sweep-{index}", -700, seconds)
        else:
            cluster.running(f"sweep-{index}", -700)
    assert median(flat(draws(cluster, "sweep-999"))) == pytest.approx(860, rel=0.15)


def test_short_runs_that_were_cleaned_away_count(cluster):
    """Only what ended in the last 300 s is kept, so those that remain are mostly long."""
    rng = Random(0)
    for index in range(1500):
        since, seconds = -rng.uniform(0, 10_000), rng.lognormvariate(6.7, 0.6)
        if since + seconds > 0:
            cluster.running(f"sweep-{index}", since, created=since - 500)
        elif since + seconds > -300:
            cluster.finished(f"sweep-{index}", since, seconds, created=since - 500)
    assert median(flat(draws(cluster, "sweep-9999"))) == pytest.approx(812, rel=0.2)


def test_two_humps_stay_two_humps(cluster):
    for index in range(80):
        cluster.finished(f"flaky-{index}", -9000, (10, 1000)[index % 2] * (1 + index / 800))
    between = [seconds for seconds in flat(draws(cluster, "flaky-99")) if 30 < seconds < 300]
    assert len(between) < 0.05 * 600


def test_a_job_that_is_past_the_first_hump_runs_to_the_second(cluster):
    for index in range(80):
        cluster.finished(f"flaky-{index}", -9000, (10, 1000)[index % 2] * (1 + index / 800))
    low, *_, high = quantiles(flat(draws(cluster, "flaky-99", elapsed=50)), n=10)
    assert 700 < low < high < 1600


def test_an_overdue_job_is_not_about_to_end(cluster):
    cluster.history("quick", 60)
    assert 7000 < median(flat(draws(cluster, "quick-1", elapsed=6000))) < 12_000


def test_an_error_in_the_typical_time_is_shared_within_a_guess(cluster):
    """Drawn Job by Job, the median of 400 runs would be known to within 4%."""
    for index, seconds in enumerate((60, 80, 100, 130, 170)):
        cluster.finished(f"rare-{index}", -9000, seconds)
    low, *_, high = quantiles(map(median, draws(cluster, "rare-9", each=400)), n=10)
    assert high / low > 1.3
