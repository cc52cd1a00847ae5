"""The service and the command line with few rights. That the manifests grant these is tested beside them."""

import json

import pytest

from kueue_board.tables.catalog import TABLES
from tests.support.accounts import Account, rule
from tests.support.kinds import KUEUE_GROUP
from tests.support.scenes import pick
from tests.support.service import run_cli
from tests.web.access import rights
from tests.web.access.rights import ALL_POSITIONS, LIST_WORKLOADS, LOCAL_POSITIONS

REVIEWS = (
    rule("authentication.k8s.io", "tokenreviews", "create"),
    rule("authorization.k8s.io", "subjectaccessreviews", "create"),
)
PLACES = "job position_in_cluster_queue position_in_local_queue"
VISION_LINE = [("waiter", 1, 0), ("giant", 2, 1), ("needs-gpu", 3, 2)]


@pytest.fixture(scope="module")
def cluster(recorded_cluster):
    return recorded_cluster("zoo-v0.19.2")


@pytest.mark.parametrize(
    ("rules", "namespace", "missing"),
    [
        ([ALL_POSITIONS, rule(KUEUE_GROUP, "clusterqueues")], None, "workloads"),
        ([LOCAL_POSITIONS, rule(KUEUE_GROUP, "localqueues"), rule("", "namespaces")], None, "workloads"),
        ([LOCAL_POSITIONS, rule(KUEUE_GROUP, "localqueues workloads")], "vision", "clusterqueues"),
    ],
    ids=["ClusterQueue view", "LocalQueue view", "Roles in one namespace"],
)
def test_a_tenant_gets_its_line_and_each_table_answers_or_names_the_right(cluster, serve, rules, namespace, missing):
    account = rights.holder(cluster, *rules, namespace=namespace)
    account.grant(*REVIEWS)
    flags = (
        "--kubeconfig",
        account.kubeconfig,
        "--auth",
        "kubernetes",
        *(["--namespaces", namespace] * bool(namespace)),
    )
    service, tenant = serve(*flags, token=cluster.token), rights.tenant_of(cluster, "vision").token

    reply = service.table("pending-workloads", token=tenant)
    listed = [pick(row, PLACES) for row in reply["rows"] if row["position_in_cluster_queue"] is not None]
    assert listed == VISION_LINE
    assert f"grant list and watch on {missing}.{KUEUE_GROUP}" in reply["meta"]["warning"]
    assert service.rows("summary", token=tenant)[0]["pending"] == reply["meta"]["total"]
    for table in (name for name in TABLES if TABLES[name].visible):
        reply = service.get(f"/v1/{table}", tenant)
        assert reply.status_code == 200 or (reply.status_code, "grant list and watch on" in reply.text) == (403, True)
        assert "speech" not in reply.text, table


@pytest.mark.parametrize(
    ("rules", "reason", "shortfall"),
    [
        ([LOCAL_POSITIONS, LIST_WORKLOADS], "WaitingForQuota", 1),
        ([LOCAL_POSITIONS, rule(KUEUE_GROUP, "localqueues workloads"), rule("batch", "jobs")], "WaitingForQuota", 1),
        ([LOCAL_POSITIONS, rule(KUEUE_GROUP, "localqueues")], "Unknown", None),
    ],
    ids=["a caller's role", "a batch user's role", "the LocalQueue view"],
)
def test_why_says_what_rights_in_one_namespace_can_show(cluster, rules, reason, shortfall):
    account = Account(cluster, namespace="vision")
    account.grant(*rules, namespace="vision")
    reply = json.loads(run_cli("why", "waiter", "--kubeconfig", account.kubeconfig, "-o", "json").stdout)
    (row,) = reply["rows"]
    assert pick(row, f"reason shortfall available {PLACES}") == (reason, shortfall, None, *VISION_LINE[0])
    assert f"clusterqueues.{KUEUE_GROUP}" in reply["meta"]["warning"]


def test_why_in_another_namespace_fails_and_names_the_right(cluster):
    account = rights.tenant_of(cluster, "vision")
    ended = run_cli("why", "waiter", "-n", "speech", "--kubeconfig", account.kubeconfig)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "Workloads in speech cannot be read: forbidden; grant list" in ended.stderr
