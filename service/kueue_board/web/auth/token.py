"""`--auth token`: one token, which sees everything."""

import codecs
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

_LONGEST_FILE = 65_536
_HOW_TO_GET_ONE = "This service takes no Kubernetes token. Ask an administrator for its own, from its --token-file."

_log = logging.getLogger(__name__)


def _digest(token: bytes) -> bytes:
    """Return a hash to compare in place of the token. All have one length, so timing does not give away the token's."""
    return hashlib.sha256(token).digest()


class TokenFile:
    """Lets in whoever has the token that is in a file.

    The file is read for every request: a Secret is swapped through a link, which a file's times do not show.
    """

    def __init__(self, path: Path, token_header: str | None = None) -> None:
        self._path = path
        self._token_reader = TokenReader(token_header, _HOW_TO_GET_ONE)
        self._failure_logged = False
        token = self._read()
        # A pipe, as in `--token-file <(command)`, can be read only once.
        self._token_from_pipe = None if path.is_file() else token

    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        self._check(headers)
        return EVERYTHING

    async def allow_metrics(self, headers: Headers) -> None:
        self._check(headers)

    async def user(self, headers: Headers) -> str | None:
        return None

    def _check(self, headers: Headers) -> None:
        """Raise AccessError unless the request has the token."""
        given = self._token_reader.token_in(headers).encode()
        expected = self._expected_token()
        if not hmac.compare_digest(_digest(given), _digest(expected)):
            raise self._token_reader.not_valid()

    def _expected_token(self) -> bytes:
        """Return the present token. If it cannot be read, log that once and raise AccessError."""
        try:
            token = self._token_from_pipe or self._read()
        except BoardError as error:
            if not self._failure_logged:
                _log.error("Nobody is let in: %s.", error)
            self._failure_logged = True
            raise AccessError(503, "the service cannot read its token file, so nobody is let in") from None
        self._failure_logged = False
        return token

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                contents = file.read(_LONGEST_FILE)
        except OSError as error:
            raise BoardError(f"the token file {self._path} cannot be read: {error.strerror}") from None
        token = contents.removeprefix(codecs.BOM_UTF8).strip()
        if not token:
            raise BoardError(f"the token file {self._path} is empty")
        if not token.isascii() or not token.decode().isprintable():
            raise BoardError(f"the token file {self._path} must hold one line of ASCII text")
        return token
