"""What `get` and `why` read of a cluster, and what `serve --namespaces` does."""

import json

import pytest

from tests.sources.cluster.checks import only_line, positions, printed_rows
from tests.support.accounts import Account, rule
from tests.support.kinds import KUEUE_GROUP, VISIBILITY_GROUP
from tests.support.scenes import Scene
from tests.support.service import eventually, run_cli

RECORDING = "zoo-v0.19.2"
TENANT_RIGHTS = (
    rule(KUEUE_GROUP, "workloads localqueues"),
    rule(VISIBILITY_GROUP, "localqueues/pendingworkloads", "get"),
    rule("batch", "jobs"),
    rule("", "pods events limitranges"),
)


@pytest.fixture(scope="module")
def cluster(recorded_cluster):
    return recorded_cluster(RECORDING)


@pytest.fixture(scope="module")
def tenant(cluster):
    account = Account(cluster, namespace="sweeps")
    account.grant(*TENANT_RIGHTS, namespace="sweeps")
    return account


KUEUES_OWN = {"kueue-system/configmaps", "kueue-system/leases", "kueue-system/pods"}
"""Every answer says whether Kueue works, and follows the rules of its release."""


def listed(proxy) -> set[str]:
    """Each as `resource`, or `namespace/resource`."""
    assert not any("watch" in request.query for request in proxy.seen)
    paths = (request.path for request in proxy.seen if request.query.get("limit") == "500")
    return {path.partition("/namespaces/")[2] or path.rpartition("/")[2] for path in paths}


def called(proxy) -> list[str]:
    return sorted(request.path.split("/")[-2] for request in proxy.seen if request.resource == "pendingworkloads")


def test_get_lists_only_the_kinds_of_its_table(proxy):
    assert printed_rows(run_cli("get", "topologies", "-o", "json", "--kubeconfig", proxy.kubeconfig()))
    of_the_table = {"topologies", "resourceflavors", "nodes", "clusterqueues", "cohorts", "admissionchecks"}
    assert listed(proxy) - of_the_table == KUEUES_OWN
    assert called(proxy) == []


def test_why_reads_its_namespace_and_those_that_share_its_quota(proxy):
    done = run_cli("why", "one-more", "-n", "team-a", "-o", "json", "--kubeconfig", proxy.kubeconfig())
    (row,), right = printed_rows(done), Scene.of(RECORDING).why("one-more", "team-a")
    assert (row["reason"], row["shortfall"]) == ("WaitingForQuota", right["shortfall"])
    assert json.loads(done.stdout)["meta"]["warning"] is None
    bulky = {each for each in listed(proxy) if each.rpartition("/")[2] in ("workloads", "jobs", "pods", "events")}
    of_the_teams = {"team-a/workloads", "team-b/workloads", "team-a/jobs", "team-a/pods", "team-a/events"}
    assert bulky - KUEUES_OWN == {*of_the_teams, "pods"}  # Everyone's Pods tell whether the Nodes have room.
    assert called(proxy) == ["team-a"]


def test_why_in_a_namespace_without_queues_makes_no_call(proxy):
    (row,) = printed_rows(run_cli("why", "nothing", "-o", "json", "--kubeconfig", proxy.kubeconfig()))
    assert (row["reason"], called(proxy)) == ("NotFound", [])


def test_why_with_a_role_in_one_namespace(tenant):
    done = run_cli("why", "trial-1", "-o", "json", "--kubeconfig", tenant.kubeconfig)
    (row,) = printed_rows(done)
    assert (row["namespace"], row["stage"], row["position_in_cluster_queue"]) == ("sweeps", "admission", 1)
    assert "forbidden" in json.loads(done.stdout)["meta"]["warning"]
    (row,) = printed_rows(run_cli("why", "trial-0", "-o", "json", "--kubeconfig", tenant.kubeconfig))
    assert row["reason"] == "WaitingForQuota"


@pytest.mark.parametrize("command", [("why", "waiter", "-n", "vision"), ("get", "workloads")])
def test_what_a_role_does_not_cover_is_forbidden_and_not_empty(command, tenant):
    line = only_line(run_cli(*command, "--kubeconfig", tenant.kubeconfig))
    assert "forbidden; grant list and watch on workloads.kueue.x-k8s.io" in line


def test_serve_with_a_role_in_one_namespace(tenant, serve):
    service = serve("--kubeconfig", tenant.kubeconfig, "--namespaces", "sweeps")
    right = positions(Scene.of(RECORDING).rows("workloads", namespace="sweeps"))
    eventually(lambda: positions(service.rows("workloads")) == right, "the namespace's positions")
    states = service.states()
    assert (states["workloads"], states["visibility"], states["clusterqueues"]) == ("ok", "ok", "forbidden")
    assert service.get("/v1/cluster-queues").status_code == 403
