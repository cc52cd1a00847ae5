"""Small servers in front of a real API server: one that logs and spoils requests, and a plain CONNECT tunnel."""

import contextlib
import http.client
import http.server
import io
import json
import select
import socket
import ssl
import threading
import time
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tests.support.control_plane import ControlPlane


class Seen(NamedTuple):
    path: str
    query: dict[str, str]
    authorization: str | None
    at: float

    @property
    def resource(self) -> str:
        return self.path.rpartition("/")[2]

    def lists(self, resource: str) -> bool:
        return self.resource == resource and "watch" not in self.query

    def watches(self, resource: str) -> bool:
        return self.resource == resource and "watch" in self.query


@dataclass
class Fault:
    matches: Callable[[Seen], bool]
    act: Callable[["_Forwarder"], None]
    times: float
    hits: int = 0

    def lift(self) -> None:
        self.times = 0


def _status(code: int, message: str) -> dict:
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message}


def refuse(code: int, message: str = "failing on purpose", retry_after: int | None = None):
    headers = {"Retry-After": str(retry_after)} if retry_after else {}
    return lambda request: request.answer(code, json.dumps(_status(code, message)).encode(), headers)


def answer(body: bytes):
    return lambda request: request.answer(200, body)


def error_event(code: int, message: str = "failing on purpose"):
    """A watch that opens and then fails, which is how the API server usually says 410."""
    return answer(json.dumps({"type": "ERROR", "object": _status(code, message)}).encode() + b"\n")


def cut_short(request) -> None:
    """Hang up half way through the first piece of the real reply."""
    request.forward(cut=True)


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address) -> None:
        """Either side may hang up at any time."""


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args) -> None:
        """Keep quiet."""


class Proxy(_Server):
    """Use it with `with`. `seen` logs each request, and `kubeconfig()` leads through it."""

    def __init__(self, plane: ControlPlane):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.plane, self.trust = plane, plane.authority.trust()
        self.seen: list[Seen] = []
        self.watches: dict[socket.socket, Seen] = {}
        """The watches that the API server has answered, and that are still open."""
        self.watches_ended_at = 0.0
        self._faults: list[Fault] = []
        self._lock = threading.Lock()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*plane.serving)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __exit__(self, *_):
        super().__exit__()
        self.end_watches()

    def kubeconfig(self, user: dict | None = None, namespace: str | None = None):
        server = f"https://127.0.0.1:{self.server_port}"
        return self.plane.write_kubeconfig(user or {"token": self.plane.token}, namespace, server=server)

    def spoil(self, matches: Callable[[Seen], bool], act, times: float = float("inf")) -> Fault:
        self._faults.append(fault := Fault(matches, act, times))
        return fault

    def end_watches(self) -> None:
        """End each open watch in good order, as its timeout would, so that a test need not wait for that."""
        self.watches_ended_at = time.monotonic()
        for upstream in list(self.watches):
            _end(upstream)

    def answered_watches(self, resource: str) -> int:
        return sum(1 for request in list(self.watches.values()) if request.watches(resource))

    def lift_all(self) -> None:
        for fault in self._faults:
            fault.lift()

    def fault_for(self, request: Seen) -> Fault | None:
        with self._lock:
            self.seen.append(request)
            fault = next((each for each in self._faults if each.hits < each.times and each.matches(request)), None)
            if fault:
                fault.hits += 1
            return fault


class _Forwarder(_Handler):
    def do_GET(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        self.seen = Seen(url.path, query, self.headers["Authorization"], time.monotonic())
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        fault = self.server.fault_for(self.seen)
        (fault.act if fault else _Forwarder.forward)(self)

    do_POST = do_GET

    def answer(self, code: int, body: bytes, headers=None) -> None:
        """Send the reply in one write. A watch whose body came late would pass for a quiet one."""
        connection, self.wfile = self.wfile, io.BytesIO()
        self._begin(code, {"Content-Type": "application/json", "Content-Length": str(len(body)), **(headers or {})})
        head, self.wfile = self.wfile.getvalue(), connection
        self.wfile.write(head + body)

    def forward(self, cut: bool = False) -> None:
        upstream = http.client.HTTPSConnection("127.0.0.1", self.server.plane.port, context=self.server.trust)
        headers = {name: self.headers[name] for name in ("Accept", "Authorization", "Content-Type")}
        with contextlib.closing(upstream):
            upstream.request(self.command, self.path, self.body or None, _given(headers))
            watch = upstream.sock if "watch" in self.seen.query else None
            try:
                with upstream.getresponse() as reply:
                    if watch:
                        self._note_watch(watch)
                    self._relay(reply, cut)
            finally:
                self.server.watches.pop(watch, None)

    def _note_watch(self, upstream: socket.socket) -> None:
        self.server.watches[upstream] = self.seen
        if self.seen.at < self.server.watches_ended_at:  # It was on its way when the others were ended.
            _end(upstream)

    def _relay(self, reply: http.client.HTTPResponse, cut: bool) -> None:
        headers = {name: reply.headers[name] for name in ("Content-Type", "Retry-After")}
        self._begin(reply.status, {**_given(headers), "Transfer-Encoding": "chunked"})
        # Reading a watch that `end_watches` has shut raises an SSLError, or on Python 3.13 a plain OSError.
        with contextlib.suppress(http.client.IncompleteRead, OSError):
            while piece := reply.read1(2**16):
                self.wfile.write(b"%x\r\n%s" % (len(piece), piece[: len(piece) // 2] if cut else piece + b"\r\n"))
                if cut:
                    self.close_connection = True
                    return
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, code: int, headers: dict) -> None:
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _end(upstream: socket.socket) -> None:
    with contextlib.suppress(OSError):
        socket.socket.shutdown(upstream, socket.SHUT_RDWR)


def _given(headers: dict) -> dict:
    return {name: value for name, value in headers.items() if value}


class Tunnel(_Server):
    """An HTTP proxy that leads every CONNECT to this API server. `asked` logs each address and proxy credential."""

    def __init__(self, plane: ControlPlane):
        super().__init__(("127.0.0.1", 0), _Connector)
        self.plane, self.url = plane, f"http://127.0.0.1:{self.server_port}"
        self.asked: list[tuple[str, str | None]] = []


class _Connector(_Handler):
    def do_CONNECT(self) -> None:
        self.server.asked.append((self.path, self.headers["Proxy-Authorization"]))
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", self.server.plane.port)) as upstream:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: upstream, upstream: self.connection}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(2**16)):
                        return
                    other[ready].sendall(data)
