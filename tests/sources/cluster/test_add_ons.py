"""The kinds that many clusters lack, through a real API server: other owners, and MultiKueue's."""

import gzip
import re

import pytest

from tests.sources.cluster import checks
from tests.sources.cluster.checks import printed_rows, sound
from tests.support import kinds, recordings
from tests.support.accounts import Account
from tests.support.expectations import FLEET, differences, workers_of
from tests.support.scenes import owner, pick
from tests.support.service import run_cli
from tests.support.waiting import eventually_equal

RAY_JOB = owner("RayJob", "tune", "vision", "main", spec={"suspend": True, "entrypoint": "hunter2"})
WHERE = {"namespace": "vision", "job": "tune"}


@pytest.fixture(scope="module")
def manager(new_module_cluster):
    recording = recordings.load(FLEET[0])
    recording.objects.append(RAY_JOB)
    return new_module_cluster(recording)


def wrong_answers(cluster, service):
    return [wrong for job in cluster.recording.expected["jobs"] if (wrong := differences(job, service.rows))]


def test_the_manager_gives_its_expected_answers_and_follows_an_owner(manager, serve):
    service = serve("--kubeconfig", manager.kubeconfig)
    sound(service)
    assert wrong_answers(manager, service) == []
    assert workers_of(service.rows) == manager.recording.expected["workers"]
    states = service.states(add_ons=True)
    assert pick(states, "rayjobs rayclusters jobsets multikueueconfigs") == ("ok", "absent", "absent", "ok")
    assert service.rows("why", **WHERE)[0]["reason"] == "NotQueued"
    manager.patch_status(RAY_JOB, {"jobDeploymentStatus": "Failed"})
    eventually_equal(lambda: service.rows("why", **WHERE)[0]["reason"], "Finished")


def test_a_worker_gives_its_expected_answers(new_cluster, serve):
    worker = new_cluster(FLEET[1])
    service = serve("--kubeconfig", worker.kubeconfig)
    assert wrong_answers(worker, service) == []
    assert service.rows("why", namespace="speech", job="no-remote-localqueue")[0]["reason"] == "LocalQueueMissing"


def test_the_earlier_rights_cost_rows_of_the_status_table_and_nothing_else(manager, serve):
    rights = (checks.QUEUE_RIGHTS, checks.WORKLOAD_RIGHTS, checks.CLUSTER_QUEUE_POSITIONS, *checks.OTHER_RIGHTS)
    account = Account(manager, "earlier")
    account.grant(*rights)
    service = serve("--kubeconfig", account.kubeconfig)
    assert pick(service.states(add_ons=True), "rayjobs multikueueclusters") == ("forbidden", "forbidden")
    for table in ("workloads", "jobs", "why", "summary", "admission-checks"):
        sound(service, table)
    assert service.get("/v1/worker-clusters").status_code == 403
    everything_else = (service.output + service.get("/metrics").text).lower()
    # The earlier right to list Pods covers every source of Pods, so those are read.
    read = {source for source in kinds.ADD_ONS if re.search(rf"\b{source}\b", everything_else)}
    assert read == {"pendingpods", "jobpods", "boundpods", "kueuepods"}


def test_a_snapshot_keeps_an_owner_without_its_spec(manager, tmp_path):
    path = tmp_path / "saved.json.gz"
    done = run_cli("snapshot", path, "--kubeconfig", manager.kubeconfig)
    assert done.returncode == 0, done.stderr
    assert b"hunter2" not in gzip.decompress(path.read_bytes())
    assert "JobSet" not in done.stderr
    (row,) = printed_rows(run_cli("why", "tune", "-n", "vision", "--from-file", path, "-o", "json"))
    assert row["job_kind"] == "RayJob"
    assert len(printed_rows(run_cli("get", "worker-clusters", "--from-file", path, "-o", "json"))) == 4
