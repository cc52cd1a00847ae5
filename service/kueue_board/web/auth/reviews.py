"""TokenReviews and SubjectAccessReviews."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from ...model.errors import BoardError, one_line
from ...model.fields import Json, child, text, words
from .base import AccessError

Post = Callable[[str, Json], Awaitable[Json]]
"""Creates an object at a path of the Kubernetes API. Raises BoardError."""

_AT_ONCE = 16
_log = logging.getLogger(__name__)


class Identity(NamedTuple):
    user: str
    uid: str | None
    groups: tuple[str, ...]
    extra: tuple[tuple[str, tuple[str, ...]], ...]


class Reviews:
    def __init__(self, post: Post, audiences: Sequence[str]) -> None:
        self._post, self._audiences = post, audiences
        # Apart, so that a flood of wrong tokens does not hold up those who are already known.
        self._slots = {kind: asyncio.Semaphore(_AT_ONCE) for kind in ("TokenReview", "SubjectAccessReview")}
        self._logged_at = -60.0

    async def identify(self, token: str) -> Identity | None:
        spec = {"token": token, **({"audiences": list(self._audiences)} if self._audiences else {})}
        status = await self._review("authentication.k8s.io", "TokenReview", spec, secret=token)
        user = child(status, "user")
        if status.get("authenticated") is not True or not user.get("username"):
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
            async with self._slots[kind]:
                body = {"apiVersion": f"{group}/v1", "kind": kind, "spec": spec}
                return child(await self._post(f"/apis/{group}/v1/{plural}", body), "status")
        except BoardError as error:
            if time.monotonic() - self._logged_at >= 60:
                self._logged_at = time.monotonic()
                said = str(error).replace(secret, "[token]") if secret and len(secret) > 8 else error
                _log.error("Nobody new is let in: creating %s.%s failed: %s", plural, group, one_line(said))
            raise AccessError(
                503, f"access cannot be reviewed, so nobody is let in: the service failed to create {plural}.{group}"
            ) from None
