"""The stored record, on SQLite and on PostgreSQL: restarts, several writers, gaps and what is kept."""

import gc
import threading

import pytest

from kueue_board.history import keeper, writer
from kueue_board.history.database import Database
from kueue_board.history.location import ClusterIdentity
from kueue_board.model import kinds
from kueue_board.model.times import format_time
from tests.history.following import Followed
from tests.support.job_log import GPU, START, LoggedJob, LoggedRun, seeded_log, workload_at
from tests.support.postgres import PASSWORD
from tests.support.scenes import cluster_queue, condition, core, pick, pod_set
from tests.support.waiting import eventually

JOBS = seeded_log(12)
DAY = 86_400


def job_with(*spans, name="train", gpus=8, namespace="vision"):
    return LoggedJob(name, namespace, "ada", gpus, spans[0][0], [LoggedRun(*span, "a100") for span in spans])


def finished_job(started, ended):
    """The batch Job that owns the Workload of `job_with`."""
    end = condition("Complete", True, at=format_time(START + ended))
    status = {"startTime": format_time(START + started), "conditions": [end]}
    labels = {"kueue.x-k8s.io/queue-name": "lq"}
    job = core("Job", "train", "vision", labels, spec={"template": pod_set({GPU: 8})["template"]}, status=status)
    job["metadata"]["uid"] = workload_at(job_with((0, 1)), 0)["metadata"]["ownerReferences"][0]["uid"]
    return job


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.server)])
def start(request, tmp_path):
    """`start(*objects, now=)` is one more process that keeps the same record."""
    on_sqlite = request.param == "sqlite"
    history = tmp_path / "record.db" if on_sqlite else request.getfixturevalue("postgres").new_database()
    started = []

    def start(*objects, **options):
        started.append(Followed(*objects, history=history, **options))
        return started[-1]

    yield start
    for followed in started:
        followed.record.close()


def answers(followed):
    questions = [("usage", {"group_by": "user,flavor,day"}), ("runs", {"search": "RUN"}), ("timeline", {})]
    return [followed.rows(table, end=8000, **parameters) for table, parameters in questions]


def test_a_restart_and_a_replica_that_lags_change_no_figure(start):
    alone = Followed()
    alone.play(JOBS, 8000)
    first = start()
    first.play(JOBS, 8000)
    first.stop()
    late = start()
    late.play(JOBS, 8000)
    assert all(answers(alone))
    assert answers(late) == answers(alone)
    late.stop()
    assert answers(start(now=9000)) == answers(alone)


def test_a_workload_that_comes_and_goes_between_two_looks_is_recorded(start):
    followed = start()
    followed.apply(10, deleted=[workload_at(job_with((8, 9)), 9)])
    assert pick(followed.rows("runs")[0], "job end end_reason") == ("train", "finished", "Succeeded")


def test_a_run_that_vanished_during_a_restart_counts_until_it_was_last_seen(start):
    before = start(workload_at(job_with((0, 9000)), 0))
    before.apply(450)
    before.stop()
    after = start(now=2000)
    assert pick(after.rows("runs")[0], "end ended_at gpu_hours") == ("deleted", None, 1)
    reply = after.table("usage", start=0)
    assert pick(reply["rows"][0], "gpu_hours complete") == (1, False)
    assert f"from {format_time(START + 450)} to {format_time(START + 2000)}" in reply["meta"]["warning"]
    assert after.rows("usage", start=0, end=450)[0]["complete"]


def test_its_job_tells_when_such_a_run_ended(start):
    running = workload_at(job_with((0, 9000)), 0)
    start(running).stop()
    job = finished_job(0, 900)
    assert [pick(row, "end gpu_hours") for row in start(job, now=2000).rows("runs")] == [("finished", 2)]


@pytest.mark.parametrize("state", ["stale", "ok"])
def test_a_job_that_is_seen_to_end_before_its_workload_is_seen_counts_once(start, state):
    followed = start()
    followed.store.report(kinds.WORKLOADS, state=state)
    followed.apply(1000, finished_job(300, 750), watching=False)
    followed.store.report(kinds.WORKLOADS, state="ok")
    followed.apply(1005, workload_at(job_with((300, 750)), 1005))
    assert pick(followed.rows("usage")[0], "runs gpu_hours") == (1, 1)


def test_a_job_that_is_listed_before_the_workloads_after_an_outage_still_ends_its_run(start):
    running = workload_at(job_with((0, 9000)), 0)
    followed = start(running)
    followed.store.report(kinds.WORKLOADS, state="stale", last_success=START)
    followed.apply(1000, finished_job(0, 900), watching=False)
    followed.store.report(kinds.WORKLOADS, state="ok", lists=1)
    followed.apply(1005, deleted=[running])
    assert [pick(row, "end gpu_hours") for row in followed.rows("runs")] == [("finished", 2)]


@pytest.mark.parametrize(
    ("spans", "hours_watched", "seconds"),
    [
        ([(0, 1000), (1800, 1900), (5000, 9000)], 2, 1100),
        ([(0, 450), (1000, 1100), (1200, 1800), (1900, 9000)], 1, 1250),
    ],
)
def test_evictions_in_a_gap_change_no_hours_of_the_time_that_was_watched(start, spans, hours_watched, seconds):
    job = job_with(*spans)
    before = start()
    before.play([job], 900)
    columns = "runs preemptions gpu_hours complete"
    watched = pick(before.rows("usage", start=0, end=900)[0], columns)
    before.stop()
    after = start(workload_at(job, 2000), now=2000)
    assert pick(after.rows("usage", start=0, end=900)[0], columns) == watched
    assert watched[2:] == (hours_watched, True)
    assert after.rows("usage")[0]["gpu_hours"] == pytest.approx(seconds / 450, abs=1e-6)


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [([], []), ([(0, 225)], [("preempted", 0.5)]), ([(0, 900)], [("evicted", 1)])],
    ids=["waiting", "requeued", "running"],
)
def test_a_run_within_a_gap_has_its_jobs_times_until_a_replica_tells_of_it(start, earlier, expected):
    job = job_with(*earlier, (1000, 1450))
    job.created = 0
    before = start()
    before.play([job], 450)
    before.stop()
    for now in (2000, 2100):
        after = start(finished_job(1001, 1451), now=now)
        assert [pick(row, "end gpu_hours") for row in after.rows("runs")] == [("finished", 1), *expected]
        assert after.rows("timeline", event="deleted") == []
        after.stop()

    late = start(workload_at(job, 450), now=450)
    late.play([job], 1600)
    seconds = sum(run.end - run.start for run in job.runs)
    assert pick(late.rows("usage")[0], "runs gpu_hours") == (len(job.runs), seconds / 450)


def test_a_run_from_before_its_queue_joined_a_cohort_counts_towards_the_excess(start):
    def queue(gpus, **spec):
        return cluster_queue("cq", {"a100": {GPU: gpus, "cpu": 4000}}, **spec)

    followed = start(queue(4), workload_at(job_with((0, 9000), name="old", namespace="speech"), 0))
    followed.apply(100, queue(8, cohortName="all"))
    followed.apply(200, workload_at(job_with((200, 9000), name="new"), 200))
    followed.apply(650)
    for since in (0, 200):
        assert followed.rows("usage", group_by="none", start=since)[0]["borrowed_gpu_hours"] == 1
        for namespace in ("speech", "vision"):
            assert followed.rows("usage", namespace=namespace, start=since)[0]["borrowed_gpu_hours"] == 0.5


def test_a_workload_that_goes_between_a_list_and_the_next_look_does_not_run_on(start):
    followed = start()
    followed.apply(100)
    followed.store.report(kinds.WORKLOADS, lists=1)
    followed.apply(110, deleted=[workload_at(job_with((105, 9000)), 105)])
    followed.apply(560)
    assert pick(followed.rows("usage", group_by="none", start=110)[0], "gpu_hours complete") == (0, True)
    assert pick(followed.rows("runs")[0], "end ended_at") == ("deleted", None)


def test_a_new_replica_that_has_not_seen_a_workload_yet_does_not_end_its_run(start):
    first = start()
    second = start(now=5)
    first.apply(10, workload_at(job_with((10, 9000)), 10))
    first.settle()
    second.store.report(kinds.WORKLOADS, lists=1)
    second.apply(10)
    second.settle()
    first.apply(460)
    assert pick(first.rows("runs")[0], "end gpu_hours") == (None, 1)


@pytest.mark.parametrize("interruption", [{"state": "stale", "last_success": START + 100}, {"lists": 1}])
def test_an_outage_or_a_relist_on_an_empty_cluster_is_a_gap(start, interruption):
    followed = start()
    followed.apply(100)
    followed.store.report(kinds.WORKLOADS, **interruption)
    followed.apply(110)
    followed.store.report(kinds.WORKLOADS, state="ok")
    followed.apply(120)
    complete = [followed.rows("usage", group_by="none", start=since)[0]["complete"] for since in (0, 120)]
    assert complete == [False, True]


def test_another_replica_fills_the_gap(start):
    first = start()
    second = start(now=50)
    first.apply(100)
    first.stop()
    second.apply(200)
    assert second.rows("usage", group_by="none", start=0)[0]["complete"]


def test_what_is_older_than_the_days_kept_is_deleted_and_is_no_longer_complete(start):
    old, lasting = job_with((10, 100), name="old"), job_with((10, 9 * DAY), name="lasting")
    before = start(days=1)
    before.play([old, lasting], 200)
    before.stop()
    after = start(workload_at(lasting, 200), now=2 * DAY, days=1)
    assert [row["job"] for row in after.rows("runs")] == ["lasting"]
    assert not after.rows("usage", start=0, end=150)[0]["complete"]


def test_the_estimates_learn_from_jobs_that_were_deleted_before_a_restart(start):
    before = start()
    before.play([job_with((10, 110))], 200)
    before.stop()
    command = start(now=300, writes=False)
    command.record.learn_once(command.scoped().view)
    (run,) = command.record.run_times["vision"].values()
    assert (run.traits.family, run.ended - run.started) == (("vision", "train"), 100)


def test_a_command_adds_the_present_to_the_record_without_changing_it(start):
    service = start()
    service.play([job_with((10, 460))], 600)
    service.stop()
    command = start(workload_at(job_with((700, 9000), name="new"), 700), now=1150, writes=False)
    assert pick(command.rows("usage", start=0)[0], "runs gpu_hours complete") == (2, 2, False)
    command.record.close()
    assert [row["job"] for row in start(now=1200).rows("runs")] == ["train"]


def test_a_quota_that_was_edited_during_a_restart_is_one_row_of_the_timeline(start):
    start(cluster_queue("other", {"a100": {GPU: 1}})).stop()
    for _ in range(2):
        replica = start(cluster_queue("other", {"a100": {GPU: 2}}), now=100)
        assert [row["cluster_queue"] for row in replica.rows("timeline")] == ["other"]


def test_any_text_stays_text_and_a_long_message_is_cut(start):
    finished = workload_at(job_with((1, 2)), 2)
    finished["metadata"] |= {"labels": {}, "annotations": {"user": "Émile'%\0"}}
    finished["status"]["conditions"][-1]["message"] = "word " * 8000
    followed = start(finished, now=5)
    assert len(followed.rows("timeline", search="émile", event="finished")[0]["detail"]) < 600
    assert followed.rows("runs", search="%") and not followed.rows("runs", search="_")
    assert followed.rows("runs", user="\0") == []


def test_why_tells_how_a_deleted_job_ended(start):
    before = start()
    before.play([job_with((10, 110))], 200)
    stopped = workload_at(job_with((200, 9000), name="stopped"), 200)
    before.apply(200, stopped)
    before.apply(300, deleted=[stopped])
    before.stop()
    after = start(now=400)
    (finished,) = after.rows("why", job="train", tenant="vision")
    assert pick(finished, "namespace reason reason_since") == ("vision", "Finished", format_time(START + 110))
    assert "(Succeeded)" in finished["summary"] and "deleted" in finished["summary"]
    assert after.rows("why-steps", job="train")
    (deleted,) = after.rows("why", namespace="vision", job="stopped")
    assert (deleted["reason"], "before it had finished" in deleted["summary"]) == ("NotFound", True)
    for question in ({"tenant": "speech"}, {"tenant": "speech", "namespace": "vision"}, {"job_kind": "JobSet"}):
        assert "is known" in after.rows("why", job="train", **question)[0]["summary"]


def test_a_read_that_outlasts_the_record_leaves_no_connection_open(postgres):
    stored = keeper.Keeper(Database(postgres.new_database(), ClusterIdentity("a", None)), None, START)
    in_step = threading.Barrier(2)

    def read(connection):
        in_step.wait()
        in_step.wait()
        return connection.connection.driver_connection

    reading = stored.start_reading(read)
    in_step.wait()
    stored.close()
    in_step.wait()
    used = reading.result()
    del stored

    def is_closed():
        gc.collect()
        return used.closed

    eventually(is_closed, "the connection to be closed")


def test_changes_wait_for_a_database_that_is_down(postgres, monkeypatch):
    monkeypatch.setattr(keeper, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(writer, "_CHUNK", 1)
    followed = Followed(history=postgres.new_database())
    followed.settle()
    postgres.stop()
    try:
        followed.apply(5)
        followed.settle()
        followed.play([job_with((10, 460))], 600)
        reply = followed.table("usage", start=0)
        assert pick(reply["rows"][0], "gpu_hours complete") == (1, False)
        assert "out of order" in reply["meta"]["warning"] and PASSWORD not in reply["meta"]["warning"]
    finally:
        postgres.start()
    followed.until_stored()
    reply = followed.table("usage", start=0)
    assert (pick(reply["rows"][0], "gpu_hours complete"), reply["meta"]["warning"]) == ((1, True), None)
    followed.stop()
