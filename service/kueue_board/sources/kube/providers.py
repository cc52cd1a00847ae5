"""Tokens from a kubeconfig's `auth-provider`.

No identity provider is contacted and nothing is saved. An OIDC refresh token may work only once, so it is kubectl's.
"""

import base64
import math
import shlex
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from ...model.errors import BoardError
from .plugin import PluginError, renewal_time, run_command

_RUN_KUBECTL = "run kubectl first, such as `kubectl auth whoami` with the same context, or log in again"


class Token(NamedTuple):
    value: str
    good_until: float


def oidc_token(settings: Mapping[str, Any], refused_authorization: str | None) -> Token:
    """Return the stored id-token, unless it has expired or the API server has just refused it."""
    id_token = (settings.get("id-token") or "").strip()
    if not id_token:
        raise BoardError(f"the kubeconfig's oidc auth-provider has no id-token: {_RUN_KUBECTL}")
    expires = _jwt_expiry(id_token)
    if expires <= time.time():
        raise BoardError(f"the kubeconfig's oidc id-token has expired: {_RUN_KUBECTL}")
    if refused_authorization == f"Bearer {id_token}":
        raise BoardError(f"the API server refuses the kubeconfig's oidc id-token: {_RUN_KUBECTL}")
    return Token(id_token, expires)


def _jwt_expiry(token: str) -> float:
    """Return the token's `exp` claim. Without a readable one, the API server alone judges the token."""
    try:
        payload = token.split(".")[1]
        claims = orjson.loads(base64.urlsafe_b64decode(payload + "=="))  # A JWT leaves out the padding.
        return float(claims["exp"])
    except (ValueError, LookupError, TypeError):
        return math.inf


async def gcp_token(settings: Mapping[str, Any]) -> Token:
    """Return the stored access-token while it lasts, and then one from `cmd-path`, which is gcloud."""
    expires = _timestamp(settings.get("expiry"))
    if settings.get("access-token") and expires > time.time():
        return Token(settings["access-token"], renewal_time(expires))
    command = settings.get("cmd-path")
    if not command:
        raise BoardError("the kubeconfig's gcp auth-provider has neither a current access-token nor a cmd-path")
    output = await run_command(command, [command, *shlex.split(settings.get("cmd-args") or "")])
    try:
        credential = orjson.loads(output)["credential"]
        return Token(credential["access_token"], renewal_time(_timestamp(credential["token_expiry"])))
    except (ValueError, KeyError, TypeError):
        # The output is not quoted, since it may hold a token.
        raise PluginError(command, "printed no access token") from None


def _timestamp(expiry: str | datetime | None) -> float:
    """Return an expiry in seconds since the epoch. YAML reads one without quotes as a datetime."""
    return datetime.fromisoformat(str(expiry)).timestamp() if expiry else math.inf
