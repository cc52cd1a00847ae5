"""Where `get`, `why` and `dry-run` get their tables: from a cluster, from files, or from a running service."""

import os
import ssl
import time
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import aiohttp
import orjson

from ..engine import Engine
from ..model import kinds
from ..model.errors import BoardError, one_line
from ..model.store import Store
from ..model.view import View
from ..scope import EVERYTHING, ScopedState
from ..sources.kube.access import proxy_from_environment
from ..sources.kube.api import network_cause
from ..sources.kube.credentials import Credentials
from ..tables.catalog import table_named
from ..tables.catalog.workloads import USES
from ..tables.declare import Query
from ..tables.query import parse_query
from ..tables.reply import ask
from .loading import follow_cluster, run, view_of_cluster, view_of_files
from .options import Origin

QueryPairs = Sequence[tuple[str, str]]
Take = Callable[[dict[str, Any]], None]
_POLL_SECONDS = 2
TOKEN_VARIABLE = "KUEUE_BOARD_TOKEN"
ESTIMATE_COLUMNS = ("eta_", "estimated_start")
_DIAGNOSED_COUNTS = {"never_starting", "admitted_not_running"}
_SETUP: set[kinds.Kind[Any]] = {
    kinds.CLUSTER_QUEUES,
    kinds.COHORTS,
    kinds.FLAVORS,
    kinds.TOPOLOGIES,
    kinds.ADMISSION_CHECKS,
}
"""They are few, and refer to one another."""


class Body(NamedTuple):
    chunks: Iterator[bytes]
    meta: dict[str, Any]
    """For CSV, which has no place for it."""


class Client(Protocol):
    def body(self, table: str, pairs: QueryPairs) -> Body: ...

    def watch(self, table: str, pairs: QueryPairs, take: Take) -> None:
        """Hand over a reply every second or two, until interrupted."""


def reply_of(client: Client, table: str, pairs: QueryPairs) -> dict[str, Any]:
    reply: dict[str, Any] = orjson.loads(b"".join(client.body(table, pairs).chunks))
    return reply


class Local:
    """Tables from a cluster or from files. The first question about a namespace decides what is read for it."""

    def __init__(self, origin: Origin, credentials: Credentials | None) -> None:
        self._origin, self._credentials = origin, credentials
        self._states: dict[frozenset[str] | None, ScopedState] = {}

    def body(self, table: str, pairs: QueryPairs) -> Body:
        query = parse_query(table_named(table), pairs)
        if (namespaces := query.named("namespace")) not in self._states:
            self._states[namespaces] = self._state(table, query)
        reply = ask(self._states[namespaces], table, pairs)
        return Body(reply.csv() if reply.format == "csv" else reply.json(), reply.meta)

    def watch(self, table: str, pairs: QueryPairs, take: Take) -> None:
        """With watches, as the service does it, so that the cluster is listed only once."""
        namespaces = parse_query(table_named(table), pairs).named("namespace")
        credentials = self._credentials or Credentials(self._origin.kubeconfig, self._origin.context)

        def on_loaded(scoped: ScopedState) -> None:
            self._states[namespaces] = scoped
            take(reply_of(self, table, pairs))

        follow_cluster(self._origin, credentials, namespaces, on_loaded)

    def _state(self, table: str, query: Query) -> ScopedState:
        view = self._files if self._origin.from_file else self._cluster(table, query)
        engine = Engine(lambda: view, self._origin.gpu_resources)
        scoped = engine.scoped(EVERYTHING)
        estimates = any(name.startswith(ESTIMATE_COLUMNS) for name in _involved(query))
        return engine.once(_queues_asked(scoped, query)) if estimates else scoped

    @cached_property
    def _files(self) -> View:
        return view_of_files(self._origin)

    def _cluster(self, name: str, query: Query) -> View:
        if not (wanted := kinds_for(name, query)):
            return Store().view(int(time.time()))
        credentials = self._credentials or Credentials(self._origin.kubeconfig, self._origin.context)
        return view_of_cluster(self._origin, credentials, wanted, query)


def _involved(query: Query) -> set[str]:
    return {column.name for column in (*query.columns, *query.filters, *(column for column, _ in query.sort))}


def kinds_for(name: str, query: Query) -> set[kinds.Kind[Any]]:
    """What must be listed for the answer to be the service's, which has read everything."""
    table = table_named(name)
    wanted = set(kinds.ALL) if name == "status" else {*table.needs, *table.uses}
    if kinds.WORKLOADS in wanted:
        wanted |= {kinds.LOCAL_QUEUES, kinds.LIMIT_RANGES, kinds.CONFIG}
    # Pods and Events are traced to their Workloads through the owners.
    if _involved(query) & _DIAGNOSED_COUNTS or wanted & {kinds.PODS, kinds.EVENTS}:
        wanted |= {*USES}
    if {kinds.WORKLOADS, kinds.NODES} <= wanted:
        wanted.add(kinds.BOUND_PODS)
    return wanted | _SETUP if wanted else wanted


def _queues_asked(scoped: ScopedState, query: Query) -> set[str] | None:
    if (namespaces := query.named("namespace")) is None:
        return None if (named := query.named("cluster_queue")) is None else set(named)
    return {name for name in scoped.queues_behind(scoped.namespaces(namespaces)) if name}


class Remote:
    """Tables from a running service."""

    def __init__(self, url: str, ca_file: str | None = None) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
        except ValueError:
            parts = urllib.parse.urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise BoardError("--url must look like https://kueue-board.example.com")
        if parts.username or parts.password or parts.query:
            raise BoardError(f"--url takes no credentials and no query; put the token in {TOKEN_VARIABLE}")
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise BoardError(f"{TOKEN_VARIABLE} must be one line of ASCII text")
        try:
            self._tls = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise BoardError(f"{ca_file} is not a readable PEM certificate: {error.strerror}") from None
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def body(self, table: str, pairs: QueryPairs) -> Body:
        try:
            return run(
                self._get(f"{self._url}/v1/{urllib.parse.quote(table, safe='')}?{urllib.parse.urlencode(pairs)}")
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise BoardError(f"{self._url} cannot be reached: {network_cause(error)}") from None

    def watch(self, table: str, pairs: QueryPairs, take: Take) -> None:
        while True:
            take(reply_of(self, table, pairs))
            time.sleep(_POLL_SECONDS)

    async def _get(self, url: str) -> Body:
        timeout, proxy = aiohttp.ClientTimeout(connect=60, sock_read=60), proxy_from_environment(url)
        async with aiohttp.ClientSession(timeout=timeout, max_field_size=2**16) as session:
            # A redirect would carry the token to wherever it points.
            response = await session.get(url, headers=self._headers, ssl=self._tls, proxy=proxy, allow_redirects=False)
            content, header = await response.read(), response.headers.get
        if response.status >= 300:
            raise BoardError(self._refusal(response.status, content))
        if response.content_type == "text/csv":
            meta = {"warning": header("X-Warning"), "truncated": header("X-Truncated") == "true"}
            return Body(iter([content]), {**meta, "total": int(header("X-Total-Count") or 0)})
        if not content.startswith(b'{"meta":'):
            raise BoardError(f"{self._url} did not answer as kueue-board does")
        return Body(iter([content]), {})

    def _refusal(self, status: int, content: bytes) -> str:
        try:
            said = orjson.loads(content)["error"]
        except (orjson.JSONDecodeError, KeyError, TypeError):
            said = "its reply is not one of kueue-board's"
        hint = f"; set {TOKEN_VARIABLE}" if status == 401 else ""
        return f"{self._url} answered {status}: {one_line(said, 1500)}{hint}"
