"""A MultiKueue manager and its workers."""

import pytest

from kueue_board.model import kinds
from tests.diagnosis.test_owners import CPU
from tests.support import recordings
from tests.support.expectations import FLEET, differences, workers_of
from tests.support.scenes import Scene, admitted, cluster_queue, dispatched, flavor, local_queue, multikueue, pick

CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "dispatch"}]}}
BASE = (cluster_queue("cq", {"f": {"cpu": 8}}, **CHECKED), flavor(), local_queue())


@pytest.mark.parametrize("name", FLEET)
def test_each_cluster_of_the_fleet_gives_its_expected_answers(name):
    scene, expected = Scene.of(name), recordings.load(name).expected
    assert [wrong for job in expected["jobs"] if (wrong := differences(job, scene.rows))] == []
    assert workers_of(scene.rows) == expected.get("workers", [])


def test_the_manager_gives_a_command_that_finds_the_job_on_a_worker():
    manager, worker = Scene.of(FLEET[0]), Scene.of(FLEET[1])
    action = manager.why("remote-queues-full", "vision")["action"]
    assert action.endswith(": `kueue-board why remote-queues-full -n vision --context worker-east`.")
    assert pick(worker.why("remote-queues-full", "vision"), "job_kind reason") == ("Job", "WaitingForQuota")
    east = manager.one("worker-clusters", name="worker-east")
    assert pick(east, "admission_checks admitted offered") == ("dispatch", 1, 3)


def test_without_the_new_rights_the_workload_still_names_its_workers():
    scene = Scene.of(FLEET[0], forbidden=[kinds.WORKER_CLUSTERS, kinds.WORKER_GROUPS])
    reply = scene.table("why", namespace="vision", job="remote-queues-full")
    assert "offered to worker-east and worker-west" in reply["rows"][0]["summary"]
    assert "MultiKueue" not in (reply["meta"]["warning"] or "")
    assert "Inactive clusters: [worker-north]" in scene.why("no-usable-cluster", "vision")["summary"]


@pytest.mark.parametrize(
    "job", [admitted("x", CPU, status={"clusterName": "east"}), dispatched("x", "dispatch", [])], ids=["on it", "sent"]
)
def test_a_broken_worker_is_named_with_its_fault(job):
    row = Scene(*BASE, *multikueue("dispatch", {"east": "connection refused"}), job).why("x")
    assert 'The worker east is not active: "connection refused"' in row["summary"]
    assert "administrator" in row["action"]


def test_a_tenant_sees_only_the_workers_behind_its_queues_and_counts_only_its_own_jobs():
    jobs = (admitted("x", CPU, namespace=name, status={"clusterName": "east"}) for name in ("team", "other"))
    scene = Scene(*BASE, *multikueue("dispatch", {"east": None}), *multikueue("theirs", {"west": None}), *jobs)
    assert [pick(row, "name admitted") for row in scene.rows("worker-clusters")] == [("east", 2), ("west", 0)]
    assert pick(scene.one("worker-clusters", tenant="team"), "name admitted") == ("east", 1)
