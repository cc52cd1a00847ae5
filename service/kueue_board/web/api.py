"""The route `/v1/<table>`, and its cache of replies."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple
from weakref import ref

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ..diagnosis.cache.cluster import ClusterState
from ..engine import Engine
from ..forecast import Forecast
from ..model.errors import one_line
from ..model.steps import Steps
from ..scope import Scope
from ..tables.reply import CHUNK, Reply, ask_in_steps
from .context import AppContext, named_namespaces
from .long_requests import restarting

_CACHE_BYTES = 8 * 2**20
_ENTRY_BYTES = 1024


class RequestKey(NamedTuple):
    scope: Scope
    table: str
    query_string: bytes


class CachedReply(NamedTuple):
    body: bytes
    headers: dict[str, str]


class ReplyCache:
    """Replies made from the present state and forecast, so that fifty viewers of one dashboard cost what one does."""

    def __init__(self) -> None:
        self._cluster: ref[ClusterState] | None = None
        self._forecast: Forecast | None = None
        self._replies: dict[RequestKey, CachedReply] = {}
        self._size = 0

    def get(self, engine: Engine, key: RequestKey) -> CachedReply | None:
        # A cluster's state is replaced every second anyway; that of files never is.
        estimated = engine.cluster.view.from_files and self._forecast is not engine.forecast
        if self._cluster is None or self._cluster() is not engine.cluster or estimated:
            self._cluster, self._forecast, self._replies, self._size = ref(engine.cluster), engine.forecast, {}, 0
        return self._replies.get(key)

    def put(self, key: RequestKey, reply: CachedReply) -> None:
        size = len(reply.body) + len(key.query_string) + _ENTRY_BYTES
        if self._size + size <= _CACHE_BYTES:
            self._replies[key] = reply
            self._size += size


class TableRoute:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context, self._cache = app_context, ReplyCache()
        self._under_way: dict[RequestKey, asyncio.Future[CachedReply | None]] = {}

    async def respond(self, request: Request) -> Response:
        scope = (await self._app_context.scoped(request, named_namespaces(request))).scope
        key = RequestKey(scope, request.path_params["table"], request.scope["query_string"])
        cached = self._cache.get(self._app_context.engine, key)
        made = cached or await self._shared(key, request.query_params.multi_items())
        return Response(made.body, headers=made.headers) if isinstance(made, CachedReply) else made

    async def _shared(self, key: RequestKey, pairs: list[tuple[str, str]]) -> CachedReply | StreamingResponse:
        """Equal requests wait for the first, without a slot. Under load, most replies come too late for the cache."""
        if first := self._under_way.get(key):
            # An error or a stream cannot be shared.
            return await asyncio.shield(first) or await self._make(key, pairs)
        self._under_way[key], made = asyncio.get_running_loop().create_future(), None
        try:
            made = await restarting(lambda: self._make(key, pairs))
            return made
        finally:
            self._under_way.pop(key).set_result(made if isinstance(made, CachedReply) else None)

    async def _make(self, key: RequestKey, pairs: list[tuple[str, str]]) -> CachedReply | StreamingResponse:
        await self._app_context.take_turn()
        if made := self._cache.get(self._app_context.engine, key):
            return made
        scoped = self._app_context.engine.scoped(key.scope)
        reply = await self._app_context.in_turns(ask_in_steps(scoped, key.table, pairs))
        chunks, headers = _encode(reply, key.table)
        if len(reply.items) > CHUNK:
            return StreamingResponse(self._in_turns(chunks), headers=headers)
        made = CachedReply(await self._app_context.in_turns(_joined(chunks)), headers)
        if scoped.cluster is self._app_context.engine.cluster:
            self._cache.put(key, made)
        return made

    async def _in_turns(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        for chunk in chunks:
            yield chunk
            await self._app_context.take_turn()


def _joined(chunks: Iterator[bytes]) -> Steps[bytes]:
    held = []
    for chunk in chunks:
        held.append(chunk)
        yield
    return b"".join(held)


def _encode(reply: Reply, name: str) -> tuple[Iterator[bytes], dict[str, str]]:
    if reply.format == "json":
        return reply.json(), {"Content-Type": "application/json"}
    # CSV has no place for `meta`, and a cut or stale table must not pass for a whole one.
    meta = reply.meta
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}.csv"',
        "X-Total-Count": str(meta["total"]),
        "X-Truncated": str(meta["truncated"]).lower(),
        "X-As-Of": meta["as_of"],
        "X-Stale": str(meta["stale"]).lower(),
    }
    if meta["warning"]:
        headers["X-Warning"] = one_line(meta["warning"], 2000).encode("ascii", "replace").decode()
    return reply.csv(), headers
