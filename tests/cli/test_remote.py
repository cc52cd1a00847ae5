"""`--url`, against a server that answers as it is told."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kueue_board.cli.clients import reply_of
from kueue_board.cli.clients.remote import Remote
from kueue_board.model.errors import BoardError
from tests.support.processes import free_port

EMPTY = b'{"meta":{},"rows":[]}'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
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
    assert Remote(server.url).body("workloads", ()).meta == {"warning": warning, "truncated": True, "total": 7}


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


def test_a_closed_port_is_named():
    with pytest.raises(BoardError, match=r"cannot be reached: Connection refused$"):
        reply_of(Remote(f"http://127.0.0.1:{free_port()}"), "workloads", ())
