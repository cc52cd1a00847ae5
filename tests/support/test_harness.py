"""The harness itself: what the other tests take for granted."""

import httpx
import pytest

from tests.support import kinds, recordings, tools
from tests.support.accounts import Account, rule
from tests.support.waiting import eventually


@pytest.mark.parametrize("name", ["zoo-v0.19.2", "zoo-v0.11.4"])
def test_a_cluster_serves_its_recording_unchanged(recorded_cluster, name):
    cluster = recorded_cluster(name)
    for item in cluster.recording.objects:
        served = cluster.get(item)
        assert (served["metadata"]["uid"], served.get("status")) == (item["metadata"]["uid"], item.get("status"))
    for path, reply in cluster.recording.visibility.items():
        assert cluster.http.get(path).json().get("items") == (reply["items"] or [] if "items" in reply else None)


def test_a_cluster_can_be_changed_restricted_and_restarted(new_cluster):
    cluster = new_cluster(recordings.backlog(1200))
    path = "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/team-0000/pendingworkloads"
    assert [len(cluster.get(path, **query)["items"]) for query in ({}, {"limit": 5000})] == [1000, 1200]

    account = Account(cluster)
    with cluster.client(account.token) as client:
        assert client.get(path).status_code == 403
        account.grant(rule(kinds.VISIBILITY_GROUP, "clusterqueues/pendingworkloads", "get"))
        cluster.visibility.fail(500, "team-0000")
        assert client.get(path).status_code == 500
        assert cluster.visibility.calls[-1].user == account.user

    template = cluster.recording.workload_of("train-000000")
    made = cluster.create(recordings.clone(template, "another"))
    assert made["status"] == template["status"]
    cluster.api_server.kill()
    with pytest.raises(httpx.TransportError):
        cluster.get(made)
    cluster.restart_api_server()
    eventually(lambda: cluster.get(made))
    cluster.delete(made)
    assert cluster.http.get(kinds.object_path(made)).status_code == 404

    pair = cluster.authority.client("certified", "system:masters")
    kubeconfig = cluster.write_kubeconfig({"client-certificate": str(pair.cert), "client-key": str(pair.key)})
    assert "certified" in cluster.kubectl("--kubeconfig", kubeconfig, "auth", "whoami").stdout


def test_an_unknown_program_is_an_error_and_not_a_skip():
    with pytest.raises(tools.ToolError, match="promtool"):
        tools.program("grafana")
