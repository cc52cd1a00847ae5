import gzip
from random import Random

import pytest

from benchmarks.backtest.job_log import HOUR, RETENTION, Job, Log, LogError, Setting, moments, outcomes_at, play, read


def line(created, seconds, size, limit=-1, user=-1):
    return f"1 {created} 0 {seconds} {size} -1 -1 {size} {limit} -1 1 {user} 1 -1 -1 -1 -1 -1\n"


def test_a_log_gives_the_jobs_that_ran_and_fit(tmp_path):
    text = "; MaxProcs: 8\n" + line(5, 90, 2, limit=60, user=3) + line(0, 10, 8) + line(1, -1, 1) + line(2, 10, 9)
    (tmp_path / "log.swf").write_text(text)
    (tmp_path / "log.swf.gz").write_bytes(gzip.compress(text.encode()))
    expected = Log([Job(0, 10, 8, None, None), Job(5, 60, 2, 60, 3)], 8)
    assert read(tmp_path / "log.swf") == read(tmp_path / "log.swf.gz") == expected


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("a.swf", "; a\n1 2 3\n", "line 2: a job has 18"), ("a.swf", "; a\n", "no job"), ("a.gz", "1", "cannot be read")],
)
def test_a_bad_log_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(LogError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize(("strict", "starts"), [(False, [0, 100, 2]), (True, [0, 100, 110])])
def test_a_small_job_overtakes_only_under_best_effort(strict, starts):
    log = Log([Job(0, 100, 3, None, None), Job(1, 10, 4, None, None), Job(2, 10, 1, None, None)], 4)
    assert play(log, strict) == starts


def test_a_daily_batch_is_estimated_from_its_users_runs():
    """Each morning, one user submits three Jobs of an hour, and then another submits five of three hours."""
    rng = Random(0)
    batch = [(1, HOUR)] * 3 + [(2, 3 * HOUR)] * 5
    jobs = [
        Job(day * 24 * HOUR + index, int(seconds * rng.uniform(0.95, 1.05)), 4, None, user)
        for day in range(45)
        for index, (user, seconds) in enumerate(batch)
    ]
    log = Log(jobs, 4)
    starts = play(log, strict=False)
    [held_out], [tuning] = (moments(log, starts, 1, each) for each in (False, True))
    assert (held_out // RETENTION % 2, tuning // RETENTION % 2) == (1, 0)
    outcomes = outcomes_at(log, starts, Setting(strict=False, limits=False), held_out)
    assert len(outcomes) >= 5
    assert [each.window.median for each in outcomes] == pytest.approx([each.real for each in outcomes], abs=HOUR / 2)
