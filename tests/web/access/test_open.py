"""`--auth none`, and what guards every mode."""

import json

import click
import pytest

from kueue_board.cli.commands.serve import serve as serve_command
from tests.support import recordings
from tests.support.service import run_cli

FILES = recordings.file_arguments("single-queue-v0.19.2")
PATHS = ("/", "/v1/workloads", "/v1/workloads?format=csv", "/metrics", "/openapi.json")


@pytest.fixture(scope="module")
def service(module_serve):
    return module_serve(*FILES, "--allowed-hosts", "Board.Example,fd00::1")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        *(
            (("--host", host), "would see every namespace: choose --auth token, --auth kubernetes or --auth none")
            for host in ("0.0.0.0", "::", "", "192.0.2.1", "board.example")
        ),
        (("--auth", "token"), "--auth token and --token-file go together"),
        (("--token-file", "token"), "--auth token and --token-file go together"),
        (("--token-audience", "a"), "only for --auth kubernetes"),
        (("--token-header", "X-Id-Token"), "needs --auth token or --auth kubernetes"),
        (("--tls-cert", "cert"), "--tls-cert and --tls-key go together"),
    ],
)
def test_flags_that_would_leave_it_open_by_mistake_are_refused(monkeypatch, flags, reason):
    monkeypatch.setattr("kueue_board.cli.service.listen", lambda *_: pytest.fail("it went on to listen"))
    with pytest.raises(click.UsageError, match=reason):
        serve_command.main([*FILES, *flags], standalone_mode=False)


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST.:80", "127.0.0.2:1", "[::1]:8080", "board.example:443", "[fd00::1]:8080"]
)
def test_loopback_and_allowed_hosts_are_answered(service, host):
    assert {service.get(path, headers={"Host": host}).status_code for path in PATHS} == {200}


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example", "a.board.example", "fd00", ""]
)
def test_any_other_host_gets_only_the_probes(service, host):
    headers = {"Host": host, "X-Forwarded-Host": "localhost"}
    for reply in (service.get(path, headers=headers) for path in PATHS):
        assert (reply.status_code, "--allowed-hosts" in reply.text) == (403, True)
    assert {service.get(path, headers=headers).status_code for path in ("/healthz", "/readyz")} == {200}


def test_every_reply_has_the_policy_and_none_invites_another_origin(service):
    origin = {"Origin": "https://other.example", "Access-Control-Request-Method": "GET"}
    replies = [service.get(path, headers=origin) for path in (*PATHS, "/nowhere", "/v1/workloads?limit=x")]
    replies += [service.http.request(method, "/v1/workloads", headers=origin) for method in ("OPTIONS", "POST")]
    replies += [service.get("/", headers={"Host": "other.example"}), service.get("/", search="x" * 40_000)]
    assert {reply.status_code for reply in replies} == {200, 400, 403, 404, 405, 414}
    for reply in replies:
        policy = reply.headers["content-security-policy"]
        assert ("default-src 'none'" in policy, "script-src" in policy, "unsafe" in policy) == (True, False, False)
        assert (reply.headers["cache-control"], reply.headers["x-content-type-options"]) == ("no-store", "nosniff")
        assert [name for name in reply.headers if name.startswith(("access-control", "set-cookie"))] == []


def test_the_command_line_needs_no_token(service):
    assert json.loads(run_cli("get", "workloads", "-o", "json", "--url", service.url).stdout)["meta"]["total"] == 6
