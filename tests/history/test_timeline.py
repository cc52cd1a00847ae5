"""`timeline`: from conditions, Events and the changes seen."""

import pytest

from kueue_board.model import kinds, store
from kueue_board.model.times import format_time, parse_time
from kueue_board.tables.catalog import timeline
from tests.history.following import Followed
from tests.support import recordings
from tests.support.checks import assert_check
from tests.support.job_log import GPU, START, LoggedJob, LoggedRun, seeded_log, setup, workload_at
from tests.support.scenes import Scene, admitted, cluster_queue, cohort, condition, core, pick, workload

SPANS = ((100, 200), (300, 400), (500, 600))
VICTIM = LoggedJob("victim", "vision", "ada", 8, 10, [LoggedRun(*span, "a100") for span in SPANS])
URGENT = workload("urgent", {GPU: 8}, namespace="speech")


def story(rows):
    return [(parse_time(row["time"]) - START, row["event"]) for row in reversed(rows)]


def event(at, reason="Preempted", namespace="vision", uid="uid-Workload-vision-wl-victim"):
    about = {"kind": "Workload", "name": "wl-victim", "uid": uid}
    preemptor = URGENT["metadata"]["uid"]
    said = f"Preempted to accommodate a workload (UID: {preemptor}) due to reclamation within the cohort"
    fields = {"type": "Normal", "reason": reason, "message": said, "eventTime": format_time(START + at)}
    return core("Event", f"{reason}.{at}", namespace, involvedObject=about, **fields)


def test_the_checks_of_a_recorded_cluster():
    recording = recordings.load("gpus-v0.19.2")
    scene = Scene.of(recording)
    checks = [check for check in recording.expected["checks"] if check["table"] in ("usage", "timeline")]
    assert checks
    for check in checks:
        assert_check(scene, check)
    # Kueue counted 51 seconds for the run that was preempted.
    assert pick(scene.one("usage", namespace="again"), "runs preempted_gpu_hours") == (3, round(8 * 51 / 3600, 6))


def test_every_change_of_a_log_is_there_once_also_after_deletion():
    jobs, followed = seeded_log(20), Followed()
    followed.play(jobs, 8000)
    assert followed.rows("workloads") == []
    for job in jobs:
        expected = [(job.created, "created")]
        for run in job.runs:
            expected += [(run.start, "admitted"), (run.end, "finished" if run is job.runs[-1] else "preempted")]
        assert story(followed.rows("timeline", job=job.name)) == expected
    everything = story(followed.rows("timeline"))
    assert [at for at, _ in everything] == sorted(at for at, _ in everything)
    start, end = everything[10][0], everything[30][0]
    assert story(followed.rows("timeline", start=start, end=end)) == [e for e in everything if start <= e[0] < end]


def test_events_tell_of_preemptions_that_the_conditions_have_lost():
    events = [event(at, reason) for at in (200, 400) for reason in ("Preempted", "EvictedDueToPreempted")]
    scene = Scene(*setup(), workload_at(VICTIM, 700), URGENT, *events)
    rows = scene.rows("timeline", job="victim")
    assert story(rows) == [
        (10, "created"),
        (200, "preempted"),
        (400, "preempted"),
        (500, "admitted"),
        (600, "finished"),
    ]
    assert pick(rows[2], "preempted_by_namespace preempted_by") == ("speech", "urgent")
    assert "for speech/urgent, whose ClusterQueue took back" in rows[2]["detail"]
    assert scene.rows("events") == []


def test_an_event_and_a_condition_of_one_preemption_are_one_row():
    followed = Followed()
    followed.play([VICTIM], 200)
    followed.apply(201, event(201))
    assert story(followed.rows("timeline")) == [(10, "created"), (100, "admitted"), (200, "preempted")]


def test_a_tenant_never_learns_who_preempted_from_another_namespace():
    followed = Followed(URGENT)
    followed.apply(250, workload_at(VICTIM, 250, URGENT["metadata"]["uid"]), event(200))
    followed.apply(260, deleted=[URGENT])
    assert followed.rows("timeline", tenant="vision,speech", preempted_by="urgent")
    told = str(followed.table("timeline", tenant="vision"))
    assert "Preempted after running for 1 min 40 s, for another Workload" in told
    assert "urgent" not in told and "speech" not in told
    for probe in ({"preempted_by": "urgent"}, {"preempted_by_namespace": "speech"}, {"search": "urgent"}):
        assert followed.rows("timeline", tenant="vision", **probe) == []


def test_an_event_in_another_namespace_adds_nothing_to_a_workloads_story():
    followed = Followed(workload_at(VICTIM, 150), now=150)
    followed.apply(160, event(155, namespace="speech"))
    assert story(followed.rows("timeline", tenant="vision")) == [(10, "created"), (100, "admitted")]


def test_a_tenant_is_not_told_which_nodes_failed():
    said = "Workload eviction triggered due to multiple TAS assigned node failures, including: gpu-7"
    scene = Scene(admitted("ring", {GPU: 8}, conditions=[condition("Evicted", True, "NodeFailures", said)]))
    assert "gpu-7" in scene.one("timeline", event="evicted")["detail"]
    assert scene.one("timeline", event="evicted", tenant="team")["detail"] == "Evicted (NodeFailures)."


def test_a_job_is_found_by_each_name_that_why_takes():
    scene = Scene.of("owners-v0.19.2")
    children = [job for job in scene.state.view.all(kinds.JOBS) if job.parent and job.parent.kind == "JobSet"]
    assert children
    for child in children:
        rows = scene.rows("timeline", namespace=child.namespace, job=child.parent.name)
        assert {row["job"] for row in rows} == {child.parent.name}
        assert scene.rows("timeline", namespace=child.namespace, job=child.name) == rows
        assert scene.rows("timeline", job=rows[0]["workload"]) == rows
        assert scene.rows("timeline", namespace=child.namespace, job=child.name, tenant="other") == []


@pytest.mark.parametrize(("watched_since", "warned"), [(0, False), (50, True)])
def test_a_job_that_was_seen_from_its_creation_needs_no_warning(watched_since, warned):
    followed = Followed(now=watched_since)
    followed.play([VICTIM], 250)
    assert bool(followed.table("timeline", job="victim")["meta"]["warning"]) is warned


def test_a_deletion_before_the_end_is_an_event():
    followed = Followed(workload_at(VICTIM, 150), now=150)
    followed.apply(190, deleted=[workload_at(VICTIM, 150)])
    assert pick(followed.rows("timeline")[0], "event detail") == ("deleted", "Deleted after running for 1 min 30 s.")


def test_quota_edits_are_told_to_those_whose_queue_it_is():
    followed = Followed(cluster_queue("other", {"a100": {GPU: 1}}))
    assert followed.rows("timeline") == []
    edited = cluster_queue("cq", {"a100": {GPU: (16, 4), "cpu": 4000}, "h100": {GPU: 1000, "cpu": 4000}})
    followed.apply(50, edited, cluster_queue("other", {"a100": {GPU: 2}}))
    assert {row["cluster_queue"] for row in followed.rows("timeline", event="quota_changed")} == {"cq", "other"}
    (row,) = followed.rows("timeline", tenant="vision")
    assert row["detail"] == (
        "ClusterQueue cq, nvidia.com/gpu in flavor a100: "
        "nominal quota from 1,000 to 16 and borrowing limit from none to 4."
    )


def test_a_cohorts_quota_edits_are_told_only_in_the_tenants_flavors():
    queue = cluster_queue("cq", {"a100": {GPU: 8}}, cohortName="all")
    followed = Followed()
    followed.apply(40, queue, cohort("all", {"a100": {GPU: 1}, "secret": {GPU: 1}}))
    followed.apply(50, cohort("all", {"a100": {GPU: 2}, "secret": {GPU: 2}}))
    assert "flavor secret" in str(followed.rows("timeline"))
    own = str(followed.rows("timeline", tenant="vision"))
    assert "Cohort all, nvidia.com/gpu in flavor a100" in own
    assert "secret" not in own


@pytest.mark.parametrize("most", [5, 900])
def test_a_long_timeline_keeps_the_newest_and_says_how_far_back_it_reaches(monkeypatch, most):
    scene = Scene(*(workload_at(job, 9000) for job in seeded_log(700, most_runs=1)), now=format_time(START + 9000))
    whole = [row["time"] for row in scene.rows("timeline")]
    monkeypatch.setattr(timeline, "MOST_ENTRIES", most)
    reply = scene.table("timeline")
    assert [row["time"] for row in reply["rows"]] == whole[:most]
    assert f"Only the newest {most} rows are given, back to {whole[most - 1]}" in reply["meta"]["warning"]
    assert len(scene.rows("timeline", job="run-3")) == 3


def test_only_the_newest_eviction_events_are_kept(monkeypatch):
    monkeypatch.setattr(store, "MOST_EVENTS", 8)
    followed = Followed(*map(event, range(0, 1100, 100)))
    assert sorted(each.time - START for each in followed.store.all(kinds.EVICTION_EVENTS)) == [*range(300, 1100, 100)]
