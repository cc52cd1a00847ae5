"""What every mode of access has in common."""

import base64
from collections.abc import Collection
from typing import Protocol

from starlette.datastructures import Headers

from ...analysis.board import Board
from ...tables.errors import TableError
from ...tables.lens import EVERYTHING, Scope


class AccessError(TableError):
    """Its message never holds a token."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Authority(Protocol):
    async def scope(self, headers: Headers, board: Board, named: Collection[str] | None) -> Scope:
        """`named` are the namespaces that the request asks about. Raises AccessError."""

    async def allow_metrics(self, headers: Headers) -> None:
        """Raises AccessError."""


class Open:
    """`--auth none`."""

    async def scope(self, headers: Headers, board: Board, named: Collection[str] | None) -> Scope:
        return EVERYTHING

    async def allow_metrics(self, headers: Headers) -> None:
        return


def token_from(headers: Headers, token_header: str | None) -> str:
    """From the header that was configured, else as a bearer, else as a Basic password."""
    own = [value for value in headers.getlist(token_header) if value.strip()] if token_header else []
    values = own or headers.getlist("authorization")
    if len(values) > 1:
        raise AccessError(401, "the request has more than one token")
    scheme, _, rest = values[0].strip().partition(" ") if values else ("", "", "")
    if scheme.lower() == "bearer":
        token = rest
    elif scheme.lower() == "basic":
        try:
            token = base64.b64decode(rest.strip(), validate=True).decode().partition(":")[2]
        except ValueError:
            token = ""
    else:
        token = own[0] if own else ""
    if not token.strip():
        raise AccessError(401, "a token is needed: send it as a bearer, or as the password with any user name")
    return token.strip()
