"""`usage` against sums that are made second by second from the log itself."""

from collections import Counter, defaultdict

import pytest

from kueue_board.history import record, writer
from kueue_board.model import kinds
from kueue_board.model.times import format_time, parse_time, relative_time
from kueue_board.tables.errors import BadQueryError, ForbiddenError
from tests.history.following import Followed
from tests.support.job_log import GPU, START, LoggedJob, LoggedRun, seeded_log, setup, workload_at
from tests.support.scenes import Scene, admitted, condition, core, local_queue, pick, pod_set

JOBS, NOW = seeded_log(60), 3600


def job_with(*spans, name="train", gpus=8):
    return LoggedJob(name, "vision", "ada", gpus, 0, [LoggedRun(*span, "a100") for span in spans])


@pytest.fixture(scope="module")
def followed():
    followed = Followed()
    followed.play(JOBS, NOW)
    return followed


def sums_by_second(group_by, start, end):
    gpu, lost, runs, waits = Counter(), Counter(), Counter(), defaultdict(list)
    for job in JOBS:
        for run, since in zip(job.runs, [job.created] + [each.end for each in job.runs], strict=False):
            key = {"cluster_queue": "cq", "local_queue": f"{job.namespace}/lq", "flavor": run.flavor, **vars(job)}
            key = key[group_by]
            seconds = sum(run.start <= second < run.end for second in range(start, min(end, NOW)))
            if seconds:
                runs[key] += 1
                gpu[key] += seconds * job.gpus
                lost[key] += seconds * job.gpus * (run is not job.runs[-1] and run.end <= NOW)
                waits[key] += [run.start - since] if run.start >= start else []

    def rank(values, percent):
        return min(
            (one for one in values if 100 * sum(v <= one for v in values) >= percent * len(values)), default=None
        )

    return {
        key: pytest.approx(
            (runs[key], gpu[key] / 3600, gpu[key] / 2400, lost[key] / 3600, rank(waits[key], 50), rank(waits[key], 95)),
            abs=1e-6,
        )
        for key in runs
    }


@pytest.mark.parametrize("group_by", ["namespace", "user", "cluster_queue", "local_queue", "flavor"])
@pytest.mark.parametrize(("start", "end"), [(0, 9999), (1000, 2500), (2000, 2001)])
def test_usage_equals_the_sums_of_the_log(followed, group_by, start, end):
    reply = followed.table("usage", group_by=group_by, start=start, end=end)
    columns = "runs gpu_hours cpu_hours preempted_gpu_hours wait_p50_seconds wait_p95_seconds"
    assert reply["rows"]
    assert {row["group"]: pick(row, columns) for row in reply["rows"]} == sums_by_second(group_by, start, end)
    assert reply["meta"]["warning"] is None


def test_the_objects_alone_give_the_hours_of_earlier_runs():
    objects = [workload_at(job, NOW) for job in JOBS if job.created <= NOW]
    reply = Scene(*setup(), *objects, now=format_time(START + NOW)).table("usage", group_by="user")
    expected = {user: sums.expected[:4] for user, sums in sums_by_second("user", 0, NOW).items()}
    for row in reply["rows"]:
        assert pick(row, "runs gpu_hours cpu_hours preempted_gpu_hours") == pytest.approx(expected.pop(row["user"]))
    assert not expected
    assert "earlier runs are estimated" in reply["meta"]["warning"]


def test_filters_apply_before_grouping_and_a_tenant_gets_its_own(followed):
    (vision,) = followed.rows("usage", namespace="vision")
    for group_by in ("none", "cluster_queue"):
        (own,) = followed.rows("usage", tenant="vision", group_by=group_by)
        assert pick(own, "runs gpu_hours") == pick(vision, "runs gpu_hours")
    assert followed.rows("usage", tenant="vision", namespace="speech") == []
    (a100,) = followed.rows("usage", flavor="a100", group_by="none")
    assert a100["gpu_hours"] == pytest.approx(sums_by_second("flavor", 0, NOW)["a100"].expected[1])
    assert pick(followed.rows("usage", user="nobody", group_by="none")[0], "runs gpu_hours") == (0, 0)


def test_a_range_from_before_the_start_is_warned_of():
    followed = Followed(now=100)
    assert "Complete only since 2026-01-01T00:01:40Z" in followed.table("usage", start=99)["meta"]["warning"]
    assert followed.table("usage", start=100)["meta"]["warning"] is None


def test_a_range_after_the_moment_of_the_files_is_warned_of():
    reply = Scene(admitted("train", {GPU: 8}), now="2026-01-01T01:00:00Z").table("usage", **{"from": "2026-01-02"})
    assert "at 2026-01-01T01:00:00Z, which is before this range" in reply["meta"]["warning"]


@pytest.mark.parametrize(
    "text", ["1767226600000", "2026-01-01T02:16:40+02:00", "2026-01-01T02:16:40.000 02:00", "now-2600s"]
)
def test_the_forms_of_a_time(followed, text):
    assert followed.rows("usage", **{"from": text}) == followed.rows("usage", **{"from": "2026-01-01T00:16:40Z"})
    assert followed.rows("usage", **{"from": text}) != followed.rows("usage")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        *(({"from": text}, "from must be a time such as") for text in ("now-7x", "1767226600", "20260101", "-1")),
        ({"to": "2026-13-01T00:00:00Z"}, "to must be a time such as"),
        ({"from": "2026-01-02", "to": "2026-01-01"}, r"from \(2026-01-02T00:00:00Z\) is after to"),
    ],
)
@pytest.mark.parametrize("table", ["usage", "timeline"])
def test_a_bad_time_is_named(followed, table, parameters, message):
    with pytest.raises(BadQueryError, match=message):
        followed.rows(table, **parameters)


@pytest.mark.parametrize(
    ("text", "meant"),
    [("now", "2026-03-31"), ("now-7d", "2026-03-24"), ("now-1M", "2026-02-28"), ("now-2y", "2024-03-31")],
)
def test_grafanas_relative_times(text, meant):
    assert relative_time(text, parse_time("2026-03-31")) == parse_time(meant)


def test_an_unknown_group_is_named(followed):
    with pytest.raises(BadQueryError, match=r"group_by cannot be .team.; choose from: namespace, user"):
        followed.rows("usage", group_by="team")


def test_workloads_that_cannot_be_read_are_not_zero_hours():
    followed = Followed()
    followed.store.report(kinds.WORKLOADS, state="forbidden", loaded=False)
    with pytest.raises(ForbiddenError, match="Workloads cannot be read"):
        followed.rows("usage", group_by="none")


@pytest.mark.parametrize("looks", [[450], [950], [450, 650], [250, 950]])
def test_runs_between_two_looks_count_once(looks):
    job, followed = job_with((100, 200), (300, 400), (500, 600), (700, 900)), Followed()
    for now in (150, *looks, 1000):
        followed.apply(now, workload_at(job, now))
    (row,) = followed.rows("usage")
    assert pick(row, "runs preemptions gpu_hours preempted_gpu_hours") == pytest.approx((4, 3, 10 / 9, 2 / 3), abs=1e-6)


def test_a_workload_that_is_preempted_without_end_keeps_every_run():
    job, followed = job_with(*((at, at + 9) for at in range(10, 1600, 20)), gpus=1), Followed()
    followed.play([job], 1650)
    assert pick(followed.rows("usage")[0], "runs gpu_hours") == (80, 0.2)
    assert len(followed.rows("runs")) == 80


def test_a_run_counts_until_its_workload_is_deleted_or_was_last_seen():
    running, followed = workload_at(job_with((0, 9000)), 0), Followed()
    followed.apply(0, running)
    followed.apply(900, deleted=[running])
    followed.apply(2000)
    assert followed.rows("usage")[0]["gpu_hours"] == 2

    followed = Followed(running)
    followed.store.report(kinds.WORKLOADS, state="stale", last_success=START + 450)
    followed.apply(1800)
    assert followed.rows("usage")[0]["gpu_hours"] == 1
    followed.store.report(kinds.WORKLOADS, state="ok")
    followed.apply(1801, deleted=[running])
    reply = followed.table("usage", start=0)
    assert reply["rows"][0]["gpu_hours"] == 1
    assert "Nothing was recorded from 2026-01-01T00:07:30Z to 2026-01-01T00:30:01Z" in reply["meta"]["warning"]


def test_pods_that_have_finished_stop_counting():
    def version(**status):
        return admitted("array", {GPU: 4}, 4, spec=pod_set({GPU: 1}, 4), namespace="vision", status=status)

    followed = Followed(version(), now=1800)
    followed.apply(3600, version(reclaimablePods=[{"name": "main", "count": 3}]))
    followed.apply(7200)
    assert pick(followed.rows("usage")[0], "runs gpu_hours") == (1, 4 * 0.5 + 1)
    assert followed.rows("usage", start=2700, end=5400)[0]["gpu_hours"] == 4 * 0.25 + 0.5


def test_the_recorded_hours_of_a_replay_leave_out_pods_that_have_finished():
    def version(**status):
        options = {"spec": pod_set({GPU: 1}, 4), "namespace": "vision", "in_flavor": "a100", "status": status}
        made = admitted("array", {GPU: 4}, 4, **options)
        made["metadata"]["creationTimestamp"] = format_time(START + 1800)
        return made

    followed = Followed(version(), now=1800)
    followed.apply(3600, version(reclaimablePods=[{"name": "main", "count": 3}]))
    followed.apply(7200)
    (recorded,) = (row for row in followed.rows("replay") if row["scenario"] == "recorded")
    assert recorded["gpu_hours"] == followed.rows("usage")[0]["gpu_hours"] == 3


def test_a_finished_job_counts_once_with_or_without_its_workload():
    spec = {"parallelism": 2, "template": pod_set({GPU: 4})["template"]}
    end = condition("Complete", True, at="2026-01-01T00:45:00Z")
    status = {"startTime": "2026-01-01T00:30:00Z", "conditions": [end]}
    job = core("Job", "done", "team", {"kueue.x-k8s.io/queue-name": "lq"}, spec=spec, status=status)
    own = admitted("done", {GPU: 8}, conditions=[end | {"type": "Finished"}])
    for objects in ([job], [job, own], [own]):
        assert pick(Scene(local_queue(), *objects).one("usage"), "runs gpu_hours") == (1, 2)


def test_a_run_in_two_flavors_is_split_between_them():
    mixed = admitted("mixed", {GPU: 2, "cpu": 4})
    mixed["status"]["admission"]["podSetAssignments"][0]["flavors"][GPU] = "h100"
    scene = Scene(mixed)
    rows = scene.rows("usage", group_by="flavor")
    assert [pick(row, "flavor runs gpu_hours cpu_hours") for row in rows] == [("h100", 1, 1, 0), ("f", 1, 0, 2)]
    assert pick(scene.one("usage", flavor="f,h100"), "runs gpu_hours cpu_hours") == (1, 1, 2)


def test_the_oldest_deleted_workloads_are_forgotten_from_memory_and_the_warning_says_so(monkeypatch):
    monkeypatch.setattr(record, "MOST_IN_MEMORY", 2)
    monkeypatch.setattr(writer, "_PRUNE_EVERY_SECONDS", 0)
    jobs = [job_with((100 * n, 100 * n + 45), name=f"job-{n}") for n in range(1, 6)]
    followed = Followed()
    followed.play(jobs, 1000)
    reply = followed.table("usage", start=0)
    assert [job.name for job in jobs if followed.rows("usage", job=job.name)] == ["job-4", "job-5"]
    assert f"Complete only since {format_time(START + 406)}" in reply["meta"]["warning"]
