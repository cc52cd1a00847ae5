"""What every mode of access has in common."""

import base64
import re
from collections.abc import Collection
from typing import Protocol

from starlette.datastructures import Headers

from ...diagnosis.cache.cluster import ClusterState
from ...model.errors import BoardError
from ...scope import EVERYTHING, Scope
from ...tables.errors import TableError

_HEADER_NAME = re.compile(r"[A-Za-z0-9._-]+")


class AccessError(TableError):
    """A refused request. Its message never holds a token."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Authority(Protocol):
    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        """What the caller may see. `named` are the namespaces that the request asks about. Raises AccessError."""

    async def allow_metrics(self, headers: Headers) -> None:
        """Raise AccessError unless the caller may scrape."""


class Open:
    """`--auth none`: everybody sees everything."""

    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        return EVERYTHING

    async def allow_metrics(self, headers: Headers) -> None:
        return


class TokenReader:
    """Takes a request's token from the header that was configured, else as a bearer, else as a Basic password."""

    def __init__(self, header: str | None) -> None:
        if header and not _HEADER_NAME.fullmatch(header):
            raise BoardError("--token-header takes only the name of a header, such as X-Id-Token")
        self._header = header

    def token_in(self, headers: Headers) -> str:
        own = [value for value in headers.getlist(self._header) if value.strip()] if self._header else []
        values = own or headers.getlist("authorization") or [""]
        if len(values) > 1:
            raise AccessError(401, "the request has more than one token")
        scheme, _, rest = values[0].strip().partition(" ")
        if scheme.lower() == "bearer":
            token = rest
        elif scheme.lower() == "basic":
            token = _password(rest)
        else:
            token = own[0] if own else ""
        if not token.strip():
            raise AccessError(401, "a token is needed: send it as a bearer, or as the password with any user name")
        return token.strip()


def _password(credentials: str) -> str:
    try:
        return base64.b64decode(credentials.strip(), validate=True).partition(b":")[2].decode()
    except ValueError:
        return ""
