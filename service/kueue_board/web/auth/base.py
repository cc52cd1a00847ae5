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
    """One mode of `--auth`."""

    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        """Return what the caller may see, or raise AccessError. `named` are the namespaces that it asks about."""

    async def allow_metrics(self, headers: Headers) -> None:
        """Raise AccessError unless the caller may scrape."""

    async def user(self, headers: Headers) -> str | None:
        """Return the caller's name, or None if this mode does not tell callers apart."""


class Open:
    """`--auth none`: everybody sees everything."""

    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        return EVERYTHING

    async def allow_metrics(self, headers: Headers) -> None:
        return

    async def user(self, headers: Headers) -> str | None:
        return None


class TokenReader:
    """Takes a request's token from the header that was configured, else as a bearer, else as a Basic password."""

    def __init__(self, header: str | None, how_to_get_one: str) -> None:
        if header and not _HEADER_NAME.fullmatch(header):
            raise BoardError("--token-header takes only the name of a header, such as X-Id-Token")
        self._header = header
        self._how_to_get_one = how_to_get_one

    def token_in(self, headers: Headers) -> str:
        """Return the request's token, or raise AccessError unless it has exactly one."""
        configured = self._configured_values(headers)
        values = configured or headers.getlist("authorization")
        if len(values) > 1:
            raise AccessError(401, "the request has more than one token")
        token = ""
        if values:
            token = _token_of(values[0], needs_scheme=not configured).strip()
        if not token:
            needed = "a token is needed: send it as a bearer, or as the password with any user name"
            raise AccessError(401, f"{needed}. {self._how_to_get_one}")
        return token

    def not_valid(self) -> AccessError:
        """Return the refusal of a wrong token."""
        return AccessError(401, f"the token is not valid, and may have expired. {self._how_to_get_one}")

    def _configured_values(self, headers: Headers) -> list[str]:
        """Return the values of the `--token-header` that are not blank."""
        if not self._header:
            return []
        return [value for value in headers.getlist(self._header) if value.strip()]


def _token_of(header_value: str, needs_scheme: bool) -> str:
    """Return the token in a header's value, or an empty string."""
    scheme, _, credentials = header_value.strip().partition(" ")
    if scheme.lower() == "bearer":
        return credentials
    if scheme.lower() == "basic":
        return _basic_password(credentials)
    return "" if needs_scheme else header_value


def _basic_password(credentials: str) -> str:
    """Return the password in Basic credentials, or an empty string if they are malformed."""
    try:
        decoded = base64.b64decode(credentials.strip(), validate=True)
        _user, _, password = decoded.partition(b":")
        return password.decode()
    except ValueError:
        return ""
