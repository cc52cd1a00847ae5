"""Listening, limits on a request, TLS and shutdown."""

import asyncio
import contextlib
import http.client
import json
import signal
import socket
import ssl

import httpx
import pytest
from starlette.responses import PlainTextResponse

from kueue_board.web import connection, server
from tests.support import recordings
from tests.support.certificates import Authority
from tests.support.service import eventually, run_cli

FILES = recordings.file_arguments("single-queue-v0.19.2")


@pytest.fixture(scope="module")
def service(module_serve):
    return module_serve(*FILES)


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), timeout=120)


def test_a_busy_port_gives_one_line(service):
    done = run_cli("serve", *FILES, "--port", service.port)
    said = f"kueue-board: port {service.port} on 127.0.0.1 is already in use; choose another with --port\n"
    assert (done.returncode, done.stdout, done.stderr) == (1, "", said)


@pytest.mark.parametrize(
    ("opening", "piece"),
    [
        (b"GET /healthz HTTP/1.1\r\nX-Long: ", b"a"),
        (b"GET /healthz HTTP/1.1\r\n", b"X-Many: a\r\n"),
        (b"GET /healthz?", b"a"),
        (b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-Trailer: ", b"a"),
    ],
    ids=["one-header", "many-headers", "address", "trailer"],
)
def test_an_endless_request_is_cut_off(opening, piece, service):
    with connect(service.port) as client, pytest.raises(ConnectionError):
        client.sendall(opening)
        # Far more than the sockets' buffers hold.
        for _ in range(64):
            client.sendall(piece * (2**20 // len(piece)))
    assert service.get("/healthz").status_code == 200


def test_the_limit_is_named_and_holds_for_each_request_anew(service):
    for _ in range(3):
        assert service.get("/healthz", headers={"Cookie": "a" * 100_000}).status_code == 200
    with connect(service.port) as client, http.client.HTTPResponse(client) as reply:
        client.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: ".ljust(connection.LONGEST_REQUEST + 1, b"a"))
        reply.begin()
        assert (reply.status, json.load(reply)) == (431, {"error": "the request is longer than 131072 bytes"})


@pytest.mark.parametrize("sent", [b"", b"GET / HTTP/1.1\r\nX-Slow: "])
def test_a_request_that_never_ends_loses_its_connection(sent, monkeypatch):
    monkeypatch.setattr(connection, "REQUEST_SECONDS", 0.2)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    async def wait_for_the_end(listener):
        serving = asyncio.create_task(server.run_server(PlainTextResponse("ok"), listener, None))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writer.write(sent)
        try:
            return await asyncio.wait_for(reader.read(), 60)
        finally:
            writer.close()
            serving.cancel()

    with server.listen("127.0.0.1", 0) as listener:
        assert asyncio.run(wait_for_the_end(listener)) == b""


def refuses_connections(port: int) -> bool:
    with contextlib.suppress(ConnectionError), connect(port):
        return False
    return True


def test_sigterm_lets_a_request_finish_and_does_not_wait_for_idle_connections(serve, tmp_path):
    saved = tmp_path / "backlog.json"
    saved.write_text(json.dumps({"kind": "List", "items": recordings.backlog(8000).objects}))
    service = serve("--from-file", saved)
    with socket.socket() as client, connect(service.port) as idle:
        # A reply of several megabytes and a small window, so that the reply is under way for as long as we like.
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        client.connect(("127.0.0.1", service.port))
        client.sendall(b"GET /v1/workloads?limit=8000 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with http.client.HTTPResponse(client) as reply:
            reply.begin()
            service.process.popen.terminate()
            eventually(lambda: refuses_connections(service.port), "the port to close")
            assert (idle.recv(1), service.process.popen.poll()) == (b"", None)
            assert len(json.load(reply)["rows"]) == 8000
        assert service.process.popen.wait(120) == 0
    assert service.output.splitlines() == [f"kueue-board is at {service.url}"]


def test_a_renewed_certificate_is_taken_up_and_half_a_pair_is_not(serve, tmp_path):
    old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
    used, renewed = old.serving(), new.serving()
    service = serve(*FILES, "--tls-cert", used.cert, "--tls-key", used.key, verify=old.trust())

    def trusted_by(trust: ssl.SSLContext) -> bool:
        with contextlib.suppress(httpx.ConnectError):
            return httpx.get(f"{service.url}/healthz", verify=trust, trust_env=False, timeout=120).is_success
        return False

    renewed.cert.replace(used.cert)
    eventually(lambda: "The last certificate stays in use" in service.output, "the half pair to be noticed")
    assert trusted_by(old.trust())
    renewed.key.replace(used.key)
    eventually(lambda: trusted_by(new.trust()), "the new certificate")
