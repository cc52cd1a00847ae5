"""`/v1/<table>`."""

from collections.abc import AsyncIterator, Iterator
from weakref import ref

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ..analysis.board import Board
from ..analysis.forecast import Forecast
from ..model.errors import one_line
from ..tables.reply import CHUNK, Matches, Reply, ask
from .desk import Desk, named_namespaces
from .publisher import Publisher

_CACHE_BYTES = 8 * 2**20
_ENTRY_BYTES = 1024


class ReplyCache:
    """Replies made from the present board and forecast, so that fifty viewers of one dashboard cost what one does."""

    def __init__(self) -> None:
        self._board: ref[Board] | None = None
        self._forecast: Forecast | None = None
        self._replies: dict[object, tuple[bytes, dict[str, str]]] = {}
        self._size = 0
        self.matches: Matches = {}

    def get(self, publisher: Publisher, key: object) -> tuple[bytes, dict[str, str]] | None:
        # A cluster's board is replaced every second anyway; that of files never is.
        estimated = publisher.board.view.from_files and self._forecast is not publisher.forecast
        if self._board is None or self._board() is not publisher.board or estimated:
            self._board, self._forecast, self._replies, self._size = ref(publisher.board), publisher.forecast, {}, 0
            self.matches = {}
        return self._replies.get(key)

    def put(self, key: object, body: bytes, headers: dict[str, str], key_size: int) -> None:
        size = len(body) + key_size + _ENTRY_BYTES
        if self._size + size <= _CACHE_BYTES:
            self._replies[key] = body, headers
            self._size += size


class TableRoute:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._cache = desk, ReplyCache()

    async def respond(self, request: Request) -> Response:
        scope = (await self._desk.lens(request, named_namespaces(request))).scope
        name, query_string = request.path_params["table"], request.scope["query_string"]
        key = scope, name, query_string
        if (cached := self._cache.get(self._desk.publisher, key)) is None:
            await self._desk.take_turn()
            cached = self._cache.get(self._desk.publisher, key)
        if cached:
            return Response(cached[0], headers=cached[1])
        reply = ask(self._desk.publisher.lens(scope), name, request.query_params.multi_items(), self._cache.matches)
        chunks, headers = _encode(reply, name)
        if len(reply.items) > CHUNK:
            return StreamingResponse(self._in_turns(chunks), headers=headers)
        body = b"".join(chunks)
        self._cache.put(key, body, headers, len(query_string))
        return Response(body, headers=headers)

    async def _in_turns(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        for chunk in chunks:
            yield chunk
            await self._desk.take_turn()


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
