"""Listing a collection of the API server page by page."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, NamedTuple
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
        root = "apis" if self.kind.group else "api"
        within = f"/namespaces/{quote(self.namespace, safe='')}" if self.namespace else ""
        return f"/{root}/{self.api_version}{within}/{self.kind.plural}"

    @property
    def selectors(self) -> dict[str, str]:
        fields = f"metadata.name={self.name}" if self.name else self.kind.field_selector
        selectors = {"labelSelector": self.kind.label_selector, "fieldSelector": fields}
        return {name: value for name, value in selectors.items() if value}

    def accept(self, as_list: bool) -> str | None:
        """Return the Accept header that asks for metadata alone, or None where whole objects are read."""
        if not (self.metadata_only or self.kind.metadata_only):
            return None
        kind = "PartialObjectMetadataList" if as_list else "PartialObjectMetadata"
        return f"application/json;as={kind};g=meta.k8s.io;v=v1,application/json"


class Page(NamedTuple):
    items: list[msgspec.Raw]
    resource_version: str


async def pages(api: Api, collection: Collection, cached: bool = False) -> AsyncGenerator[Page]:
    """Yield each page of a list. The next page loads while one is worked on.

    A `cached` list may lag a little, and costs an API server that can page from its cache a fifth as much.
    """
    first_page = _cached_page(api, collection) if cached else _get(api, collection, {})
    loading: asyncio.Task[RawList] | None = asyncio.create_task(first_page)
    try:
        while loading:
            reply = await loading
            if reply.metadata is None or reply.items is msgspec.UNSET:
                raise ApiError("the API server's reply is not a list", status=502)
            token = reply.metadata.get("continue")
            loading = asyncio.create_task(_next_page(api, collection, token)) if token else None
            await asyncio.sleep(0)  # Lets the request for the next page start.
            yield Page(reply.items or [], str(reply.metadata.get("resourceVersion") or ""))
    finally:
        if loading:
            loading.cancel()
            await asyncio.gather(loading, return_exceptions=True)


async def _cached_page(api: Api, collection: Collection) -> RawList:
    """Return the first page from the API server's cache, or a current one if the cache cannot serve it."""
    try:
        # Not version 0, for which the server ignores the limit and sends everything at once.
        return await _get(api, collection, {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"})
    except ApiError as error:
        if error.status not in (400, 422) and "initializing" not in (error.detail or ""):
            raise
    return await _get(api, collection, {})


async def _next_page(api: Api, collection: Collection, token: str) -> RawList:
    """Return the page that `token` continues with, waiting a few times for an overloaded API server."""
    start = {"continue": token}
    for _ in range(_MOST_PAUSES):
        try:
            return await _get(api, collection, start)
        except ApiError as error:
            # Starting a long list over would only add to the overload.
            if error.status != 429:
                raise
            await asyncio.sleep(error.retry_after or 1)
    return await _get(api, collection, start)


async def _get(api: Api, collection: Collection, start: dict[str, str]) -> RawList:
    """Return one page. `start` has the parameters that say where it begins."""
    params = {**collection.selectors, "limit": str(PAGE), **start}
    try:
        return await api.page(collection.path, params, collection.accept(as_list=True))
    except ApiError as error:
        if error.status != 403 or not collection.name:
            raise
    # The right to one object is often granted as `get` alone.
    return await _get_named_object(api, collection)


async def _get_named_object(api: Api, collection: Collection) -> RawList:
    """Return the collection's one object as a list, which is empty if the object does not exist."""
    try:
        item = await api.get(f"{collection.path}/{collection.name}")
        return RawList(metadata={}, items=[msgspec.Raw(msgspec.json.encode(item))])
    except ApiError as error:
        if error.status != 404:
            raise
    return RawList(metadata={}, items=[])
