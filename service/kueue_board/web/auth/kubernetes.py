"""`--auth kubernetes`: each caller sees what its own RBAC allows."""

import hashlib
import re
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from weakref import ref

from starlette.datastructures import Headers

from ...diagnosis.cache.cluster import ClusterState
from ...model import kinds
from ...model.kinds import KUEUE_GROUP
from ...model.pending import VISIBILITY_GROUP
from ...model.view import EVERYWHERE
from ...scope import EVERYTHING, Scope
from .base import AccessError, TokenReader
from .cache import AnswerCache
from .namespace_scan import NamespaceScan, allowed_among
from .reviews import Identity, Post, Reviews

ALLOWED_SECONDS = 30
DENIED_SECONDS = 15
MOST_NAMED = 16
"""A request that names more namespaces gets the scan, so that made-up names cannot cause thousands of reviews."""
_SCAN_KEPT_SECONDS = 86_400
_TOKEN = re.compile(r"[!-~]{1,32768}")
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NO_RIGHTS = (
    f"{{user}} may see nothing here. In a namespace it needs get on localqueues/pendingworkloads ({VISIBILITY_GROUP}) "
    f"and list on workloads ({KUEUE_GROUP}); to see everything, get on clusterqueues/pendingworkloads and list on "
    "workloads, cluster-wide. A namespace that was just granted, or has no LocalQueue, is found by naming it"
)


class _Namespaces:
    """The latest state's namespaces. Each set stays the same object while it is equal, so that its holders share it."""

    def __init__(self) -> None:
        self._cluster: ref[ClusterState] | None = None
        self.all: frozenset[str] = frozenset()
        self.queued: frozenset[str] = frozenset()
        """Those worth a scan: they use Kueue, or `--namespaces` names them."""

    def of(self, cluster: ClusterState) -> "_Namespaces":
        if self._cluster is None or self._cluster() is not cluster:
            self._cluster = ref(cluster)
            queued = {name for name, state in cluster.namespaces.items() if state.context.local_queues or state.infos}
            queued |= cluster.view.source_statuses[kinds.WORKLOADS].keys() - {EVERYWHERE}
            if queued != self.queued:
                self.queued = frozenset(queued)
            if (everything := queued.union(cluster.namespaces)) != self.all:
                self.all = frozenset(everything)
        return self


class KubernetesAuthority:
    def __init__(
        self,
        post: Post,
        audiences: Sequence[str] = (),
        token_header: str | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._reviews, self._reader, self._clock = Reviews(post, audiences), TokenReader(token_header), clock
        self._identities: AnswerCache[Identity | None] = AnswerCache(4096, _lifetime, clock)
        self._rights: AnswerCache[bool] = AnswerCache(16_384, _lifetime, clock)
        self._scans: AnswerCache[NamespaceScan] = AnswerCache(1024, lambda _: _SCAN_KEPT_SECONDS, clock)
        self._namespaces = _Namespaces()

    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        identity = await self._identify(headers)
        if await self._may_see(identity, "clusterqueues", EVERYWHERE):
            return EVERYTHING
        asked = frozenset(filter(_NAMESPACE.fullmatch, named or ()))
        if await self._may_see(identity, "localqueues", EVERYWHERE):
            everything = self._namespaces.of(cluster).all
            return Scope(everything if asked <= everything else everything | asked)
        if allowed := await self._namespaces_for(identity, asked, self._namespaces.of(cluster).queued):
            return Scope(frozenset(allowed))
        statuses = (cluster.view.source_statuses[kind].values() for kind in (kinds.LOCAL_QUEUES, kinds.WORKLOADS))
        if any(status.state in ("loading", "unavailable") for each in statuses for status in each):
            raise AccessError(503, "LocalQueues and Workloads are not loaded yet, so your namespaces are not known")
        raise AccessError(403, _NO_RIGHTS.format(user=identity.user))

    async def allow_metrics(self, headers: Headers) -> None:
        identity = await self._identify(headers)
        scrape = partial(self._reviews.allows, identity, {"nonResourceAttributes": {"path": "/metrics", "verb": "get"}})
        if not (
            await self._rights.get((identity, "/metrics"), scrape)
            or await self._may_see(identity, "clusterqueues", EVERYWHERE)
        ):
            raise AccessError(403, f"{identity.user} needs get on the non-resource URL /metrics")

    async def _identify(self, headers: Headers) -> Identity:
        token = self._reader.token_in(headers)
        identity = None
        if _TOKEN.fullmatch(token):
            key = hashlib.sha256(token.encode()).digest()
            identity = await self._identities.get(key, partial(self._reviews.identify, token))
        if identity is None:
            raise AccessError(401, "the token is not valid")
        return identity

    async def _namespaces_for(self, identity: Identity, asked: frozenset[str], queued: frozenset[str]) -> set[str]:
        """A tenant's namespaces. Which are reviewed never depends on which exist, or a reply would tell."""
        may_see = partial(self._may_see, identity, "localqueues")
        scan = await self._scans.get(identity.holder, self._new_scan)
        if len(asked) <= MOST_NAMED and (allowed := await allowed_among(asked, may_see)):
            scan.found |= allowed & queued
            return allowed
        # A scan's many refusals are not worth a place in the cache.
        await scan.cover(queued, partial(self._review, identity, "localqueues"))
        return await allowed_among(scan.found, may_see)

    async def _new_scan(self) -> NamespaceScan:
        return NamespaceScan(self._clock)

    async def _may_see(self, identity: Identity, queues: str, namespace: str) -> bool:
        return await self._rights.get((identity, queues, namespace), partial(self._review, identity, queues, namespace))

    async def _review(self, identity: Identity, queues: str, namespace: str) -> bool:
        positions = {"group": VISIBILITY_GROUP, "resource": queues, "subresource": "pendingworkloads", "verb": "get"}
        for right in (positions, {"group": KUEUE_GROUP, "resource": "workloads", "verb": "list"}):
            if not await self._reviews.allows(identity, {"resourceAttributes": {**right, "namespace": namespace}}):
                return False
        return True


def _lifetime(answer: object) -> float:
    return ALLOWED_SECONDS if answer else DENIED_SECONDS
