"""Files that hold only part of a cluster."""

from tests.support.checks import case_objects
from tests.support.scenes import Scene, cluster_queue, condition, flavor, local_queue, pick

IDLE = "The queues in the files have no status, so they are read as an idle cluster."


def test_queue_manifests_without_status_are_an_idle_cluster():
    scene = Scene(*case_objects("setup-never-applied"))
    answer = scene.table("dry-run", namespace="t", requests="cpu=9")
    assert (pick(answer["rows"][0], "outcome ahead"), answer["meta"]["warning"]) == (("starts", 0), IDLE)
    assert pick(scene.one("quotas", resource="cpu"), "reserved available pending_demand") == (0, 9, 0)
    assert pick(scene.one("cluster-queues"), "active pending admitted") == (None, 0, 0)
    assert scene.table("resource-flavors")["meta"]["warning"] is None


def test_queues_that_kueue_has_seen_are_not_idle_for_lack_of_workloads():
    answer = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 8}}, pending=3), local_queue()).table("cluster-queues")
    assert (answer["rows"][0]["pending"], answer["meta"]["warning"]) == (None, "No Workloads: the files hold none.")


def test_a_check_without_status_is_inactive_only_where_kueue_says_that_its_queue_is():
    objects = case_objects("setup-never-applied")
    queue = next(each for each in objects if each["kind"] == "ClusterQueue")
    queue["status"] = {"conditions": [condition("Active", False, "AdmissionCheckInactive")]}
    assert "scale-up is not active" in Scene(*objects).one("dry-run", namespace="t", requests="cpu=1")["summary"]
