"""`dry-run -f` takes a manifest as the cluster's release of Kueue would."""

from pathlib import Path

import pytest
import yaml

from kueue_board.cli.clients.local import Local
from kueue_board.cli.manifest import dry_run_reply, read_manifests
from kueue_board.cli.options import Origin
from kueue_board.model.release_evidence import parse_release
from tests.support.scenes import cluster_queue, flavor, local_queue, pick

CASES = Path(__file__).parents[1] / "cases"
POD = {"spec": {"containers": [{"resources": {"requests": {"cpu": "1"}}}]}}


def answer(objects, manifest, release=None):
    origin = Origin(from_file=(objects,), kueue_version=release and parse_release(release))
    return dry_run_reply(Local(origin, None), *read_manifests([manifest]))


@pytest.fixture
def ask(tmp_path):
    def ask(kind, spec, release=None, queue="lq", cluster=(), beside=()):
        labels = {"kueue.x-k8s.io/queue-name": queue} if queue else {}
        meta = {"name": "x", "namespace": "team", "labels": labels}
        meta["annotations"] = {"kueue.x-k8s.io/elastic-job": "true"} if kind == "RayCluster" else {}
        queues = [flavor(), cluster_queue("cq", {"f": {"cpu": 9, "memory": "9Gi"}}), local_queue()]
        (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all([*queues, *cluster]))
        (tmp_path / "job.yaml").write_text(
            yaml.safe_dump_all([{"kind": kind, "metadata": meta, "spec": spec}, *beside])
        )
        return answer(tmp_path / "cluster.yaml", tmp_path / "job.yaml", release)

    return ask


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        ("rayjob-no-shutdown", "InvalidRequest"),
        ("rayjob-autoscaling", "InvalidRequest"),
        ("jobset-19", "NotQueued"),
        ("jobset-not-enabled", "NotQueued"),
    ],
)
def test_manifests_that_kueue_refuses(manifest, reason):
    case = CASES / "manifests-that-kueue-refuses"
    (row,) = answer(case / "objects.yaml", case / f"{manifest}.yaml")["rows"]
    assert pick(row, "reason starts_now") == (reason, False)
    assert "Submit it" not in row["action"]


@pytest.mark.parametrize(("release", "gpu", "outcome"), [(None, 16, "never"), ("0.19.2", 0, "starts")])
def test_trainer_merges_resources(release, gpu, outcome):
    case = CASES / "new-trainer-merges-resources"
    (row,) = answer(case / "objects.yaml", case / "trainjob.yaml", release)["rows"]
    assert pick(row, "gpu outcome") == (gpu, outcome)


@pytest.mark.parametrize(("release", "cpu"), [("0.18.6", 1), ("0.19.0", 1.5)])
def test_rays_autoscaler_is_counted_by_release(ask, release, cpu):
    spec = {"headGroupSpec": {"template": POD}, "enableInTreeAutoscaling": True}
    assert pick(ask("RayCluster", spec, release)["rows"][0], "cpu outcome") == (cpu, "starts")


@pytest.mark.parametrize(
    ("release", "cpu", "assumed"), [("0.18.2", 1, False), ("0.18.3", 1.5, False), ("0.18", 1.5, True)]
)
def test_rays_sidecar_submitter_is_counted_by_release(ask, release, cpu, assumed):
    cluster_spec = {"headGroupSpec": {"template": POD}}
    spec = {"rayClusterSpec": cluster_spec, "submissionMode": "SidecarMode", "shutdownAfterJobFinishes": True}
    reply = ask("RayJob", spec, release)
    assert reply["rows"][0]["cpu"] == cpu
    assert ("count a RayJob differently" in (reply["meta"]["warning"] or "")) == assumed


@pytest.mark.parametrize(("release", "defaulted"), [("0.11.4", False), ("0.12.0", True)])
def test_the_default_local_queue_is_by_release(ask, release, defaulted):
    rows = ask("Job", {"template": POD}, release, queue=None, cluster=[local_queue(name="default")])["rows"]
    assert ("Kueue puts it in the LocalQueue named default" in rows[0]["summary"]) == defaulted
    assert ("first add the label" in rows[0]["action"]) != defaulted


def test_a_runtime_class_comes_from_the_cluster_or_the_files(ask):
    meta = {"name": "vm"}
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": meta}
    runtime["overhead"] = {"podFixed": {"cpu": "2"}}
    spec = {"template": {"spec": {**POD["spec"], "runtimeClassName": "vm"}}}
    assert ask("Job", spec, cluster=[runtime])["rows"][0]["cpu"] == 3
    assert ask("Job", spec, beside=[runtime])["rows"][0]["cpu"] == 3
    assert "The RuntimeClass vm is not read" in ask("Job", spec)["meta"]["warning"]


def test_the_clusters_priority_classes_are_used(ask):
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 5}
    for name, reason in (("high", "PendingEvaluation"), ("absent", "NotQueued")):
        reply = ask("Job", {"template": {"spec": {**POD["spec"], "priorityClassName": name}}}, cluster=[high])
        assert reply["rows"][0]["reason"] == reason
        assert "PriorityClass" not in (reply["meta"]["warning"] or "")


@pytest.mark.parametrize(("release", "cpu"), [("0.17.5", 0.1), ("0.17.6", 0.2), ("0.18.1", 0.1), ("0.18.2", 0.2)])
def test_rays_redis_cleanup_is_counted_by_release(ask, release, cpu):
    head = {"spec": {"containers": [{"resources": {"requests": {"cpu": "100m"}}}]}}
    spec = {"headGroupSpec": {"template": head}, "gcsFaultToleranceOptions": {}}
    assert ask("RayCluster", spec, release)["rows"][0]["cpu"] == cpu
