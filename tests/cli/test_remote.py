"""`--url`, against a server that answers as it is told."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from kueue_board.cli.clients import reply_of
from kueue_board.cli.clients.remote import Remote
from kueue_board.model.errors import BoardError
from kueue_board.sources.kube.credentials import Credentials
from tests.support.processes import free_port
from tests.support.service import run_cli

EMPTY = b'{"meta":{},"rows":[]}'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.tokens.append(self.headers["Authorization"])
        status, headers, body = self.server.reply
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.reply, server.url = [], (200, {}, EMPTY), f"http://127.0.0.1:{server.server_port}"
        server.tokens = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_proxy_is_used_for_all_but_loopback(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    for url in (server.url, "http://board.invalid/under/"):
        assert reply_of(Remote(url), "workloads", [("job", "a+b&c d")])["rows"] == []
    path = "/v1/workloads?job=a%2Bb%26c+d"
    assert server.asked == [path, f"http://board.invalid/under{path}"]


def test_a_csv_reply_brings_its_meta_in_headers(server):
    warning = "long " * 3000 + "warning"
    headers = {"Content-Type": "text/csv; charset=utf-8", "X-Warning": warning, "X-Total-Count": 7}
    server.reply = 200, {**headers, "X-Truncated": "true"}, b"job\r\n"
    meta = Remote(server.url).body("workloads", ()).meta
    assert meta == {"warning": warning, "scope": None, "truncated": True, "total": 7}


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((302, {"Location": "/elsewhere"}, b""), "answered 302: its reply is not one of kueue-board's"),
        ((401, {}, b'{"error":"no token"}'), "answered 401: no token; set KUEUE_BOARD_TOKEN"),
        ((200, {}, b"<html>"), "did not answer as kueue-board does"),
        ((200, {"Content-Length": 999}, EMPTY), "cannot be reached: .*not completed"),
    ],
)
def test_a_wrong_reply_is_named_and_no_redirect_is_followed(reply, said, server):
    server.reply = reply
    with pytest.raises(BoardError, match=said):
        reply_of(Remote(server.url), "workloads", ())
    assert len(server.asked) == 1


def test_a_compressed_reply_is_read_and_a_damaged_one_is_named(server):
    server.reply = 200, {"Content-Encoding": "gzip"}, gzip.compress(EMPTY)
    assert reply_of(Remote(f"{server.url}/über uns"), "workloads", ())["rows"] == []
    assert server.asked == ["/%C3%BCber%20uns/v1/workloads"]
    server.reply = 200, {"Content-Encoding": "gzip"}, gzip.compress(EMPTY)[:-9]
    with pytest.raises(BoardError, match="cannot be reached: Compressed file ended"):
        reply_of(Remote(server.url), "workloads", ())


def test_a_closed_port_is_named():
    with pytest.raises(BoardError, match=r"cannot be reached: Connection refused$"):
        reply_of(Remote(f"http://127.0.0.1:{free_port()}"), "workloads", ())


def write_kubeconfig(folder, user):
    config = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    path = folder / "kubeconfig"
    path.write_text(yaml.safe_dump(config))
    return str(path)


def test_the_kubeconfigs_token_is_sent_only_when_asked_for(server, tmp_path):
    kubeconfig = write_kubeconfig(tmp_path, {"token": "mine"})
    asked = ("get", "workloads", "-o", "json", "--kubeconfig", kubeconfig)
    run_cli(*asked, "--url", server.url)
    run_cli(*asked, "--use-kubeconfig-token", env={"KUEUE_BOARD_URL": server.url, "KUEUE_BOARD_TOKEN": "other"})
    assert server.tokens == [None, "Bearer mine"]


def test_the_kubeconfigs_token_needs_https_or_loopback(tmp_path):
    credentials = Credentials(write_kubeconfig(tmp_path, {"token": "mine"}))
    for url in ("http://board.invalid", "http://localhost.invalid", "http://127.0.0.1.invalid"):
        with pytest.raises(BoardError, match="only over HTTPS or to loopback"):
            Remote(url, credentials=credentials)
    for url in ("https://board.invalid", "http://localhost:1", "http://[::1]:1"):
        Remote(url, credentials=credentials)


def test_the_kubeconfigs_token_does_not_follow_a_redirect(server, tmp_path):
    server.reply = 307, {"Location": f"{server.url}/elsewhere"}, b""
    credentials = Credentials(write_kubeconfig(tmp_path, {"token": "mine"}))
    with pytest.raises(BoardError, match="answered 307"):
        reply_of(Remote(server.url, credentials=credentials), "workloads", ())
    assert server.tokens == ["Bearer mine"]


def test_a_refused_token_is_read_again(server, tmp_path):
    remote = Remote(server.url, credentials=Credentials(write_kubeconfig(tmp_path, {"token": "old"})))
    reply_of(remote, "workloads", ())
    write_kubeconfig(tmp_path, {"token": "new"})
    server.reply = 401, {}, b'{"error":"not valid"}'
    with pytest.raises(BoardError, match=r"answered 401: not valid$"):
        reply_of(remote, "workloads", ())
    assert server.tokens == ["Bearer old", "Bearer old", "Bearer new"]


@pytest.mark.parametrize(
    ("user", "said"),
    [
        ({}, "has no token"),
        ({"username": "me", "password": "secret"}, "has no token"),
        ({"token": "mine", "as": "another"}, "impersonates another"),
    ],
)
def test_nothing_but_the_users_own_token_is_sent(user, said, server, tmp_path):
    with pytest.raises(BoardError, match=said):
        reply_of(Remote(server.url, credentials=Credentials(write_kubeconfig(tmp_path, user))), "workloads", ())
    assert server.asked == []
