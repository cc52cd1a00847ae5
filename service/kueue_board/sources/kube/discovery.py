"""Which version each resource is served in. They differ from resource to resource, and change with an upgrade."""

import asyncio
import base64
import hashlib
import time
from typing import Any, NamedTuple

from ...model.fields import Json, children
from ...model.kinds import KUEUE_GROUP, VERSIONS, Kind
from ...model.pending import VISIBILITY_GROUP
from .api import CONNECT_SECONDS, Api, ApiError

NO_KUEUE = f"Kueue is not installed (the cluster has no API group {KUEUE_GROUP})"
_FRESH_SECONDS = 3


class AbsentError(ApiError):
    """The cluster does not serve the resource."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, status=404)


def _storage_hash(version: str, kind: str) -> str:
    """Return the `storageVersionHash` that discovery shows for a kind of Kueue's that is stored in this version."""
    digest = hashlib.sha256(f"{KUEUE_GROUP}/{version}/{kind}".encode()).digest()
    return base64.b64encode(digest[:8]).decode()


def _version_names(group: Json) -> list[str]:
    return [str(entry.get("version")) for entry in children(group, "versions")]


class _CachedReply(NamedTuple):
    fresh_until: float
    outcome: Json | ApiError


class Discovery:
    """The API server's discovery documents, shared by all sources."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = asyncio.Lock()
        self._replies: dict[str, _CachedReply] = {}

    async def versions(self, kind: Kind[Any]) -> list[str]:
        """Return the versions that a kind is served in, the best first. Raise AbsentError if there is none."""
        await self._require_answer()
        if kind.group == VISIBILITY_GROUP:
            return await self._visibility_versions()
        if kind.group == KUEUE_GROUP:
            return await self._kueue_versions(kind)
        if kind.add_on and kind.group:
            return await self._add_on_versions(kind)
        return ["v1"]

    async def _visibility_versions(self) -> list[str]:
        versions = await self._group_versions(VISIBILITY_GROUP)
        if versions:
            return versions
        if await self._group_versions(KUEUE_GROUP):
            raise AbsentError("Kueue's visibility API is not installed")
        raise AbsentError(NO_KUEUE)

    async def _kueue_versions(self, kind: Kind[Any]) -> list[str]:
        """Return the versions of one of Kueue's kinds. The storage version is first, since it needs no webhook."""
        versions = await self._group_versions(KUEUE_GROUP)
        if not versions:
            raise AbsentError(NO_KUEUE)
        is_stored = {}
        for version in versions:
            resource = await self._resource(kind, version)
            if resource:
                is_stored[version] = resource.get("storageVersionHash") == _storage_hash(version, kind.name)
        if not is_stored:
            raise AbsentError("this cluster's Kueue does not serve them")
        return sorted(is_stored, key=lambda version: not is_stored[version])

    async def _add_on_versions(self, kind: Kind[Any]) -> list[str]:
        """Return the versions of another project's kind. Any will do for the few fields that are read."""
        served = []
        # One list of groups answers for all the add-ons that are absent.
        for group in children(await self._get("/apis"), "groups"):
            if group.get("name") != kind.group:
                continue
            for version in _version_names(group):
                if await self._resource(kind, version):
                    served.append(version)
        if not served:
            raise AbsentError("the kind is not installed")
        return served

    async def _resource(self, kind: Kind[Any], version: str) -> Json | None:
        """Return a kind's entry in the discovery document of one version, if it is served in that."""
        document = await self._get(f"/apis/{kind.group}/{version}")
        for resource in children(document, "resources"):
            if resource.get("name") == kind.plural:
                return resource
        return None

    async def _require_answer(self) -> None:
        """Raise if the API server does not answer. The request is shared, so each source need not wait for its own."""
        try:
            await self._get(f"/apis/{KUEUE_GROUP}")
        except ApiError as error:
            if error.status in (None, 401):
                raise

    async def _group_versions(self, group: str) -> list[str]:
        """Return the versions of one of Kueue's API groups that this release can read."""
        served = _version_names(await self._get(f"/apis/{group}"))
        known = [version for version in VERSIONS if version in served]
        if served and not known:
            raise ApiError(f"{group} is served only as {', '.join(served)}, which this release cannot read", status=406)
        return known

    async def _get(self, path: str) -> Json:
        """Return a discovery document, empty if absent. Every source asks, so a reply or a failure is kept briefly."""
        async with self._lock:
            reply = self._replies.get(path)
            if reply is None or time.monotonic() >= reply.fresh_until:
                reply = await self._fetch(path)
                self._replies[path] = reply
        if isinstance(reply.outcome, ApiError):
            raise reply.outcome.with_traceback(None)
        return reply.outcome

    async def _fetch(self, path: str) -> _CachedReply:
        try:
            document = await self._api.get(path, seconds=CONNECT_SECONDS)
        except ApiError as error:
            if error.status != 404:
                return _CachedReply(time.monotonic() + max(_FRESH_SECONDS, error.retry_after), error)
            document = {}
        return _CachedReply(time.monotonic() + _FRESH_SECONDS, document)
