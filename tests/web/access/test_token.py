"""`--auth token`, and TLS."""

import base64
import json
import os
import threading

import httpx
import pytest

from tests.support import recordings
from tests.support.certificates import Authority
from tests.support.service import eventually, run_cli

FILES = recordings.file_arguments("single-queue-v0.19.2")
TOKEN = "open:sesame/4Xq="
GUARDED = ("/", "/v1/workloads", "/v1/status", "/openapi.json", "/metrics")


def with_token(path):
    return (*FILES, "--auth", "token", "--token-file", path, "--log-level", "debug")


def basic(credentials: bytes):
    return f"Basic {base64.b64encode(credentials).decode()}"


@pytest.fixture(scope="module")
def token_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("token") / "token"
    path.write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    return path


@pytest.fixture(scope="module")
def service(module_serve, token_file):
    return module_serve(*with_token(token_file), "--token-header", "X-Token", wait="ready")


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": f"Bearer {TOKEN}"},
        {"Authorization": f"bearer   {TOKEN}"},
        {"Authorization": basic(f":{TOKEN}".encode())},
        {"Authorization": basic(f"zoë:{TOKEN}".encode("latin-1"))},
        {"X-Token": TOKEN, "Authorization": "Bearer somebody-elses"},
        {"X-Token": f"Bearer {TOKEN}"},
        {"X-Token": "", "Authorization": f"Bearer {TOKEN}"},
    ],
)
def test_the_token_opens_everything(service, headers):
    assert {service.get(path, headers=headers).status_code for path in GUARDED} == {200}
    assert len(service.rows("workloads", headers=headers)) == 6


@pytest.mark.parametrize(
    "headers",
    [
        [],
        *([("Authorization", value)] for value in ("Bearer", TOKEN, f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x")),
        *(
            [("Authorization", value)]
            for value in ("Basic ***", basic(b"a:\xff"), basic(TOKEN.encode()), b"Bearer \xe9")
        ),
        [("Authorization", f"Bearer {TOKEN}"), ("Authorization", "Bearer other")],
        [("Authorization", f"Bearer {TOKEN}"), ("X-Token", "wrong")],
        [("Cookie", f"token={TOKEN}")],
    ],
)
def test_anything_else_is_401(service, headers):
    for path in GUARDED:
        reply = service.http.get(path, headers=headers, params={"access_token": TOKEN})
        assert (reply.status_code, reply.headers["www-authenticate"][:5]) == (401, "Basic"), path
        assert "sesame" not in reply.text
    assert service.http.get("/readyz", headers=headers).status_code == 200
    assert "sesame" not in service.output


def test_a_secret_that_is_swapped_counts_at_once_and_a_lost_one_locks_all_out(serve, tmp_path):
    def mount(token):
        """As the kubelet does: a new folder, and one link replaced."""
        (folder := tmp_path / f"..{token}").mkdir()
        (folder / "token").write_text(token)
        os.utime(folder / "token", (0, 0))
        (tmp_path / "..next").symlink_to(folder)
        (tmp_path / "..next").replace(tmp_path / "..data")

    def statuses():
        return [service.get("/v1/workloads", token).status_code for token in ("token-1", "token-2")]

    mount("token-1")
    (path := tmp_path / "token").symlink_to("..data/token")
    service = serve(*with_token(path), wait="ready")
    assert statuses() == [200, 401]
    mount("token-2")
    assert statuses() == [401, 200]
    path.write_text("\n")
    assert statuses() == [503, 503]
    path.unlink()
    assert statuses() == [503, 503]
    path.write_text("token-1")
    assert statuses() == [200, 401]
    assert service.output.count("Nobody is let in") == 1


def test_the_token_may_come_through_a_pipe(serve, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(TOKEN,), daemon=True).start()
    service = serve(*with_token(pipe), wait="ready")
    assert [service.get("/v1/workloads", token).status_code for token in (TOKEN, "wrong")] == [200, 401]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(None, "cannot be read: No such file"), (b" \n", "is empty"), (b"sesame\nsesame", "must hold one line of ASCII")],
)
def test_a_bad_token_file_stops_the_start(tmp_path, contents, cause):
    if contents:
        (tmp_path / "token").write_bytes(contents)
    ended = run_cli("serve", "--port", 0, *with_token(tmp_path / "token"))
    assert (ended.returncode, cause in ended.stderr, "sesame" in ended.stderr) == (1, True, False), ended.stderr


def test_a_whole_header_in_place_of_its_name_is_refused_and_not_repeated(token_file):
    ended = run_cli("serve", "--port", 0, *with_token(token_file), "--token-header", f"X-Token: {TOKEN}")
    assert (ended.returncode, "only the name of a header" in ended.stderr, TOKEN in ended.stderr) == (1, True, False)


def test_the_command_line_takes_the_token_from_its_variable_only(service):
    def get(url=service.url, **env):
        return run_cli("get", "workloads", "-o", "json", "--url", url, env=env)

    assert json.loads(get(KUEUE_BOARD_TOKEN=TOKEN).stdout)["meta"]["total"] == 6
    for refused in (get(), get(KUEUE_BOARD_TOKEN="sesame"), get(service.url.replace("//", "//me:sesame@"))):
        assert (refused.returncode, "KUEUE_BOARD_TOKEN" in refused.stderr) == (1, True), refused.stderr
        assert "sesame" not in refused.stderr


def test_tls_is_served_and_a_renewed_certificate_is_taken_up(serve, token_file, tmp_path_factory):
    def trusted_by(authority):
        try:
            return httpx.get(f"{service.url}/healthz", verify=authority.trust(), trust_env=False).is_success
        except httpx.ConnectError:
            return False

    first, second = (Authority(tmp_path_factory.mktemp("authority")) for _ in range(2))
    pair, renewed = first.serving(), second.serving()
    flags = (*with_token(token_file), "--tls-cert", pair.cert, "--tls-key", pair.key)
    service = serve(*flags, token=TOKEN, verify=first.trust())
    assert (trusted_by(first), trusted_by(second)) == (True, False)
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://127.0.0.1:{service.port}/healthz", trust_env=False)

    asking = ("get", "workloads", "--url", service.url)
    assert run_cli(*asking, "--ca-file", first.cert, env={"KUEUE_BOARD_TOKEN": TOKEN}).returncode == 0
    assert "certificate verify failed" in run_cli(*asking, env={"KUEUE_BOARD_TOKEN": TOKEN}).stderr

    mismatched = run_cli("serve", "--port", 0, *FILES, "--tls-cert", pair.cert, "--tls-key", renewed.key)
    assert (mismatched.returncode, "not a PEM certificate and its" in mismatched.stderr) == (1, True)
    for old, new in zip(pair, renewed, strict=True):
        old.write_bytes(new.read_bytes())
    eventually(lambda: trusted_by(second), "the new certificate")


def test_a_wrong_token_is_told_where_the_right_one_is(service):
    said = service.get("/v1/workloads", "wrong").json()["error"]
    assert "expired" in said and "administrator" in said and "kubectl" not in said
