import pytest

from benchmarks.backtest import recording, synthetic
from benchmarks.backtest.loads import make_plan
from benchmarks.backtest.score import Outcome, meets_targets, outcomes_of, score
from kueue_board.forecast import Window
from tests.support.recordings import FOLDER


def test_the_estimates_meet_their_targets_on_the_busy_recordings():
    result = score([outcomes_of(FOLDER / name) for name in ("busy-v0.19.2", "busy-b-v0.19.2")])
    assert result.jobs == 166
    assert meets_targets(result), result


def test_the_score_is_worked_out_as_documented():
    result = score(
        [[Outcome(100, 200, Window(90, 110, 130)), Outcome(300, 200, Window(200, 260, 280)), Outcome(5, 5, None)]]
    )
    assert result == pytest.approx((3, 2 / 3, 50 / 200, 1 / 2, 120 / 400))
    assert not meets_targets(result)


def test_a_played_run_of_day_long_jobs_is_estimated_in_days(tmp_path):
    synthetic.write(make_plan("day-long", 7), tmp_path)
    outcomes = outcomes_of(tmp_path)
    assert max(outcome.real for outcome in outcomes) > 3 * 86400
    assert sum(each.window.median for each in outcomes) == pytest.approx(sum(each.real for each in outcomes), rel=0.3)


def test_stretching_moves_instants_and_durations_alike():
    now = recording.to_seconds("2030-01-02T00:00:00Z")
    item = {"at": ["2030-01-01T23:59:00Z"], "activeDeadlineSeconds": 5, "count": 5}
    assert recording.stretched(item, now, 60) == {
        "at": ["2030-01-01T23:00:00Z"],
        "activeDeadlineSeconds": 300,
        "count": 5,
    }
