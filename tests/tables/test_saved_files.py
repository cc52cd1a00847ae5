"""Files that hold only part of a cluster."""

import pytest

from tests.support import recordings
from tests.support.checks import case_objects
from tests.support.scenes import Scene, cluster_queue, condition, flavor, local_queue, pick

NO_COHORTS = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "CohortList", "items": []}
"""It shows that the Cohorts were read."""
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


def without(name, *lacking):
    recording = recordings.load(name)
    objects = [each for each in recording.objects if each["kind"] not in lacking]
    return Scene(*objects, now=recording.expected["recorded_at"])


@pytest.mark.parametrize("name", ["edges-v0.19.2", "random-v0.19.2"])
def test_files_without_their_cohorts_say_so_and_add_no_job_that_never_starts(name):
    whole, partial = (
        scene.table("pending-workloads", reason="ExceedsMaxQuota") for scene in (without(name), without(name, "Cohort"))
    )
    assert {row["name"] for row in partial["rows"]} <= {row["name"] for row in whole["rows"]}
    assert "Cohorts cannot be read: the files hold none" in partial["meta"]["warning"]


def dry_run_of_9_cpus(*objects):
    return Scene(flavor(), local_queue(), *objects).one("dry-run", namespace="team", requests="cpu=9")


def test_a_dry_run_that_a_cohort_might_allow_says_that_the_files_hold_none():
    row = dry_run_of_9_cpus(cluster_queue("cq", {"f": {"cpu": 8}}, cohortName="all"))
    assert pick(row, "reason outcome starts_now") == ("ExceedsMaxQuota", "never", False)
    assert "The files hold no Cohorts; it may fit if all" in row["summary"]


def test_a_dry_run_does_not_speak_of_cohorts_where_none_could_change_it():
    queue = cluster_queue("cq", {"f": {"cpu": 8}}, cohortName="all")
    manifest = {key: value for key, value in queue.items() if key != "status"}
    limited = cluster_queue("cq", {"f": {"cpu": (4, 4)}}, cohortName="all")
    for objects in ([manifest], [queue, NO_COHORTS], [limited], [cluster_queue("cq", {"f": {"cpu": 8}})]):
        row = dry_run_of_9_cpus(*objects)
        assert pick(row, "outcome never_starts") == ("never", True)
        assert "Cohorts" not in row["summary"]


def test_files_without_local_queues_do_not_show_a_queue_as_empty():
    scene = without("zoo-v0.19.2", "LocalQueue")
    queues = scene.rows("cluster-queues")
    assert {row["pending"] for row in queues if row["kueue_pending"]} == {None}
    assert {row["pending_demand"] for row in scene.rows("quotas", cluster_queue="basic")} == {None}


@pytest.mark.parametrize("kind", ["Workload", "LocalQueue", "ClusterQueue", "ResourceFlavor"])
def test_the_advice_for_a_missing_kind_is_to_save_it(kind):
    scene = without("zoo-v0.19.2", kind)
    rows = [scene.why("waiter", "vision"), *scene.rows("dry-run", namespace="vision", requests="cpu=1")]
    rows += scene.rows("pending-workloads")
    advice = [row.get("action") or "" for row in rows]
    assert any(f"kubectl get {kind.lower()}s" in each for each in advice)
    assert not any("grant" in each for each in advice)


def test_files_without_pods_say_so_where_pods_are_asked_about():
    scene = without("zoo-v0.19.2", "Pod")
    for asked in ({"reason": "PodsUnschedulable"}, {"stage": "scheduling"}):
        assert "The files hold no Pods" in scene.table("jobs", **asked)["meta"]["warning"]
    assert "Pods" not in scene.table("jobs", reason="WaitingForQuota")["meta"]["warning"]
    assert "The files hold no Pods" in scene.why("waiter-x7k2p", "vision")["summary"]
