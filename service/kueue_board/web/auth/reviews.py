"""Asking the API server who a caller is (TokenReviews) and what it may do (SubjectAccessReviews)."""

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
_REVIEWS_AT_ONCE = 16
_LOG_INTERVAL_SECONDS = 60
_TOKEN_EXTRA_PREFIX = "authentication.kubernetes.io/"
_TOKEN_START_LENGTH = 8

_log = logging.getLogger(__name__)


class Identity(NamedTuple):
    """A TokenReview's `status.user`, in a form that can be a cache's key."""

    user: str
    uid: str | None
    groups: tuple[str, ...]
    extra: tuple[tuple[str, tuple[str, ...]], ...]

    @property
    def holder(self) -> "Identity":
        """The identity without what differs between one caller's tokens: a token's ID, and the Pod it was made for."""
        extra = tuple((key, values) for key, values in self.extra if not key.startswith(_TOKEN_EXTRA_PREFIX))
        return self._replace(extra=extra)


class Reviews:
    """Creates reviews, a bounded number at a time. If one cannot be created, the caller gets a 503."""

    def __init__(self, post: Post, audiences: Sequence[str]) -> None:
        self._post = post
        self._audiences = audiences
        # Apart, so that a flood of wrong tokens does not hold up those who are already known.
        self._slots = {
            "TokenReview": asyncio.Semaphore(_REVIEWS_AT_ONCE),
            "SubjectAccessReview": asyncio.Semaphore(_REVIEWS_AT_ONCE),
        }
        self._logged_at = -math.inf

    async def identify(self, token: str) -> Identity | None:
        """Return whose token it is, or None if it is not valid, is anonymous or is meant for another audience."""
        spec: dict[str, object] = {"token": token}
        if self._audiences:
            spec["audiences"] = list(self._audiences)
        status = await self._create("authentication.k8s.io", "TokenReview", spec, token=token)

        user = child(status, "user")
        if status.get("authenticated") is not True or user.get("username") in (None, "", "system:anonymous"):
            return None
        if self._audiences and set(self._audiences).isdisjoint(words(status, "audiences")):
            return None
        extra = child(user, "extra")
        return Identity(
            user=user["username"],
            uid=text(user, "uid"),
            groups=words(user, "groups"),
            extra=tuple((key, words(extra, key)) for key in sorted(extra)),
        )

    async def allows(self, identity: Identity, attributes: Json) -> bool:
        """Return whether the caller may do what the `resourceAttributes` or `nonResourceAttributes` describe."""
        spec = {
            "user": identity.user,
            "uid": identity.uid,
            "groups": identity.groups,
            "extra": dict(identity.extra),
            **attributes,
        }
        status = await self._create("authorization.k8s.io", "SubjectAccessReview", spec)
        return status.get("allowed") is True

    async def _create(self, group: str, kind: str, spec: Json, token: str | None = None) -> Json:
        """Create a review, and return its status. The `token` is kept out of the log."""
        plural = f"{kind.lower()}s"
        body = {"apiVersion": f"{group}/v1", "kind": kind, "spec": spec}
        try:
            async with asyncio.timeout(DEADLINE_SECONDS), self._slots[kind]:
                review = await self._post(f"/apis/{group}/v1/{plural}", body)
                return child(review, "status")
        except (BoardError, TimeoutError) as error:
            resource = f"{plural}.{group}"
            self._log_failure(resource, _cut_at_token(str(error) or "timed out", token))
            message = f"access cannot be reviewed, so nobody is let in: the service failed to create {resource}"
            raise AccessError(503, message) from None

    def _log_failure(self, resource: str, cause: str) -> None:
        """Log a failure, unless another was logged a moment ago."""
        now = time.monotonic()
        if now - self._logged_at >= _LOG_INTERVAL_SECONDS:
            self._logged_at = now
            _log.error("Nobody new is let in: creating %s failed: %s", resource, one_line(cause))


def _cut_at_token(message: str, token: str | None) -> str:
    """Return the message up to where the token starts.

    A webhook or a proxy may quote the request and cut it inside the token, so only the token's start is looked for.
    """
    if not token:
        return message
    before, token_start, _ = message.partition(token[:_TOKEN_START_LENGTH])
    return f"{before}[token]" if token_start else message
