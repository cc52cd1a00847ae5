"""Whatever keeps a LocalQueue's Jobs from running is its problem too, in words that its tenant may read."""

import pytest

from tests.diagnosis.test_gpus import gpus
from tests.support.nodes import GPU, HOST, node
from tests.support.scenes import Scene, cluster_queue, cohort, flavor, local_queue, multikueue, pick

TOPOLOGY = {**flavor("t", levels=[{"nodeLabel": "block"}, {"nodeLabel": HOST}]), "kind": "Topology"}
SECRET_CHECK = {**flavor("checks-secret", controllerName="example.com/c"), "kind": "AdmissionCheck"}


def queue(gpus=8, in_flavor="f", **spec):
    return cluster_queue("cq", {in_flavor: {GPU: gpus}}, **spec)


def checked(*names):
    return queue(admissionChecksStrategy={"admissionChecks": [{"name": name} for name in names]})


def test_a_tenant_is_told_of_a_queue_that_admits_no_namespace_and_of_one_without_nodes():
    rows = gpus().rows("problems", tenant="setup")
    assert [pick(row, "code kind namespace name") for row in rows] == [
        ("ClusterQueueMissing", "LocalQueue", "setup", "dangling"),
        ("NoNamespaceSelector", "LocalQueue", "setup", "nobody"),
        ("FlavorHasNoNodes", "LocalQueue", "setup", "no-nodes"),
    ]
    assert "misspelt" in rows[2]["summary"] and "administrator" in rows[2]["action"]
    assert "pool=racks" not in str(rows) and "pool=racks" in gpus().one("problems", name="misspelt")["action"]
    assert gpus().rows("problems", tenant="racks") == []


@pytest.mark.parametrize("table", ["local-queues", "cluster-queues"])
def test_neither_queue_reads_as_healthy(table):
    rows = {row["name"]: row for row in gpus().rows(table, tenant="setup")}
    assert [pick(rows[name], "active has_nodes") for name in ("alone", "nobody", "no-nodes")] == [
        (True, True),
        (False, True),
        (True, False),
    ]
    assert "namespace" in rows["nobody"]["message"] and "no usable Nodes" in rows["no-nodes"]["message"]


@pytest.mark.parametrize("table", ["local-queue-usage", "quotas"])
def test_their_quota_does_not_read_as_free(table):
    def row(name):
        return gpus().one(table, tenant="setup", cluster_queue=name, resource=GPU)

    assert (row("nobody")["free_now"], row("no-nodes")["has_nodes"]) == (0, False)
    assert row("alone")["free_now"] > 0


SPOILED = {
    "QueueStopped": [queue(stopPolicy="Hold"), flavor()],
    "FlavorMissing": [queue(in_flavor="flavor-secrat"), flavor("flavor-secret")],
    "AdmissionCheckMissing": [checked("checks-secrat"), flavor(), SECRET_CHECK],
    "TopologyMissing": [queue(), flavor(nodeLabels={"pool": "gpu"}, topologyName="gone"), TOPOLOGY],
    "CohortCycle": [queue(cohortName="a"), flavor(), cohort("a", parent="b"), cohort("b", parent="a")],
    "NoQuota": [queue(gpus=0), flavor()],
    "NodesLackTopologyLabel": [queue(), flavor(nodeLabels={"pool": "gpu"}, topologyName="t"), TOPOLOGY],
    "QuotaExceedsNodes": [queue(gpus=64), flavor(), node("secret-2", ready=False)],
    "WorkerClusterInactive": [checked("fleet"), flavor(), *multikueue("fleet", {"east": None, "west": "no route"})],
}


@pytest.mark.parametrize("code", SPOILED)
def test_each_fault_behind_a_queue_reaches_its_tenant_without_hidden_names(code):
    elsewhere = [cluster_queue("sound", {"g": {GPU: 1}}), flavor("g"), local_queue("sound", namespace="other")]
    scene = Scene(*SPOILED[code], node("secret-1"), local_queue(), *elsewhere)
    row = scene.one("problems", tenant="team")
    assert pick(row, "code kind namespace name") == (code, "LocalQueue", "team", "lq")
    assert "secret" not in str(row)
    assert pick(scene.one("problems", tenant="team", on="ClusterQueue"), "code name") == (code, "cq")
    assert scene.one("problems", on="LocalQueue", namespace="team")["code"] == code
    assert scene.rows("problems", tenant="other") == scene.rows("problems", tenant="other", on="ClusterQueue") == []


def test_a_tenant_learns_of_too_much_quota_only_from_its_own():
    def problems(own, others):
        neighbour = cluster_queue("neighbour", {"f": {GPU: others}})
        return Scene(queue(own), neighbour, flavor(), node("a1"), local_queue()).rows("problems", tenant="team")

    assert problems(own=8, others=100) == []
    assert problems(own=16, others=100) == problems(own=16, others=0)
    assert "16 GPUs against 8" in problems(own=16, others=100)[0]["summary"]


def test_a_queue_whose_check_finds_the_nodes_does_not_lack_them():
    plain = cluster_queue("plain", {"f": {GPU: 8}})
    objects = checked("fleet"), plain, flavor(nodeLabels={"pool": "none"}), *multikueue("fleet", {"east": None})
    scene = Scene(*objects, node("a1"), local_queue())
    assert scene.rows("problems", code="FlavorHasNoNodes") and scene.rows("problems", tenant="team") == []
    assert scene.one("local-queues")["has_nodes"] is None


def test_a_shared_queue_is_active_for_the_tenant_that_it_admits():
    only_team = {"matchLabels": {"kubernetes.io/metadata.name": "team"}}
    scene = Scene(queue(namespaceSelector=only_team), flavor(), local_queue(), local_queue(namespace="other"))
    callers = ("team", "other", "team,other", None)
    assert [scene.one("cluster-queues", tenant=who)["active"] for who in callers] == [True, False, True, True]
    assert [pick(row, "namespace active") for row in scene.rows("local-queues")] == [("other", False), ("team", None)]
