"""Which version each resource is served in. They differ from resource to resource, and change with an upgrade."""

import asyncio
import base64
import hashlib
import time
from typing import Any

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
    digest = hashlib.sha256(f"{KUEUE_GROUP}/{version}/{kind}".encode()).digest()
    return base64.b64encode(digest[:8]).decode()


class Discovery:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = asyncio.Lock()
        self._replies: dict[str, tuple[float, Json | ApiError]] = {}

    async def versions(self, kind: Kind[Any]) -> list[str]:
        """The versions that a kind is served in. The storage version is first, since it needs no conversion webhook."""
        await self._require_answer()
        if kind.group == VISIBILITY_GROUP:
            if versions := await self._group_versions(VISIBILITY_GROUP):
                return versions
            kueue = await self._group_versions(KUEUE_GROUP)
            raise AbsentError("Kueue's visibility API is not installed" if kueue else NO_KUEUE)
        if kind.add_on and kind.group not in ("", KUEUE_GROUP):
            return await self._add_on_versions(kind)
        if kind.group != KUEUE_GROUP:
            return ["v1"]
        if not (versions := await self._group_versions(KUEUE_GROUP)):
            raise AbsentError(NO_KUEUE)
        stored = {}
        for version in versions:
            for resource in children(await self._get(f"/apis/{KUEUE_GROUP}/{version}"), "resources"):
                if resource.get("name") == kind.plural:
                    stored[version] = resource.get("storageVersionHash") == _storage_hash(version, kind.name)
        if not stored:
            raise AbsentError("this cluster's Kueue does not serve them")
        return sorted(stored, key=lambda version: not stored[version])

    async def _add_on_versions(self, kind: Kind[Any]) -> list[str]:
        """Any version will do for the few fields that are read. One list of groups answers for all that are absent."""
        groups = (each for each in children(await self._get("/apis"), "groups") if each.get("name") == kind.group)
        served = []
        for version in (str(each.get("version")) for group in groups for each in children(group, "versions")):
            resources = children(await self._get(f"/apis/{kind.group}/{version}"), "resources")
            if any(resource.get("name") == kind.plural for resource in resources):
                served.append(version)
        if not served:
            raise AbsentError("the kind is not installed")
        return served

    async def _require_answer(self) -> None:
        """Raise if the API server does not answer. The request is shared, so each source need not wait for its own."""
        try:
            await self._get(f"/apis/{KUEUE_GROUP}")
        except ApiError as error:
            if error.status in (None, 401):
                raise

    async def _group_versions(self, group: str) -> list[str]:
        served = [str(each.get("version")) for each in children(await self._get(f"/apis/{group}"), "versions")]
        known = [version for version in VERSIONS if version in served]
        if served and not known:
            raise ApiError(f"{group} is served only as {', '.join(served)}, which this release cannot read", status=406)
        return known

    async def _get(self, path: str) -> Json:
        """A discovery document, empty if absent. Every source asks, so a reply or a failure is kept for a moment."""
        async with self._lock:
            fresh_until, reply = self._replies.get(path, (0, {}))
            if time.monotonic() >= fresh_until:
                try:
                    reply = await self._api.get(path, seconds=CONNECT_SECONDS)
                except ApiError as error:
                    reply = {} if error.status == 404 else error
                pause = reply.retry_after if isinstance(reply, ApiError) else 0
                self._replies[path] = time.monotonic() + max(_FRESH_SECONDS, pause), reply
        if isinstance(reply, ApiError):
            raise reply.with_traceback(None)
        return reply
