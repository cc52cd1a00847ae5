"""The API server dies, hangs or is not there yet, and Kueue comes, changes and goes."""

import base64
import json

import httpx
import pytest

from tests.sources.cluster.checks import ends_like_a_fresh_start, names, only_line, positions, sound, warned
from tests.support import kinds, recordings
from tests.support.processes import free_port
from tests.support.service import eventually, eventually_equal, run_cli

RECORDING = "single-queue-v0.19.2"


@pytest.fixture
def cluster(new_cluster):
    return new_cluster(RECORDING)


def warnings_logged(service) -> list[str]:
    return eventually(lambda: [line for line in service.output.splitlines() if "kueue-board is at" not in line])


def delete_from_etcd(cluster, item) -> None:
    key = base64.b64encode(kinds.etcd_key(item).encode()).decode()
    reply = httpx.post(f"{cluster.etcd_url}/v3/kv/deleterange", json={"key": key}, trust_env=False, timeout=120)
    assert reply.json()["deleted"] == "1"


def test_the_api_server_is_killed_and_objects_are_deleted_meanwhile(cluster, serve):
    flags = "--kubeconfig", cluster.kubeconfig
    service = serve(*flags)
    before = sound(service)
    cluster.api_server.kill()

    reply = warned(service, "cannot be reached")
    assert reply["meta"]["stale"]
    assert positions(reply["rows"]) == positions(before)
    eventually_equal(lambda: set(service.states().values()), {"stale"})
    assert positions(service.rows("workloads")) == positions(before)
    assert service.table("workloads")["meta"]["as_of"] <= service.rows("status", source="workloads")[0]["last_success"]
    assert service.get("/readyz").status_code == 200

    late = serve(*flags, wait="alive")
    (line,) = warnings_logged(late)
    assert f"the API server cannot be reached ({cluster.url}: Connection refused)" in line
    assert (late.get("/readyz").status_code, late.get("/v1/workloads").status_code) == (503, 503)
    assert set(late.states().values()) == {"unavailable"}
    assert "Connection refused" in only_line(run_cli("get", "workloads", *flags))
    assert "Connection refused" in only_line(run_cli("why", "a-job", "-n", "default", *flags))
    assert warnings_logged(late) == [line]

    admitted = next(each for each in cluster.recording.of_kind("Workload") if "admission" in each.get("status", {}))
    delete_from_etcd(cluster, admitted)
    cluster.restart_api_server()
    eventually_equal(lambda: names(sound(service)), names(before) - {admitted["metadata"]["name"]})
    for each in (service, late.wait("ready")):
        ends_like_a_fresh_start(each, serve, *flags)
        eventually(lambda each=each: "Every source is read again" in each.output, "word of the recovery")


def test_the_api_server_goes_silent_with_the_connections_open(cluster, serve):
    flags = "--kubeconfig", cluster.kubeconfig
    service = serve(*flags)
    before = sound(service)
    cluster.api_server.freeze()
    try:
        assert "the API server does not answer" in only_line(run_cli("get", "workloads", *flags))
        eventually_equal(lambda: service.states()["workloads"], "stale")
        reply = warned(service, "the API server does not answer")
        assert reply["meta"]["stale"]
        assert positions(reply["rows"]) == positions(before)
        assert service.get("/readyz").status_code == 200
    finally:
        cluster.api_server.thaw()
    ends_like_a_fresh_start(service, serve, *flags)


def crd_path(kind: str) -> str:
    return kinds.object_path(kinds.crd(kind, "v1"))


def versions(service) -> tuple:
    by_source = {row["source"]: row["api_version"] for row in service.rows("status")}
    return by_source["workloads"], by_source["topologies"], by_source["visibility"]


def test_kueue_is_installed_upgraded_and_removed_under_a_running_service(new_cluster, serve):
    old = recordings.load("topology-v0.11.4")
    kueues = [item for item in old.objects if item["kind"] in kinds.KUEUE_KINDS]
    old.objects = [item for item in old.objects if item not in kueues]
    for item in kueues:
        item["metadata"].pop("finalizers", None)
    cluster = new_cluster(old, kueue=False)
    flags = "--kubeconfig", cluster.kubeconfig
    service = serve(*flags)
    (line,) = warnings_logged(service)
    assert "Kueue is not installed" in line
    assert "Kueue is not installed" in only_line(run_cli("get", "workloads", *flags))
    assert "Kueue is not installed" in only_line(run_cli("get", "cluster-queues", *flags))
    assert service.get("/v1/workloads").status_code == 503

    cluster.install_kueue()
    cluster.store(kueues)
    count = sum(item["kind"] == "Workload" for item in kueues)
    eventually(lambda: service.get("/v1/workloads").json().get("meta", {}).get("total") == count, "the Workloads")
    assert set(positions(warned(service, "visibility API is not installed")["rows"]).values()) == {(None, None)}
    old_visibility = cluster.register_visibility()
    before = sound(service)
    assert (0, 0) in positions(before).values()
    assert versions(service) == ("v1beta1", "v1alpha1", "v1beta1")

    # The new version is stored, the old objects are not migrated yet, and nothing can convert them.
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": f"https://127.0.0.1:{free_port()}/convert"}}
    upgraded = kinds.crd("Workload", "v1beta2", "v1beta1")["spec"]["versions"]
    conversion = {"strategy": "Webhook", "webhook": webhook}
    cluster.patch(crd_path("Workload"), {"spec": {"versions": upgraded, "conversion": conversion}})
    workloads = f"/apis/{kinds.KUEUE_GROUP}/v1beta2/workloads?limit=1"
    eventually(lambda: "conversion webhook" in cluster.http.get(workloads).text, "the webhook to be needed")
    ends_like_a_fresh_start(service, serve, *flags)
    assert (names(sound(service)), versions(service)[0]) == (names(before), "v1beta1")

    # With objects in both versions, neither can be listed.
    stored = [item for item in kueues if item["kind"] == "Workload"]
    migrated = [{**item, "apiVersion": f"{kinds.KUEUE_GROUP}/v1beta2"} for item in stored]
    cluster.store(migrated[:1])
    reply = warned(service, "conversion webhook")
    assert (reply["meta"]["stale"], names(reply["rows"])) == (True, names(before))

    cluster.store(migrated)
    cluster.patch(crd_path("Topology"), {"spec": kinds.crd("Topology", "v1beta2", "v1alpha1")["spec"]})
    cluster.visibility.replies.update(json.loads(json.dumps(old.visibility).replace("v1beta1", "v1beta2")))
    new_visibility = cluster.register_visibility("v1beta2")
    eventually_equal(lambda: versions(service), ("v1beta2",) * 3)
    assert positions(sound(service)) == positions(before)
    ends_like_a_fresh_start(service, serve, *flags)

    for each in (old_visibility, new_visibility, *map(crd_path, kinds.KUEUE_KINDS)):
        cluster.request("DELETE", each)
    eventually(lambda: "Kueue is not installed" in service.get("/v1/workloads").json().get("error", ""), "the error")
    ends_like_a_fresh_start(service, serve, *flags)
    assert service.get("/readyz").status_code == 200
