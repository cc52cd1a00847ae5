"""A cluster as a source: followed for as long as the service runs, or read once for a command."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Iterable
from typing import Any, Literal, NamedTuple

from ..model import config, kinds
from ..model.kinds import Kind
from ..model.pending import QueueKey
from ..model.queues import ClusterQueue, ancestry
from ..model.store import ObjectKey, Store
from ..model.view import EVERYWHERE
from .kube.api import Api
from .kube.discovery import Discovery
from .kube.reflector import Observer, Reflector
from .visibility.poller import VisibilityPoller, Wanted
from .visibility.positions import Positions, ReplyObserver
from .visibility.targets import Target

_LISTS_AT_ONCE = 6
_MOST_NAMESPACES = 20
"""Beyond this, one list of everything is quicker than one for each."""
_EVENT_SUBJECTS = (kinds.JOBS, kinds.PODS, kinds.HELD_PODS)
_DECIDE_ON_PODS = (kinds.CLUSTER_QUEUES, kinds.FLAVORS, kinds.NODES)

NodeCapacity = Literal["auto", "always", "never"]


class OptionalSources(NamedTuple):
    node_capacity: NodeCapacity = "auto"
    config_map: ObjectKey = ObjectKey(config.DEFAULT_NAMESPACE, config.DEFAULT_NAME)


_DEFAULTS = OptionalSources()


def _is_extended(resource: str) -> bool:
    domain, slash, _ = resource.partition("/")
    return bool(slash) and not f".{domain}".endswith(".kubernetes.io")


class Cluster:
    """The reflectors and the poller of one cluster. `namespaces` limits the namespaced kinds to these."""

    def __init__(
        self,
        api: Api,
        store: Store,
        namespaces: Collection[str] | None = None,
        observer: Observer | None = None,
        reply_observer: ReplyObserver | None = None,
        optional: OptionalSources = _DEFAULTS,
    ) -> None:
        self._api, self._store, self._namespaces, self._observer = api, store, namespaces, observer
        self._reply_observer, self._optional = reply_observer, optional
        self._discovery = Discovery(api)
        self._lists = asyncio.Semaphore(_LISTS_AT_ONCE)

    def _reflectors(self, wanted: Iterable[Kind[Any]], namespaces: Collection[str] | None) -> list[Reflector]:
        return [
            Reflector(
                self._api,
                self._discovery,
                self._store,
                kind,
                namespace,
                self._lists,
                self._observer,
                only=self._optional.config_map if kind is kinds.CONFIG else None,
                metadata_only=kind is kinds.NODES and self._optional.node_capacity == "never",
            )
            for kind in wanted
            for namespace in (sorted(namespaces) if kind.namespaced and namespaces else (EVERYWHERE,))
        ]

    def _poller(self, namespaces: Collection[str] | None, wanted: Wanted | None = None) -> VisibilityPoller:
        positions = Positions(self._api, self._store, namespaces, self._reply_observer)
        return VisibilityPoller(self._discovery, self._store, positions, wanted)

    def follow(self) -> Coroutine[Any, Any, None]:
        """The task that keeps the store current. Every source is in the store, as loading, when this returns."""
        self._store.report(kinds.BOUND_PODS)
        reflectors = self._reflectors((*kinds.WATCHED, kinds.CONFIG), self._namespaces)
        return self._follow(reflectors, self._poller(self._namespaces))

    async def _follow(self, reflectors: list[Reflector], poller: VisibilityPoller) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(poller.follow())
            tasks.create_task(self._follow_bound_pods())
            for reflector in reflectors:
                if reflector.kind is not kinds.EVENTS:
                    tasks.create_task(reflector.follow())
            # Which Events are worth keeping depends on which Jobs and Pods are ours.
            while not self._store.has_tried(*_EVENT_SUBJECTS):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            for reflector in reflectors:
                if reflector.kind is kinds.EVENTS:
                    tasks.create_task(reflector.follow())

    async def _follow_bound_pods(self) -> None:
        """For as long as they are needed."""
        store = self._store
        while not store.has_tried(*_DECIDE_ON_PODS):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        while True:
            if self._wants_bound_pods(self._depends_on_nodes):
                async with asyncio.TaskGroup() as tasks:
                    following = tasks.create_task(self._reflectors([kinds.BOUND_PODS], None)[0].follow())
                    while self._wants_bound_pods(self._depends_on_nodes):  # noqa: ASYNC110
                        await asyncio.sleep(1)
                    following.cancel()
                store.replace(kinds.BOUND_PODS, EVERYWHERE)
            await asyncio.sleep(1)

    def _wants_bound_pods(self, needs_them: Callable[[ClusterQueue], bool]) -> bool:
        """If not, the store is told why."""
        if self._optional.node_capacity == "never":
            reason = "--node-capacity is never, so only the labels of Nodes are read"
        elif self._namespaces:
            reason = "only some namespaces are read"
        elif not self._store.knows(kinds.NODES):
            reason = "Nodes cannot be read"
        elif self._optional.node_capacity == "always" or any(map(needs_them, self._store.all(kinds.CLUSTER_QUEUES))):
            return True
        else:
            reason = "no ClusterQueue has a topology or an extended resource; --node-capacity always reads them anyway"
        self._store.forget(kinds.BOUND_PODS)
        self._store.report(kinds.BOUND_PODS, state="absent", message=reason)
        return False

    def _has_topology(self, queue: ClusterQueue) -> bool:
        flavors = self._store.of(kinds.FLAVORS)
        return any(flavors[name].topology for name in queue.flavors if name in flavors)

    def _depends_on_nodes(self, queue: ClusterQueue) -> bool:
        return self._has_topology(queue) or any(_is_extended(pair.resource) for pair in queue.quotas)

    async def _load(self, wanted: Iterable[Kind[Any]], namespaces: Collection[str] | None) -> None:
        if kinds.BOUND_PODS in wanted:
            wanted = {*wanted, *_DECIDE_ON_PODS}
        reflectors = self._reflectors((kind for kind in (*kinds.WATCHED, kinds.CONFIG) if kind in wanted), namespaces)
        for last in (False, True):
            await asyncio.gather(*(each.load() for each in reflectors if (each.kind is kinds.EVENTS) == last))

    async def load(self, wanted: Collection[Kind[Any]], cluster_queues: Collection[str] | None = None) -> None:
        """List these kinds once. Where `cluster_queues` are named, only their positions are read."""

        def named(_: QueueKey, target: Target) -> bool:
            return cluster_queues is None or target.cluster_queue in (None, *cluster_queues)

        if kinds.VISIBILITY in wanted:
            wanted = {*wanted, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES}
        await self._load(wanted, self._namespaces)
        if kinds.BOUND_PODS in wanted and self._wants_bound_pods(self._depends_on_nodes):
            await self._reflectors([kinds.BOUND_PODS], None)[0].load()
        if kinds.VISIBILITY in wanted:
            await self._poller(self._namespaces, named).load()

    async def load_around(self, wanted: Collection[Kind[Any]], focus: Collection[str]) -> None:
        """Read the `focus` namespaces, and where rights allow, the Workloads that compete with theirs."""
        store = self._store
        await self._load({*wanted, kinds.CLUSTER_QUEUES, kinds.COHORTS} - {kinds.LOCAL_QUEUES, kinds.WORKLOADS}, focus)
        await self._load([kinds.LOCAL_QUEUES], None)
        own = self._queues_of(focus)
        neighbours = set(focus)
        if store.knows(kinds.LOCAL_QUEUES):
            related = self._competing_with(own)
            neighbours |= {queue.namespace for queue in store.all(kinds.LOCAL_QUEUES) if queue.cluster_queue in related}
        else:
            store.forget(kinds.LOCAL_QUEUES)
            await self._load([kinds.LOCAL_QUEUES], focus)
            own = self._queues_of(focus)
        if kinds.WORKLOADS in wanted:
            if len(neighbours) > _MOST_NAMESPACES:
                await self._load([kinds.WORKLOADS], None)
            if not store.knows(kinds.WORKLOADS):
                store.forget(kinds.WORKLOADS)
                await self._load([kinds.WORKLOADS], focus if len(neighbours) > _MOST_NAMESPACES else neighbours)
        routed = all(store.knows(kinds.LOCAL_QUEUES, namespace) for namespace in focus)
        competing = self._competing_with(own)

        def places_focus(queue: ClusterQueue) -> bool:
            return self._has_topology(queue) and (queue.name in competing or not routed)

        # Only under a topology do other Pods bear on admission, and their list may be the cluster's longest.
        if kinds.BOUND_PODS in wanted and self._wants_bound_pods(places_focus):
            await self._reflectors([kinds.BOUND_PODS], None)[0].load()

        def serves_focus(queue: QueueKey, _: Target) -> bool:
            return queue.namespace in focus if queue.namespace else queue.name in own or not routed

        if kinds.VISIBILITY in wanted:
            await self._poller(None, serves_focus).load()

    def _queues_of(self, namespaces: Collection[str]) -> set[str]:
        queues = (queue for name in namespaces for queue in self._store.of(kinds.LOCAL_QUEUES, name).values())
        return {queue.cluster_queue for queue in queues if queue.cluster_queue}

    def _competing_with(self, names: set[str]) -> set[str]:
        """The queues that share their quota, or that may place Pods on the same Nodes by topology."""
        queues, cohorts = self._store.of(kinds.CLUSTER_QUEUES), self._store.of(kinds.COHORTS)
        above = {name: set(ancestry(queue.cohort, cohorts)[0]) for name, queue in queues.items()}
        ours = {cohort for name in names for cohort in above.get(name, ())}
        related = names | {name for name, ancestors in above.items() if ancestors & ours}
        placing = {name for name, queue in queues.items() if self._has_topology(queue)}
        return related | placing if related & placing else related
