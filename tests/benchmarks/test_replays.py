"""The replay on the benchmarks' loads."""

from random import Random

import pytest

from benchmarks.backtest import job_log
from benchmarks.backtest.replays import differences_on
from benchmarks.speed.replay import POLICIES, Policy, cluster_under, month_of_jobs
from kueue_board.forecast.reach import Reach
from kueue_board.forecast.replay.run import replay
from kueue_board.model.steps import finish
from kueue_board.scheduler.evaluate import Mode, evaluate


def test_it_agrees_with_an_independent_model_of_one_queue():
    rng = Random(0)
    jobs = [job_log.Job(600 * number, rng.randint(600, 9000), rng.randint(1, 4), None, None) for number in range(150)]
    assert differences_on(job_log.Log(jobs, quota=20)) == pytest.approx(
        {"Unchanged": 0, "25% more": 0, "20% fewer": 0, "StrictFIFO": 0}, abs=0.03
    )


_BORROWS = {"reclaimWithinCohort": "Any", "borrowWithinCohort": {"policy": "LowerPriority"}}


@pytest.mark.parametrize("policy", [*POLICIES[1:], Policy("borrows", {"cohortName": "all", "preemption": _BORROWS})])
def test_the_quick_test_never_rules_out_a_job_that_would_start(monkeypatch, policy):
    may_start = Reach.may_start
    ruled_out = []

    def checked(reach, request):
        result = may_start(reach, request)
        if not result and len(ruled_out) < 300:
            ruled_out.append(evaluate(reach._snapshot, request).mode)
        return result

    monkeypatch.setattr(Reach, "may_start", checked)
    jobs = month_of_jobs(100)
    start = min(job.submitted for job in jobs)
    # They come in a burst, so that the cohort is full.
    jobs = [job._replace(submitted=start + (job.submitted - start) // 50) for job in jobs]
    finish(replay(jobs, start, start + 10**9, cluster_under(policy)))
    assert len(ruled_out) > 20
    assert max(ruled_out) < Mode.PREEMPT
