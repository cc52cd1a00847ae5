"""A stand-in for Kueue's visibility server that gives recorded replies, with Kueue's limit and offset rules."""

import http.server
import json
import ssl
import threading
import urllib.parse
from typing import NamedTuple

from tests.support.certificates import KeyPair
from tests.support.kinds import VISIBILITY_GROUP

DEFAULT_LIMIT, MAX_LIMIT = 1000, 100_000


class Call(NamedTuple):
    path: str
    query: dict[str, str]
    user: str | None


class Visibility(http.server.ThreadingHTTPServer):
    """Change `replies` (by path) at any time. `calls` logs each request for pending Workloads."""

    request_queue_size = 128

    def __init__(self, replies: dict[str, dict], serving: KeyPair):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = dict(replies)
        self.calls: list[Call] = []
        self.failures: dict[str | None, int] = {}
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*serving)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def fail(self, status: int = 500, queue: str | None = None) -> None:
        """Answer with an error for every queue, or for the ClusterQueue and LocalQueues of one name."""
        self.failures[queue] = status

    def recover(self) -> None:
        self.failures.clear()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address) -> None:
        """A client that hangs up is no news."""


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        parts = url.path.strip("/").split("/")
        if parts[:2] == ["apis", VISIBILITY_GROUP] and len(parts) == 3:
            self._reply(200, _discovery(parts[2]))
        elif parts[-1] == "pendingworkloads":
            query = dict(urllib.parse.parse_qsl(url.query))
            self.server.calls.append(Call(url.path, query, self.headers.get("X-Remote-User")))
            self._pending(url.path, parts[-3].removesuffix("s"), parts[-2], query)
        else:
            self._reply(404, {})

    def _pending(self, path: str, kind: str, queue: str, query: dict[str, str]) -> None:
        failure = {"kind": "Status", "apiVersion": "v1", "status": "Failure"}
        recorded = self.server.replies.get(path, {})
        if status := self.server.failures.get(queue) or self.server.failures.get(None):
            self._reply(status, {**failure, "code": status, "message": "failing on purpose"})
        elif "items" not in recorded:
            details = {"name": queue, "group": VISIBILITY_GROUP, "kind": kind}
            message = f'{kind}.{VISIBILITY_GROUP} "{queue}" not found'
            self._reply(404, {**failure, "code": 404, "reason": "NotFound", "message": message, "details": details})
        else:
            offset, limit = int(query.get("offset", 0)), min(int(query.get("limit", 0)) or DEFAULT_LIMIT, MAX_LIMIT)
            self._reply(200, {**recorded, "items": (recorded["items"] or [])[offset : offset + limit]})

    def _reply(self, status: int, document: dict) -> None:
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args) -> None:
        """Keep quiet."""


def _discovery(version: str) -> dict:
    resources = [
        {"name": name, "singularName": "", "namespaced": parent == "LocalQueue", "kind": kind, "verbs": verbs}
        for plural, parent in (("clusterqueues", "ClusterQueue"), ("localqueues", "LocalQueue"))
        for name, kind, verbs in (
            (plural, parent, []),
            (f"{plural}/pendingworkloads", "PendingWorkloadsSummary", ["get"]),
        )
    ]
    group_version = f"{VISIBILITY_GROUP}/{version}"
    return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": group_version, "resources": resources}
