"""`--auth kubernetes`: each caller sees what its own RBAC allows.

A TokenReview says who the caller is. It may see a namespace if SubjectAccessReviews allow it both to read the positions
of pending Workloads and to list Workloads there. With those rights for ClusterQueues, it sees everything.
"""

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
from ...wording.commands import command
from ...wording.roles import role_name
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
    f"{{user}} may see nothing here. Ask an administrator to give you {role_name('user')} in your namespace, which "
    f"grants get on localqueues/pendingworkloads ({VISIBILITY_GROUP}) and list on workloads ({KUEUE_GROUP}). Seeing "
    f"everything takes {role_name('admin')} cluster-wide, which grants get on clusterqueues/pendingworkloads and list "
    "on workloads. A namespace that was just granted, or has no LocalQueue, is found by naming it"
)


def _how_to_get_a_token(audiences: Sequence[str]) -> str:
    words = ["kubectl", "create", "token", "kueue-board-user", "-n", "NAMESPACE"]
    if audiences:
        token = command(*words, "--audience", audiences[0])
        return f"This service takes only tokens that are made for it. Get one of your team's ServiceAccount: {token}."
    return f"Sign in to the cluster again for a new one, or get one of your team's ServiceAccount: {command(*words)}."


class _Namespaces:
    """The latest state's namespaces. Each set stays the same object while it is equal, so that its holders share it."""

    def __init__(self) -> None:
        self._cluster: ref[ClusterState] | None = None
        self.all: frozenset[str] = frozenset()
        self.worth_scanning: frozenset[str] = frozenset()
        """Those that use Kueue, or that `--namespaces` names."""

    def update(self, cluster: ClusterState) -> None:
        if self._cluster is not None and self._cluster() is cluster:
            return
        self._cluster = ref(cluster)

        using_kueue = {name for name, state in cluster.namespaces.items() if state.context.local_queues or state.infos}
        watched = cluster.view.source_statuses[kinds.WORKLOADS].keys() - {EVERYWHERE}
        worth_scanning = using_kueue | watched
        if worth_scanning != self.worth_scanning:
            self.worth_scanning = frozenset(worth_scanning)
        all_names = worth_scanning.union(cluster.namespaces)
        if all_names != self.all:
            self.all = frozenset(all_names)


class KubernetesAuthority:
    """Asks the API server about each caller, and keeps its answers for a few seconds."""

    def __init__(
        self,
        post: Post,
        audiences: Sequence[str] = (),
        token_header: str | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._reviews = Reviews(post, audiences)
        self._token_reader = TokenReader(token_header, _how_to_get_a_token(audiences))
        self._clock = clock
        self._identities: AnswerCache[Identity | None] = AnswerCache(4096, _lifetime, clock)
        self._rights: AnswerCache[bool] = AnswerCache(16_384, _lifetime, clock)
        self._scans: AnswerCache[NamespaceScan] = AnswerCache(1024, lambda _: _SCAN_KEPT_SECONDS, clock)
        self._namespaces = _Namespaces()

    async def scope(self, headers: Headers, cluster: ClusterState, named: Collection[str] | None) -> Scope:
        """Return the widest scope that the caller has: everything, every namespace, or some namespaces."""
        identity = await self._identify(headers)
        if await self._may_see(identity, "clusterqueues", EVERYWHERE):
            return EVERYTHING

        asked = frozenset(name for name in named or () if _NAMESPACE.fullmatch(name))
        sees_every_namespace = await self._may_see(identity, "localqueues", EVERYWHERE)
        self._namespaces.update(cluster)
        if sees_every_namespace:
            known = self._namespaces.all
            return Scope(known if asked <= known else known | asked)

        allowed = await self._tenant_namespaces(identity, asked, self._namespaces.worth_scanning)
        if allowed:
            return Scope(frozenset(allowed))
        if _namespaces_unknown(cluster):
            raise AccessError(503, "LocalQueues and Workloads are not loaded yet, so your namespaces are not known")
        raise AccessError(403, _NO_RIGHTS.format(user=identity.user))

    async def allow_metrics(self, headers: Headers) -> None:
        """Raise AccessError unless the caller may get `/metrics`, or may see everything."""
        identity = await self._identify(headers)
        attributes = {"nonResourceAttributes": {"path": "/metrics", "verb": "get"}}
        review = partial(self._reviews.allows, identity, attributes)
        if await self._rights.get((identity, "/metrics"), review):
            return
        if await self._may_see(identity, "clusterqueues", EVERYWHERE):
            return
        needs = f"{identity.user} needs get on the non-resource URL /metrics"
        raise AccessError(403, f"{needs}. Ask an administrator for {role_name('metrics')}")

    async def user(self, headers: Headers) -> str | None:
        identity = await self._identify(headers)
        return identity.user

    async def _identify(self, headers: Headers) -> Identity:
        token = self._token_reader.token_in(headers)
        identity = None
        if _TOKEN.fullmatch(token):
            digest = hashlib.sha256(token.encode()).digest()
            identity = await self._identities.get(digest, partial(self._reviews.identify, token))
        if identity is None:
            raise self._token_reader.not_valid()
        return identity

    async def _tenant_namespaces(
        self, identity: Identity, asked: frozenset[str], worth_scanning: frozenset[str]
    ) -> set[str]:
        """Return the namespaces that a tenant may see: of those that it names or is known to have, or else by a scan.

        Which of the asked ones are reviewed never depends on which exist, or a reply would tell.
        """
        may_see = partial(self._may_see, identity, "localqueues")
        scan = await self._scans.get(identity.holder, self._new_scan)
        if len(asked) <= MOST_NAMED:
            allowed = await allowed_among(asked, may_see)
            if allowed:
                scan.found |= allowed & worth_scanning
                return allowed | await allowed_among(scan.found - asked, may_see)
        # A scan's many refusals are not worth a place in the cache.
        uncached_review = partial(self._review, identity, "localqueues")
        await scan.cover(worth_scanning, uncached_review)
        return await allowed_among(scan.found, may_see)

    async def _new_scan(self) -> NamespaceScan:
        return NamespaceScan(self._clock)

    async def _may_see(self, identity: Identity, queue_resource: str, namespace: str) -> bool:
        """Return the cached result of `_review`."""
        review = partial(self._review, identity, queue_resource, namespace)
        return await self._rights.get((identity, queue_resource, namespace), review)

    async def _review(self, identity: Identity, queue_resource: str, namespace: str) -> bool:
        """Return whether the caller may both get the positions in such queues and list Workloads, in a namespace."""
        get_positions = {
            "group": VISIBILITY_GROUP,
            "resource": queue_resource,
            "subresource": "pendingworkloads",
            "verb": "get",
        }
        list_workloads = {"group": KUEUE_GROUP, "resource": "workloads", "verb": "list"}
        for right in (get_positions, list_workloads):
            attributes = {"resourceAttributes": {**right, "namespace": namespace}}
            if not await self._reviews.allows(identity, attributes):
                return False
        return True


def _namespaces_unknown(cluster: ClusterState) -> bool:
    """Return whether some LocalQueues or Workloads are unread, so that a scan may have missed a namespace."""
    for kind in (kinds.LOCAL_QUEUES, kinds.WORKLOADS):
        statuses = cluster.view.source_statuses[kind].values()
        if any(status.state in ("loading", "unavailable") for status in statuses):
            return True
    return False


def _lifetime(answer: object) -> float:
    return ALLOWED_SECONDS if answer else DENIED_SECONDS
