"""`--auth kubernetes` over HTTP, with real RBAC and ServiceAccount tokens."""

import base64
import json

import pytest

from tests.support import recordings
from tests.support.accounts import Account, rule
from tests.support.kinds import KUEUE_GROUP
from tests.support.service import eventually, run_cli
from tests.web.access import rights
from tests.web.access.rights import ALL_POSITIONS, LIST_WORKLOADS, LOCAL_POSITIONS, SCRAPE

ZOO = "zoo-v0.19.2"
GUARDED = ("/", "/v1/workloads", "/v1/status", "/v1/tables", "/v1/nonsense", "/openapi.json", "/metrics")
MODE = ("--auth", "kubernetes", "--log-level", "debug")


@pytest.fixture(scope="module")
def cluster(recorded_cluster):
    return recorded_cluster(ZOO)


@pytest.fixture(scope="module")
def service(cluster, module_serve):
    return module_serve("--kubeconfig", cluster.kubeconfig, *MODE, "--token-header", "X-Id-Token", wait="ready")


@pytest.fixture(scope="module")
def tenant(cluster):
    return rights.tenant_of(cluster, "vision")


@pytest.fixture(scope="module")
def everywhere(cluster):
    return {item["metadata"]["namespace"] for item in cluster.recording.of_kind("Workload")}


def seen(service, token=None, **options):
    return {row["namespace"] for row in service.rows("workloads", token=token, **options)}


@pytest.mark.parametrize("token", [None, "wrong", "two words", "x" * 40_000], ids=["none", "wrong", "words", "long"])
def test_no_token_or_a_wrong_one_is_401(service, token):
    for path in GUARDED:
        reply = service.get(path, token)
        assert (reply.status_code, reply.headers.get("www-authenticate", "")[:5]) == (401, "Basic"), path
    assert [service.get(path, token).status_code for path in ("/healthz", "/readyz")] == [200, 200]


@pytest.mark.parametrize(
    ("rules", "namespace"),
    [
        ([rule("", "pods")], None),
        ([LIST_WORKLOADS], None),
        ([ALL_POSITIONS, LOCAL_POSITIONS], None),
        ([LOCAL_POSITIONS, rule(KUEUE_GROUP, "workloads", "get watch")], "vision"),
        ([ALL_POSITIONS, LIST_WORKLOADS], "vision"),
    ],
)
def test_a_valid_token_without_both_rights_is_403_and_is_told_them(cluster, service, rules, namespace):
    account = rights.holder(cluster, *rules, namespace=namespace)
    assert {service.get(path, account.token).status_code for path in GUARDED} == {403}
    said = service.get("/v1/workloads", account.token, namespace="vision").json()["error"]
    assert all(words in said for words in (account.user, "get on localqueues/pendingworkloads", "list on workloads"))


def test_each_caller_sees_what_its_rights_cover(cluster, service, tenant, everywhere):
    assert seen(service, rights.administrator(cluster).token) == everywhere
    assert seen(service, rights.tenant_of(cluster, None).token) == everywhere
    assert seen(service, tenant.token) == seen(service, tenant.token, namespace="vision,speech") == {"vision"}
    assert seen(service, tenant.token, namespace="speech") == set()
    two = rights.tenant_of(cluster, "etl")
    two.grant(LIST_WORKLOADS, LOCAL_POSITIONS, namespace="nlp")
    two.grant(LIST_WORKLOADS, namespace="speech")
    assert seen(service, two.token) == seen(service, two.token, namespace=",".join([*everywhere, *"abcdefgh"]))
    assert seen(service, two.token) == {"etl", "nlp"}


def test_rights_that_come_from_a_group_count(cluster, service):
    member = Account(cluster, namespace="kube-public")
    binding = Account(cluster).grant(LIST_WORKLOADS, LOCAL_POSITIONS, namespace="hpc")
    cluster.patch(binding, {"subjects": [{"kind": "Group", "name": "system:serviceaccounts:kube-public"}]})
    eventually(lambda: member.may("list", "workloads", KUEUE_GROUP, "hpc"), "RBAC to take effect")
    assert seen(service, member.token) == {"hpc"}


def test_metrics_are_for_scrapers_and_administrators(cluster, service, tenant):
    scraper, all_teams = rights.holder(cluster, SCRAPE), rights.tenant_of(cluster, None)
    callers = (scraper, rights.administrator(cluster), tenant, all_teams)
    assert [service.get("/metrics", each.token).status_code for each in callers] == [200, 200, 403, 403]
    assert "get on the non-resource URL /metrics" in service.get("/metrics", tenant.token).text
    assert service.get("/v1/workloads", scraper.token).status_code == 403


def test_the_token_may_be_a_password_or_in_the_named_header_which_wins(cluster, service, tenant):
    basic = base64.b64encode(f"anyone:{tenant.token}".encode()).decode()
    assert seen(service, headers={"Authorization": f"Basic {basic}"}) == {"vision"}
    administrator = rights.administrator(cluster).token
    assert seen(service, administrator, headers={"X-Id-Token": tenant.token}) == {"vision"}
    assert service.get("/v1/workloads", administrator, {"X-Id-Token": "wrong"}).status_code == 401


def test_headers_cannot_say_who_the_caller_is(service, tenant):
    claims = {"Impersonate-Group": "system:masters", "X-Remote-Group": "system:masters", "X-Remote-User": "admin"}
    assert seen(service, tenant.token, headers=claims) == {"vision"}
    assert service.get("/v1/workloads", headers=claims).status_code == 401


def test_an_audience_is_required_where_it_is_set(cluster, service, serve, tenant):
    flags = (*recordings.file_arguments(ZOO), "--kubeconfig", cluster.kubeconfig, *MODE)
    strict = serve(*flags, "--token-audience", "kueue-board,grafana", wait="ready")
    for_us = tenant.new_token("grafana")
    assert seen(strict, for_us) == {"vision"}
    # The API server says yes to a static token, and for its own audience.
    for token in (tenant.token, tenant.new_token("vault"), cluster.token):
        assert strict.get("/v1/workloads", token).status_code == 401
    assert service.get("/v1/workloads", for_us).status_code == 401


@pytest.mark.parametrize(
    ("granted", "missing"),
    [
        (rule("authorization.k8s.io", "subjectaccessreviews", "create"), "tokenreviews.authentication.k8s.io"),
        (rule("authentication.k8s.io", "tokenreviews", "create"), "subjectaccessreviews.authorization.k8s.io"),
    ],
)
def test_a_service_that_may_not_review_lets_nobody_in_and_says_why(cluster, serve, granted, missing):
    kubeconfig = rights.holder(cluster, granted).kubeconfig
    service = serve(*recordings.file_arguments(ZOO), "--kubeconfig", kubeconfig, *MODE, wait="ready")
    for path in GUARDED:
        reply = service.get(path, cluster.token)
        assert (reply.status_code, missing in reply.text, cluster.token in reply.text) == (503, True, False), path
    assert service.output.count(f"creating {missing} failed: forbidden") == 1
    assert cluster.token[:8] not in service.output


def test_the_command_line_asks_with_the_callers_token(cluster, service, tenant):
    def run(token, *arguments):
        return run_cli(*arguments, "--url", service.url, env={"KUEUE_BOARD_TOKEN": token})

    rows = json.loads(run(tenant.token, "get", "workloads", "-o", "json").stdout)["rows"]
    assert {row["namespace"] for row in rows} == {"vision"}
    waiting = next(row for row in rows if row["reason"] == "WaitingForQuota")
    assert "WaitingForQuota" in run(tenant.token, "why", waiting["job"], "-n", "vision").stdout
    nobody = Account(cluster).token
    refused = run(nobody, "get", "workloads")
    assert (refused.returncode, "answered 403" in refused.stderr, nobody in refused.stderr) == (1, True, False)


def test_no_token_reaches_the_log_or_a_reply(cluster, service, tenant):
    tokens = (tenant.token, Account(cluster).token, tenant.token[:-4])
    replies = [service.get(path, token) for token in tokens for path in GUARDED]
    replies += [service.get("/v1/workloads", token, access_token=tenant.token) for token in (None, tenant.token)]
    assert {reply.status_code for reply in replies} == {200, 400, 401, 403, 404}
    written = service.output + service.get("/metrics", cluster.token).text
    written += "".join(f"{reply.headers} {reply.text}" for reply in replies)
    assert not any(part[:20] in written for token in tokens for part in token.split("."))


def test_a_refusal_says_how_to_get_a_token_or_which_role_to_ask_for(cluster, service):
    def said(path, token=None):
        return service.get(path, token).text

    assert "expired" in said("/v1/workloads", "wrong")
    assert all("kubectl create token" in said(path, token) for path in ("/", "/v1/jobs") for token in (None, "wrong"))
    nobody = Account(cluster).token
    assert "kueue-board-user" in said("/v1/workloads", nobody) and "kueue-board-metrics" in said("/metrics", nobody)
