"""The diagnosis against what a real Kueue did."""

import pytest

from tests.support import recordings
from tests.support.expectations import differences
from tests.support.scenes import Scene

WITH_JOBS = [name for name in recordings.NAMES if recordings.load(name).expected["jobs"]]


@pytest.mark.parametrize("name", WITH_JOBS)
def test_every_job_gets_its_reason_and_numbers(name):
    scene = Scene.of(name)
    wrong = {
        (job["namespace"], job["job"]): differences(job, scene.rows) for job in recordings.load(name).expected["jobs"]
    }
    assert {job: columns for job, columns in wrong.items() if columns} == {}


@pytest.fixture(scope="module")
def random_cluster():
    return Scene.of("random-v0.19.2"), recordings.load("random-v0.19.2").expected["verdicts"]


def test_kueues_erased_verdicts_are_reached(random_cluster):
    scene, verdicts = random_cluster
    stated = {(each["namespace"], each["job"]): each["reason"] for each in verdicts if each["reason"]}
    reached = {(row["namespace"], row["job"]): row["reason"] for row in scene.rows("pending-workloads")}
    assert len(stated) == 285
    assert {job: reached[job] for job in stated} == stated


def test_kueues_shortfalls_and_maxima_follow_from_totals_and_quotas(random_cluster):
    scene, verdicts = random_cluster
    quotas = {(row["cluster_queue"], f"{row['flavor']} {row['resource']}"): row for row in scene.rows("quotas")}
    compared = 0
    for verdict in verdicts:
        where = {"namespace": verdict["namespace"], "job": verdict["job"]}
        workload = scene.one("workloads", **where)
        totals = {row["resource"]: row["total"] for row in scene.rows("requests", **where)} | {"pods": workload["pods"]}
        fit = {f"{row['flavor']} {row['resource']}": row for row in scene.rows("fit", **where)}
        for pair, shortfall in verdict["shortfall"].items():
            available = quotas[workload["cluster_queue"], pair]["available"]
            assert totals[pair.split()[1]] - available == pytest.approx(shortfall), (where, pair)
            assert fit[pair]["shortfall"] == pytest.approx(shortfall), (where, pair)
        for pair, most in verdict["max_available"].items():
            assert quotas[workload["cluster_queue"], pair]["max_available"] == most, (where, pair)
            assert fit[pair]["max_available"] == most, (where, pair)
        compared += len(verdict["shortfall"]) + len(verdict["max_available"])
    assert compared > 400


def test_a_job_that_kueue_parked_though_it_fits_is_told_where():
    recording = recordings.load("random-v0.19.2")
    (verdict,) = (each for each in recording.expected["verdicts"] if each["job"] == "job-353")
    said = {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": verdict["message"]}
    recording.workload_of("job-353")["status"] = {"conditions": [said]}
    row = Scene.of(recording).why("job-353", verdict["namespace"])
    assert row["reason"] == "PendingEvaluation"
    assert "It fits in the free quota" in row["summary"]
    assert verdict["message"] in row["summary"]
    assert "next change" in row["action"]


def test_topology_slices_are_unpacked():
    recording = recordings.load("edges-v0.19.2")
    placed = [(row["job"], row["domain"], row["pods"]) for row in Scene.of(recording).rows("placements")]
    expected = [(each["job"], "/".join(each["values"]), each["pods"]) for each in recording.expected["placements"]]
    assert sorted(placed) == sorted(expected)


def test_kueue_does_not_dispute_a_job_that_may_start_with_fewer_pods():
    """Its message gives the full count, which is over the queue's maximum."""
    answer = Scene.of("edges-v0.19.2").one("why", job="can-shrink")
    assert (answer["reason"], answer["never_starts"]) == ("WaitingForQuota", False)
    assert "differ" not in answer["summary"]


def test_a_cycle_of_cohorts_is_not_blamed_on_cohorts_that_cannot_be_read():
    assert Scene.of("edges-v0.19.2").table("workloads")["meta"]["warning"] is None
