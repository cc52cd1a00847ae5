"""`--auth token`: one token, which sees everything."""

import hashlib
import hmac
import logging
from collections.abc import Collection
from pathlib import Path

from starlette.datastructures import Headers

from ...diagnosis.cache.cluster import ClusterState
from ...model.errors import BoardError
from ...scope import EVERYTHING, Scope
from .base import AccessError, TokenReader

_log = logging.getLogger(__name__)


def _digest(token: bytes) -> bytes:
    """A hash to compare in place of the token. All are of one length, so timing does not give away the token's."""
    return hashlib.sha256(token).digest()


class TokenFile:
    def __init__(self, path: Path, token_header: str | None = None) -> None:
        self._path, self._reader = path, TokenReader(token_header)
        self._failing = False
        first = self._read()
        # A pipe, as in `--token-file <(command)`, can be read only once.
        self._fixed = None if path.is_file() else first

    def _read(self) -> bytes:
        """The token, read for every request: a Secret is swapped through a link, which a file's times do not show."""
        try:
            with self._path.open("rb") as file:
                token = file.read(65536).removeprefix(b"\xef\xbb\xbf").strip()
        except OSError as error:
            raise BoardError(f"the token file {self._path} cannot be read: {error.strerror}") from None
        if not token:
            raise BoardError(f"the token file {self._path} is empty")
        if not token.isascii() or not token.decode().isprintable():
            raise BoardError(f"the token file {self._path} must hold one line of ASCII text")
        return token

    def _check(self, headers: Headers) -> None:
        given = self._reader.token_in(headers)
        try:
            wanted = self._fixed or self._read()
        except BoardError as error:
            if not self._failing:
                _log.error("Nobody is let in: %s.", error)
            self._failing = True
            raise AccessError(503, "the service cannot read its token file, so nobody is let in") from None
        self._failing = False
        if not hmac.compare_digest(_digest(given.encode()), _digest(wanted)):
            raise AccessError(401, "the token is not valid")

    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        self._check(headers)
        return EVERYTHING

    async def allow_metrics(self, headers: Headers) -> None:
        self._check(headers)
