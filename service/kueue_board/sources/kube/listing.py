"""Paged lists."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import msgspec

from ...model.kinds import Kind
from .api import Api, ApiError
from .decoding import RawList

PAGE = 500
_MOST_PAUSES = 5


@dataclass(frozen=True)
class Collection:
    """The objects of one kind, in one version, in one namespace or everywhere."""

    kind: Kind[Any]
    version: str
    namespace: str
    name: str | None = None
    """Only this object. RBAC can grant a list or a watch of one name."""
    metadata_only: bool = False

    @property
    def api_version(self) -> str:
        return f"{self.kind.group}/{self.version}" if self.kind.group else self.version

    @property
    def path(self) -> str:
        within = f"/namespaces/{quote(self.namespace, safe='')}" if self.namespace else ""
        return f"/{'apis' if self.kind.group else 'api'}/{self.api_version}{within}/{self.kind.plural}"

    @property
    def selectors(self) -> dict[str, str]:
        fields = f"metadata.name={self.name}" if self.name else self.kind.field_selector
        selectors = {"labelSelector": self.kind.label_selector, "fieldSelector": fields}
        return {name: value for name, value in selectors.items() if value}

    def accept(self, as_list: bool) -> str | None:
        if not (self.metadata_only or self.kind.metadata_only):
            return None
        return (
            f"application/json;as=PartialObjectMetadata{'List' if as_list else ''};g=meta.k8s.io;v=v1,application/json"
        )


async def pages(
    api: Api, collection: Collection, cached: bool = False
) -> AsyncGenerator[tuple[list[msgspec.Raw], str]]:
    """Each page's objects, with the list's resource version. The next page loads while one is worked on.

    A `cached` list may lag a little, and costs an API server that can page from its cache a fifth as much.
    """
    first = _cached_page(api, collection) if cached else _page(api, collection, None)
    coming: asyncio.Task[RawList] | None = asyncio.create_task(first)
    try:
        while coming:
            page = await coming
            if (meta := page.metadata) is None or page.items is msgspec.UNSET:
                raise ApiError("the API server's reply is not a list", status=502)
            coming = asyncio.create_task(_page(api, collection, meta["continue"])) if meta.get("continue") else None
            await asyncio.sleep(0)
            yield page.items or [], str(meta.get("resourceVersion") or "")
    finally:
        if coming:
            coming.cancel()
            await asyncio.gather(coming, return_exceptions=True)


async def _cached_page(api: Api, collection: Collection) -> RawList:
    try:
        # Not version 0, for which the server ignores the limit and sends everything at once.
        return await _get(api, collection, {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"})
    except ApiError as error:
        if error.status not in (400, 422) and "initializing" not in (error.detail or ""):
            raise
    return await _page(api, collection, None)


async def _page(api: Api, collection: Collection, token: str | None) -> RawList:
    start = {"continue": token} if token else {}
    for _ in range(_MOST_PAUSES if token else 0):
        try:
            return await _get(api, collection, start)
        except ApiError as error:
            # Starting a long list over would only add to the overload.
            if error.status != 429:
                raise
            await asyncio.sleep(error.retry_after or 1)
    return await _get(api, collection, start)


async def _get(api: Api, collection: Collection, start: dict[str, str]) -> RawList:
    params = {**collection.selectors, "limit": str(PAGE), **start}
    try:
        return await api.page(collection.path, params, collection.accept(as_list=True))
    except ApiError as error:
        if error.status != 403 or not collection.name:
            raise
    # The right to one object is often granted as `get` alone.
    try:
        item = await api.get(f"{collection.path}/{collection.name}")
        return RawList(metadata={}, items=[msgspec.Raw(msgspec.json.encode(item))])
    except ApiError as error:
        if error.status != 404:
            raise
    return RawList(metadata={}, items=[])
