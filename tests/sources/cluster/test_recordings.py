"""Each recording's right answers, through a real API server."""

import pytest

from tests.sources.cluster.checks import positions, sound, warned
from tests.support import recordings
from tests.support.expectations import differences
from tests.support.scenes import Scene

# A running service goes by today's date, and the recorded backoff has long run out.
_ONLY_AT_THE_TIME = "Backoff"


@pytest.mark.parametrize("name", recordings.NAMES)
def test_a_recording_gives_its_expected_answers(name, new_cluster, serve):
    cluster = new_cluster(name)
    service, expected = serve("--kubeconfig", cluster.kubeconfig), cluster.recording.expected
    # There, a Job was admitted between the saving of the objects and that of Kueue's reply.
    rows = (
        warned(service, "west: Kueue listed one Workload fewer")["rows"] if name == "busy-b-v0.19.2" else sound(service)
    )

    jobs = [job for job in expected["jobs"] if job.get("reason") != _ONLY_AT_THE_TIME]
    wrong = {(job["namespace"], job["job"]): differences(job, service.rows) for job in jobs}
    assert {job: columns for job, columns in wrong.items() if columns} == {}
    assert len(rows) == len(cluster.recording.of_kind("Workload"))
    assert positions(rows) == positions(Scene.of(name).rows("workloads"))
    versions = {row["source"]: row["api_version"] for row in service.rows("status")}
    old = expected["kueue"].startswith("v0.11")
    assert (versions["workloads"], versions["topologies"]) == (("v1beta1", "v1alpha1") if old else ("v1beta2",) * 2)
    if "verdicts" in expected:
        _check_verdicts(service, expected["verdicts"], {(row["namespace"], row["job"]): row for row in rows})


def _check_verdicts(service, verdicts, workloads) -> None:
    quotas = {(row["cluster_queue"], f"{row['flavor']} {row['resource']}"): row for row in service.rows("quotas")}
    totals = {(row["namespace"], row["job"], row["resource"]): row["total"] for row in service.rows("requests")}
    assert len(verdicts) > 285
    for verdict in verdicts:
        job = verdict["namespace"], verdict["job"]
        queue = workloads[job]["cluster_queue"]
        assert verdict["reason"] in (None, workloads[job]["reason"]), job
        for pair, shortfall in verdict["shortfall"].items():
            total = totals.get((*job, pair.split()[1]), workloads[job]["pods"])
            assert total - quotas[queue, pair]["available"] == pytest.approx(shortfall), (job, pair)
        for pair, most in verdict["max_available"].items():
            assert quotas[queue, pair]["max_available"] == most, (job, pair)
