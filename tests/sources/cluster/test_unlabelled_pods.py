"""Pods without Kueue's labels, through a real API server: in the service, in a command and in a snapshot."""

import gzip

import pytest

from tests.sources.cluster.checks import printed_rows
from tests.support import kinds
from tests.support.checks import case_objects
from tests.support.scenes import core, owned_by, pick
from tests.support.service import run_cli
from tests.support.waiting import eventually_equal

OBJECTS = [item for item in case_objects("mpi-launcher-misses-flavor") if item["kind"] not in ("Namespace", "List")]
(LAUNCHER,) = (item for item in OBJECTS if item["metadata"]["name"].startswith("ocean-launcher-"))
LAUNCHER["metadata"]["labels"]["job-name"] = "ocean-launcher"
CONTAINERS = [{"name": "main", "image": "example.com/app:1"}]


def pending_pod(name, parent, **spec):
    made = core("Pod", name, "climate", spec={"containers": CONTAINERS, **spec}, status={"phase": "Pending"})
    owned_by(parent, made)["metadata"]["ownerReferences"][0]["apiVersion"] = parent["apiVersion"]
    return made


GATED = pending_pod("web-0", core("StatefulSet", "web"), schedulingGates=[{"name": "kueue.x-k8s.io/admission"}])
BYSTANDER = pending_pod("bystander", core("Job", "not-queued"))


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    made = new_module_cluster()
    made.ensure_namespace("climate")
    made.install_crds(*kinds.add_on_crds(OBJECTS))
    made.store([*OBJECTS, GATED, BYSTANDER])
    return made


def test_a_command_and_a_snapshot_have_the_pods_that_matter_and_no_others(cluster, tmp_path):
    path = tmp_path / "saved.json.gz"
    assert run_cli("snapshot", path, "--kubeconfig", cluster.kubeconfig).returncode == 0
    saved = gzip.decompress(path.read_bytes())
    assert b"web-0" in saved
    assert b"bystander" not in saved
    for source in (("--from-file", path), ("--kubeconfig", cluster.kubeconfig)):
        (row,) = printed_rows(run_cli("why", "ocean", "-n", "climate", *source, "-o", "json"))
        assert "lacks the node selector pool=compute" in row["summary"]


def test_the_service_follows_a_launcher_from_pending_into_a_crash_loop(cluster, serve):
    service = serve("--kubeconfig", cluster.kubeconfig)

    def why(job):
        return service.rows("why", namespace="climate", job=job)[0]

    eventually_equal(lambda: pick(why("ocean"), "reason stuck"), ("PodsUnschedulable", True))
    assert "Without the label kueue.x-k8s.io/queue-name" in why("web")["summary"]
    assert 'kueue_board_stuck_jobs{namespace="climate",reason="PodsUnschedulable"} 1' in service.get("/metrics").text
    assert "Stuck Jobs" in service.get("/").text

    crashing = {"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    status = {"phase": "Running", "containerStatuses": [crashing]}
    cluster.store([{**LAUNCHER, "spec": {**LAUNCHER["spec"], "nodeName": "compute-1"}, "status": status}])
    eventually_equal(lambda: "logs --previous ocean-launcher-q4m2z" in why("ocean")["action"], True)
