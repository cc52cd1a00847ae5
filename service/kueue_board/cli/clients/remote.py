"""Tables from a running service, for `--url`."""

import os
import ssl
import time
import urllib.parse
from http import HTTPStatus
from typing import TYPE_CHECKING

import orjson

from ...model.errors import BoardError, one_line
from ...sources.kube.access import Access, is_loopback_url
from ..options import TOKEN_VARIABLE
from ..process import run
from . import Body, OnReply, QueryPairs, UnavailableError, reply_of, transport

if TYPE_CHECKING:
    from ...sources.kube.credentials import Credentials

_POLL_SECONDS = 2
_LONGEST_ERROR = 1500


class Remote:
    """A client of the HTTP API. It sends the token of `credentials` if they are given, else that in the environment."""

    def __init__(self, url: str, ca_file: str | None = None, credentials: "Credentials | None" = None) -> None:
        _check_url(url)
        is_https = urllib.parse.urlsplit(url).scheme == "https"
        if credentials and not is_https and not is_loopback_url(url):
            raise BoardError("the kubeconfig's token is sent only over HTTPS or to loopback; give an https:// URL")
        self._credentials = credentials
        self._url = url.rstrip("/")
        self._headers = {} if credentials else _authorization()
        # Reading the system's certificates takes a quarter of a command's time.
        self._tls = _tls_context(ca_file) if is_https or ca_file else None

    def body(self, table: str, pairs: QueryPairs) -> Body:
        url = f"{self._url}/v1/{urllib.parse.quote(table, safe='')}?{urllib.parse.urlencode(pairs)}"
        response = self._send_as_user(url, self._credentials) if self._credentials else self._send(url, self._headers)
        content = response.content
        if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR or response.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise UnavailableError(self._refusal(response.status, content))
        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise BoardError(self._refusal(response.status, content))
        if response.headers.get("content-type", "").startswith("text/csv"):
            meta = {
                "warning": response.headers.get("x-warning"),
                "scope": response.headers.get("X-Scope"),
                "truncated": response.headers.get("x-truncated") == "true",
                "total": int(response.headers.get("x-total-count") or 0),
            }
            return Body(iter([content]), meta)
        if not content.startswith(b'{"meta":'):
            raise BoardError(f"{self._url} did not answer as kueue-board does")
        return Body(iter([content]), {})

    def watch(self, table: str, pairs: QueryPairs, on_reply: OnReply) -> None:
        while True:
            on_reply(reply_of(self, table, pairs))
            time.sleep(_POLL_SECONDS)

    def _send_as_user(self, url: str, credentials: "Credentials") -> transport.Response:
        """Send the kubeconfig's token. If it is refused and the kubeconfig then gives another, send that."""
        access = run(credentials.access())
        response = self._send(url, _bearer_of(access))
        if response.status == HTTPStatus.UNAUTHORIZED:
            renewed = run(credentials.access(refused=access))
            if renewed.headers != access.headers:
                return self._send(url, _bearer_of(renewed))
        return response

    def _send(self, url: str, headers: dict[str, str]) -> transport.Response:
        try:
            return transport.get(url, headers, self._tls)
        except transport.NoReplyError as error:
            raise UnavailableError(f"{self._url} cannot be reached: {error}") from None

    def _refusal(self, status: int, content: bytes) -> str:
        """Return the message for a reply that is no table, with the service's own words if it has any."""
        try:
            cause = orjson.loads(content)["error"]
        except (orjson.JSONDecodeError, KeyError, TypeError):
            cause = "its reply is not one of kueue-board's"
        hint = ""
        if status == HTTPStatus.UNAUTHORIZED and not self._credentials:
            hint = f"; set {TOKEN_VARIABLE}, or give --use-kubeconfig-token"
        return f"{self._url} answered {status}: {one_line(cause, _LONGEST_ERROR)}{hint}"


def _check_url(url: str) -> None:
    """Refuse a URL that is not plain HTTP or HTTPS. The message does not quote it, since it may hold a password."""
    not_a_url = BoardError("--url must look like https://kueue-board.example.com")
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError:
        raise not_a_url from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise not_a_url
    if parts.username or parts.password or parts.query:
        raise BoardError(f"--url takes no credentials and no query; put the token in {TOKEN_VARIABLE}")


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BoardError(f"{ca_file} is not a readable PEM certificate: {error.strerror}") from None


def _bearer_of(access: Access) -> dict[str, str]:
    """Return the header for a kubeconfig's token. A password or a certificate is never sent."""
    headers = dict(access.headers)
    authorization = headers.pop("Authorization", "")
    if not authorization.startswith("Bearer "):
        raise BoardError(
            "the kubeconfig's user has no token, and the service takes no certificate or password; "
            f"put one from `kubectl create token` in {TOKEN_VARIABLE}"
        )
    if headers:
        raise BoardError("the kubeconfig's user impersonates another, which the service cannot do; use another context")
    return {"Authorization": authorization}


def _authorization() -> dict[str, str]:
    """Return the header for the token in the environment, if there is one."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BoardError(f"{TOKEN_VARIABLE} must be one line of ASCII text")
    return {"Authorization": f"Bearer {token}"} if token else {}
