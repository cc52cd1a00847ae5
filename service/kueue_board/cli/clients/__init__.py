"""Where a command gets its tables: from a cluster or files (`local`), or from a running service (`remote`).

This module has what the two share. `target` chooses between them, and imports only the one that it chooses.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import orjson

from ...model.errors import BoardError

QueryPairs = Sequence[tuple[str, str]]
JsonReply = dict[str, Any]
"""A table as the HTTP API sends it: `meta` and `rows`."""
OnReply = Callable[[JsonReply], None]

ESTIMATE_COLUMNS = ("eta_", "estimated_start")
"""How the names of the columns begin that the forecast fills."""


class UnavailableError(BoardError):
    """A service cannot answer now, and may later."""


class Body(NamedTuple):
    """A table as JSON or CSV."""

    chunks: Iterator[bytes]
    meta: dict[str, Any]
    """For CSV, which has no place for it."""


class Client(Protocol):
    """Something that answers queries as the HTTP API does."""

    def body(self, table: str, pairs: QueryPairs) -> Body:
        """Return the table in the format that the query asks for."""

    def watch(self, table: str, pairs: QueryPairs, on_reply: OnReply) -> None:
        """Hand over a reply every second or two, until interrupted."""


def reply_of(client: Client, table: str, pairs: QueryPairs) -> JsonReply:
    """Ask for a table, and return its parsed JSON."""
    body = client.body(table, pairs)
    reply: JsonReply = orjson.loads(b"".join(body.chunks))
    return reply
