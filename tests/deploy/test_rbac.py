"""The manifests in rbac/, applied to a real API server and used through ServiceAccount tokens."""

import shutil

import pytest

from kueue_board.model.kinds import OWNERS
from tests.support.accounts import Account
from tests.support.kinds import KUEUE_GROUP, VISIBILITY_GROUP
from tests.support.manifests import RBAC, Manifests, rights
from tests.support.waiting import eventually

TEAM, OTHER_TEAM, HOME = "vision", "speech", "kueue-system"


def reads(group: str, resources: str) -> set:
    return {(verb, group, resource) for verb in ("list", "watch") for resource in resources.split()}


ALL_POSITIONS = {("get", VISIBILITY_GROUP, "clusterqueues/pendingworkloads")}
LOCAL_POSITIONS = {("get", VISIBILITY_GROUP, "localqueues/pendingworkloads")}
LIST_WORKLOADS = {("list", KUEUE_GROUP, "workloads")}
LOCAL_QUEUE_VIEW = reads(KUEUE_GROUP, "localqueues") | LOCAL_POSITIONS | reads("", "namespaces")
NAMESPACED = (
    reads(KUEUE_GROUP, "localqueues workloads")
    | reads("batch", "jobs")
    | {right for kind in OWNERS for right in reads(kind.group, kind.plural)}
    | reads("", "events limitranges pods resourcequotas")
    | LOCAL_POSITIONS
)
CLUSTER_SCOPED = (
    reads(KUEUE_GROUP, "admissionchecks clusterqueues cohorts resourceflavors topologies workloadpriorityclasses")
    | reads(KUEUE_GROUP, "multikueueclusters multikueueconfigs provisioningrequestconfigs")
    | reads("", "namespaces nodes")
    | reads("scheduling.k8s.io", "priorityclasses")
    | reads("node.k8s.io", "runtimeclasses")
    | reads("resource.k8s.io", "deviceclasses")
    | {(verb, "", "configmaps:kueue-manager-config") for verb in ("get", "list", "watch")}
    | ALL_POSITIONS
)
REVIEWS = {
    ("create", "authentication.k8s.io", "tokenreviews"),
    ("create", "authorization.k8s.io", "subjectaccessreviews"),
}
# Each ServiceAccount, where it lives, and all that it may do: a team's in its own namespace, the others anywhere.
GRANTS = {
    "kueue-board": (HOME, NAMESPACED | CLUSTER_SCOPED | REVIEWS),
    "kueue-board-cluster-queue-view": (HOME, reads(KUEUE_GROUP, "clusterqueues") | ALL_POSITIONS),
    "kueue-board-local-queue-view": (HOME, LOCAL_QUEUE_VIEW),
    "kueue-board-admin": (HOME, LIST_WORKLOADS | ALL_POSITIONS),
    "kueue-board-metrics": (HOME, {("get", "", "/metrics")}),
    "kueue-board-team": (TEAM, NAMESPACED),
    "kueue-board-team-view": (TEAM, LOCAL_QUEUE_VIEW),
    "kueue-board-user": (TEAM, LIST_WORKLOADS | LOCAL_POSITIONS),
}


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    cluster = new_module_cluster("zoo-v0.19.2")
    cluster.ensure_namespace(HOME)
    cluster.kubectl("apply", "-k", RBAC)
    cluster.kubectl("apply", "-n", TEAM, *(f"--filename={path}" for path in RBAC.glob("team-*.yaml")))
    return cluster


@pytest.fixture(scope="module")
def accounts(cluster):
    accounts = {name: Account(cluster, name, namespace) for name, (namespace, _) in GRANTS.items()}
    eventually(lambda: all(granted(account, TEAM) for account in accounts.values()), "RBAC to take effect")
    return accounts


def granted(account: Account, namespace: str) -> set:
    """What the API server says this token may do, beyond what it lets every ServiceAccount do."""

    def allowed(token: str) -> set:
        with account.plane.client(token) as client:
            path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
            status = client.post(path, json={"spec": {"namespace": namespace}}).json()["status"]
        assert not status["incomplete"]
        return rights(status["resourceRules"] + status["nonResourceRules"])

    return allowed(account.token) - allowed(Account(account.plane, "nobody").token)


def expected_positions(cluster, namespace: str | None = None) -> dict:
    return {
        (item["metadata"]["namespace"], item["metadata"]["ownerReferences"][0]["name"]): item["positionInClusterQueue"]
        for path, reply in cluster.recording.visibility.items()
        if "/clusterqueues/" in path
        for item in reply.get("items") or ()
        if namespace in (None, item["metadata"]["namespace"])
    }


def positions(rows: list[dict]) -> dict:
    listed = (row for row in rows if row["position_in_cluster_queue"] is not None)
    return {(row["namespace"], row["job"]): row["position_in_cluster_queue"] for row in listed}


@pytest.mark.parametrize("name", GRANTS)
def test_each_account_may_do_what_its_manifest_says_and_no_more(accounts, name):
    home, expected = GRANTS[name]
    assert granted(accounts[name], TEAM) == expected
    assert granted(accounts[name], OTHER_TEAM) == (set() if home == TEAM else expected)


def test_every_manifest_is_covered_here_and_binds_no_default_account():
    manifests = Manifests("\n---\n".join(path.read_text() for path in RBAC.glob("*.yaml")))
    bindings = manifests.of_kind("RoleBinding", "ClusterRoleBinding")
    assert {item["metadata"]["name"] for item in manifests.of_kind("ServiceAccount")} == set(GRANTS)
    assert {subject["name"] for binding in bindings for subject in binding["subjects"]} == set(GRANTS)


def test_the_kustomization_moves_accounts_and_bindings_together(cluster, tmp_path):
    kustomization = shutil.copytree(RBAC, tmp_path / "rbac") / "kustomization.yaml"
    kustomization.write_text(kustomization.read_text().replace(HOME, "elsewhere"))
    moved = cluster.kubectl("kustomize", kustomization.parent).stdout
    assert "namespace: elsewhere" in moved
    assert HOME not in moved


def test_the_full_role_reads_everything_and_callers_see_their_share(cluster, accounts, serve):
    admin, user, metrics = (accounts[f"kueue-board-{name}"].token for name in ("admin", "user", "metrics"))
    service = serve("--kubeconfig", accounts["kueue-board"].kubeconfig, "--auth", "kubernetes", token=admin)
    assert set(service.states().values()) == {"ok"}
    reply = service.table("pending-workloads")
    assert (positions(reply["rows"]), reply["meta"]["warning"]) == (expected_positions(cluster), None)

    assert {row["namespace"] for row in service.rows("workloads", token=user)} == {TEAM}
    assert positions(service.rows("pending-workloads", token=user)) == expected_positions(cluster, TEAM)
    assert [service.get("/metrics", token).status_code for token in (metrics, user)] == [200, 403]
    assert service.get("/v1/workloads", metrics).status_code == 403


@pytest.mark.parametrize(
    ("name", "namespace"),
    [("kueue-board-cluster-queue-view", None), ("kueue-board-local-queue-view", None), ("kueue-board-team-view", TEAM)],
)
def test_a_minimal_role_lists_what_is_pending_and_names_the_missing_right(cluster, accounts, serve, name, namespace):
    service = serve("--kubeconfig", accounts[name].kubeconfig, *(("--namespaces", namespace) if namespace else ()))
    reply = service.table("pending-workloads")
    assert positions(reply["rows"]) == expected_positions(cluster, namespace) != {}
    assert {row["cpu"] for row in reply["rows"]} == {None}
    assert all(word in reply["meta"]["warning"] for word in ("list", "workloads")), reply["meta"]["warning"]
    assert service.states()["workloads"] == "forbidden"


def test_a_role_in_one_namespace_is_enough_for_that_namespace(cluster, accounts, serve):
    service = serve("--kubeconfig", accounts["kueue-board-team"].kubeconfig, "--namespaces", TEAM)
    recorded = [item["metadata"] for item in cluster.recording.of_kind("Workload")]
    rows = service.rows("workloads")
    assert {row["name"] for row in rows} == {meta["name"] for meta in recorded if meta["namespace"] == TEAM}
    assert positions(rows) == expected_positions(cluster, TEAM)
    assert all(row["cpu"] for row in rows)
    assert service.get("/v1/cluster-queues").status_code == 403
