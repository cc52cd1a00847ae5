"""`runs`, and usage by day, month and cohort with its borrowed hours."""

from collections import Counter

import pytest

from kueue_board.model.times import format_time
from tests.history.following import Followed
from tests.support.job_log import GPU, START, LoggedJob, LoggedRun, seeded_log, setup, workload_at
from tests.support.scenes import Scene, cluster_queue, pick

DAY, HOUR = 86_400, 3600


def job_with(*spans, name="train", gpus=8):
    return LoggedJob(name, "vision", "ada", gpus, 0, [LoggedRun(*span, "a100") for span in spans])


def borrowing_queue(nominal):
    return cluster_queue("cq", {name: {GPU: nominal, "cpu": 4000} for name in ("a100", "h100")}, cohortName="all")


def test_each_admission_is_a_row_with_its_wait_and_its_end():
    followed = Followed()
    followed.play([job_with((100, 550), (600, 9000))], 1500)
    columns = "submitted_at admitted_at ended_at end gpu gpu_hours wait_seconds"
    submitted, first, preempted, second = (format_time(START + time) for time in (0, 100, 550, 600))
    assert [pick(row, columns) for row in followed.rows("runs")] == [
        (submitted, second, None, None, 8, 2, 50),
        (submitted, first, preempted, "preempted", 8, 1, 100),
    ]
    assert [row["gpu_hours"] for row in followed.rows("runs", start=550, end=1050)] == [1]
    assert followed.rows("runs", tenant="speech") == []


def test_a_preemption_of_unknown_time_is_given_none_and_the_timeline_says_so():
    job = job_with((100, 200), (300, 400), (500, 600), (700, 900))
    scene = Scene(*setup(), workload_at(job, 1000), now=format_time(START + 1000))
    runs = scene.rows("runs", end="preempted")
    assert [pick(row, "admitted_at ended_at estimated") for row in runs] == [(None, None, True)] * 3
    usage = scene.one("usage")
    assert sum(row["gpu_hours"] for row in runs) == pytest.approx(usage["preempted_gpu_hours"], abs=1e-5)
    timeline = scene.table("timeline", event="preempted")
    assert (timeline["rows"], usage["preemptions"]) == ([], 3)
    assert "3 preemptions that usage counts are not listed" in timeline["meta"]["warning"]
    assert "not listed" not in scene.table("timeline", tenant="speech")["meta"]["warning"]


def test_a_run_is_divided_among_days_and_months():
    job = job_with((30 * DAY - HOUR, 31 * DAY + 2 * HOUR), gpus=1)
    long = job_with((HOUR, 29 * DAY + HOUR), name="long", gpus=1)
    scene = Scene(*setup(), workload_at(job, 40 * DAY), workload_at(long, 40 * DAY), now=format_time(START + 40 * DAY))
    assert [pick(row, "day runs gpu_hours") for row in scene.rows("usage", group_by="day", job="train")] == [
        ("2026-01-30", 1, 1),
        ("2026-01-31", 1, 24),
        ("2026-02-01", 1, 2),
    ]
    months = [pick(row, "month runs gpu_hours") for row in scene.rows("usage", group_by="month")]
    assert months == [("2026-01", 2, 25 + 29 * 24), ("2026-02", 1, 2)]
    assert pick(scene.one("usage", group_by="none"), "runs gpu_hours complete") == (2, 27 + 29 * 24, False)


def test_only_the_day_with_the_gap_is_incomplete():
    followed = Followed(workload_at(job_with((0, 9 * DAY)), 0), now=DAY - 50)
    followed.apply(DAY + 50)
    assert [row["complete"] for row in followed.rows("usage", group_by="day")] == [False, True]


def test_borrowed_hours_are_the_excess_over_the_quota_of_the_time():
    jobs, followed = seeded_log(25), Followed()
    followed.apply(0, borrowing_queue(4))
    followed.play(jobs, 1500)
    followed.apply(1500, borrowing_queue(9))
    followed.play(jobs, 3000)

    expected = Counter()
    for second in range(500, 3000):
        for flavor in ("a100", "h100"):
            held = [job for job in jobs for run in job.runs if run.flavor == flavor and run.start <= second < run.end]
            used = sum(job.gpus for job in held)
            for job in held:
                expected[job.namespace] += max(0, used - (4 if second < 1500 else 9)) * job.gpus / used / 3600
    assert min(expected.values()) > 0
    found = {row["namespace"]: row["borrowed_gpu_hours"] for row in followed.rows("usage", start=500)}
    assert found == pytest.approx(expected, abs=1e-5)
    (row,) = followed.rows("usage", start=500, group_by="cohort", namespace="vision")
    assert pick(row, "cohort borrowed_gpu_hours") == ("all", found["vision"])
    # It would tell when others in the queue ran.
    assert followed.rows("usage", tenant="vision")[0]["borrowed_gpu_hours"] is None
