"""The route `/v1/<table>`. Equal requests share one reply, both while it is being made and afterwards."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple
from weakref import ref

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ..diagnosis.cache.cluster import ClusterState
from ..engine import Engine
from ..forecast import Forecast
from ..model.errors import one_line
from ..model.pacing import paced
from ..model.steps import Steps
from ..scope import Scope
from ..tables.reply import CHUNK, Reply, ask_in_steps
from .context import AppContext, named_namespaces
from .downloads import file_name
from .long_requests import Activity, restarting, wait_for_slot

_CACHE_BYTES = 8 * 2**20
_ENTRY_OVERHEAD_BYTES = 1024
_LONGEST_WARNING_HEADER = 2000


class RequestKey(NamedTuple):
    """What two requests must have in common to get the same reply."""

    scope: Scope
    table: str
    query_string: bytes


class CachedReply(NamedTuple):
    """A reply that is short enough to be held whole."""

    body: bytes
    headers: dict[str, str]


class _Outcome(NamedTuple):
    """What a request tells the equal ones that waited for it. An error or a stream cannot be shared."""

    shared: CachedReply | None = None
    streamed: bool = False


class ReplyCache:
    """Replies made from the present state and forecast, so that fifty viewers of one dashboard cost what one does."""

    def __init__(self) -> None:
        self._cluster: ref[ClusterState] | None = None
        self._forecast: Forecast | None = None
        self._replies: dict[RequestKey, CachedReply] = {}
        self._size = 0

    def get(self, engine: Engine, key: RequestKey) -> CachedReply | None:
        """Return the kept reply, if any. All are dropped first if the engine has moved on."""
        if self._is_outdated(engine):
            self._cluster = ref(engine.cluster)
            self._forecast = engine.forecast
            self._replies = {}
            self._size = 0
        return self._replies.get(key)

    def put(self, key: RequestKey, reply: CachedReply) -> None:
        """Keep a reply, if there is room for it."""
        size = len(reply.body) + len(key.query_string) + _ENTRY_OVERHEAD_BYTES
        if self._size + size <= _CACHE_BYTES:
            self._replies[key] = reply
            self._size += size

    def _is_outdated(self, engine: Engine) -> bool:
        if self._cluster is None or self._cluster() is not engine.cluster:
            return True
        # A cluster's state is replaced every second anyway; that of files never is.
        return engine.cluster.view.from_files and self._forecast is not engine.forecast


class TableRoute:
    """Answers from the cache, else with the reply to an equal request that is under way, else with a new one."""

    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self._engine = app_context.engine
        self._cache = ReplyCache()
        self._under_way: dict[RequestKey, asyncio.Future[_Outcome]] = {}

    async def respond(self, request: Request) -> Response:
        scope = await self._scope_of(request)
        key = RequestKey(scope, request.path_params["table"], request.scope["query_string"])
        cached = self._cache.get(self._engine, key)
        reply = cached or await self._share_or_make(key, request.query_params.multi_items())
        if isinstance(reply, CachedReply):
            return Response(reply.body, headers=reply.headers)
        return reply

    async def _scope_of(self, request: Request) -> Scope:
        """Return the caller's scope alone, so that a request which waits does not keep an old state in memory."""
        scoped = await self._app_context.scoped(request, named_namespaces(request))
        return scoped.scope

    async def _share_or_make(self, key: RequestKey, pairs: list[tuple[str, str]]) -> CachedReply | StreamingResponse:
        """Wait for an equal request's reply, without a slot, or else make one for others to wait for.

        Under load, most replies come too late for the cache.
        """
        if key in self._under_way:
            outcome = await asyncio.shield(self._under_way[key])
            if outcome.streamed:
                # Otherwise all that waited would select their rows at once, and most would then find no slot.
                await wait_for_slot(Activity.DOWNLOAD)
            return outcome.shared or await self._make(key, pairs)

        self._under_way[key] = asyncio.get_running_loop().create_future()
        outcome = _Outcome()
        try:
            reply = await restarting(lambda: self._make(key, pairs))
            outcome = _Outcome(shared=reply) if isinstance(reply, CachedReply) else _Outcome(streamed=True)
            return reply
        finally:
            self._under_way.pop(key).set_result(outcome)

    async def _make(self, key: RequestKey, pairs: list[tuple[str, str]]) -> CachedReply | StreamingResponse:
        """Work out a reply. One of many rows is streamed, and any other is cached."""
        await self._app_context.take_turn()
        cached = self._cache.get(self._engine, key)
        if cached:
            return cached

        scoped = self._engine.scoped(key.scope)
        reply = await self._app_context.in_turns(ask_in_steps(scoped, key.table, pairs))
        if reply.format == "json":
            chunks = reply.json()
            headers = {"Content-Type": "application/json"}
        else:
            chunks = reply.csv()
            headers = _csv_headers(reply, file_name(key.table, pairs, scoped.now))
        if len(reply.items) > CHUNK:
            return StreamingResponse(paced(chunks, self._app_context.take_turn), headers=headers)

        body = await self._app_context.in_turns(_joined(chunks))
        whole = CachedReply(body, headers)
        if scoped.cluster is self._engine.cluster:
            self._cache.put(key, whole)
        return whole


def _joined(chunks: Iterator[bytes]) -> Steps[bytes]:
    collected = []
    for chunk in chunks:
        collected.append(chunk)
        yield
    return b"".join(collected)


def _csv_headers(reply: Reply, name: str) -> dict[str, str]:
    """Return headers that carry `meta`. CSV has no place for it, and a cut or stale table must not pass for whole."""
    meta = reply.meta
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}"',
        "X-Total-Count": str(meta["total"]),
        "X-Truncated": str(meta["truncated"]).lower(),
        "X-As-Of": meta["as_of"],
        "X-Stale": str(meta["stale"]).lower(),
    }
    if "scope" in meta:
        headers["X-Scope"] = meta["scope"]
    if meta["warning"]:
        warning = one_line(meta["warning"], _LONGEST_WARNING_HEADER)
        headers["X-Warning"] = warning.encode("ascii", "replace").decode()
    return headers
