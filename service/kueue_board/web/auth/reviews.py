"""TokenReviews and SubjectAccessReviews."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from ...model.errors import BoardError, one_line
from ...model.fields import Json, child, text, words
from .base import AccessError

Post = Callable[[str, Json], Awaitable[Json]]
"""Creates an object at a path of the Kubernetes API. Raises BoardError."""

DEADLINE_SECONDS = 15
"""The limit for a review and its wait for a slot, so that requests cannot pile up behind a slow API server."""
_AT_ONCE = 16
_LOG_SECONDS = 60
_TOKEN_KEYS = "authentication.kubernetes.io/"
_log = logging.getLogger(__name__)


class Identity(NamedTuple):
    user: str
    uid: str | None
    groups: tuple[str, ...]
    extra: tuple[tuple[str, tuple[str, ...]], ...]

    @property
    def holder(self) -> "Identity":
        """The identity without what differs between one caller's tokens: a token's ID, and the Pod it was made for."""
        return self._replace(
            extra=tuple((key, values) for key, values in self.extra if not key.startswith(_TOKEN_KEYS))
        )


class Reviews:
    def __init__(self, post: Post, audiences: Sequence[str]) -> None:
        self._post, self._audiences = post, audiences
        # Apart, so that a flood of wrong tokens does not hold up those who are already known.
        self._slots = {kind: asyncio.Semaphore(_AT_ONCE) for kind in ("TokenReview", "SubjectAccessReview")}
        self._logged_at = -math.inf

    async def identify(self, token: str) -> Identity | None:
        spec = {"token": token, **({"audiences": list(self._audiences)} if self._audiences else {})}
        status = await self._review("authentication.k8s.io", "TokenReview", spec, secret=token)
        user = child(status, "user")
        if status.get("authenticated") is not True or user.get("username") in (None, "", "system:anonymous"):
            return None
        if self._audiences and set(self._audiences).isdisjoint(words(status, "audiences")):
            return None
        extra = child(user, "extra")
        return Identity(
            user["username"],
            text(user, "uid"),
            words(user, "groups"),
            tuple((key, words(extra, key)) for key in sorted(extra)),
        )

    async def allows(self, identity: Identity, attributes: Json) -> bool:
        spec = {"user": identity.user, "uid": identity.uid, "groups": identity.groups, "extra": dict(identity.extra)}
        status = await self._review("authorization.k8s.io", "SubjectAccessReview", {**spec, **attributes})
        return status.get("allowed") is True

    async def _review(self, group: str, kind: str, spec: Json, secret: str | None = None) -> Json:
        plural = f"{kind.lower()}s"
        try:
            async with asyncio.timeout(DEADLINE_SECONDS), self._slots[kind]:
                body = {"apiVersion": f"{group}/v1", "kind": kind, "spec": spec}
                return child(await self._post(f"/apis/{group}/v1/{plural}", body), "status")
        except (BoardError, TimeoutError) as error:
            if time.monotonic() - self._logged_at >= _LOG_SECONDS:
                self._logged_at = time.monotonic()
                cause = _before(secret, str(error) or "timed out")
                _log.error("Nobody new is let in: creating %s.%s failed: %s", plural, group, one_line(cause))
            raise AccessError(
                503, f"access cannot be reviewed, so nobody is let in: the service failed to create {plural}.{group}"
            ) from None


def _before(secret: str | None, message: str) -> str:
    """The message up to the token. A webhook or a proxy may quote the request, and cut it inside the token."""
    head, found, _ = message.partition(secret[:8]) if secret else (message, "", "")
    return f"{head}[token]" if found else head
