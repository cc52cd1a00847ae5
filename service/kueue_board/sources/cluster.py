"""A cluster as a source: followed for as long as the service runs, or read once for a command."""

import asyncio
from collections.abc import Collection, Coroutine, Iterable
from typing import Any

from ..model import kinds
from ..model.kinds import Kind
from ..model.pending import QueueKey
from ..model.queues import ancestry
from ..model.store import Store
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


class Cluster:
    """The reflectors and the poller of one cluster. `namespaces` limits the namespaced kinds to these."""

    def __init__(
        self,
        api: Api,
        store: Store,
        namespaces: Collection[str] | None = None,
        observer: Observer | None = None,
        reply_observer: ReplyObserver | None = None,
    ) -> None:
        self._api, self._store, self._namespaces, self._observer = api, store, namespaces, observer
        self._reply_observer = reply_observer
        self._discovery = Discovery(api)
        self._lists = asyncio.Semaphore(_LISTS_AT_ONCE)

    def _reflectors(self, wanted: Iterable[Kind[Any]], namespaces: Collection[str] | None) -> list[Reflector]:
        return [
            Reflector(self._api, self._discovery, self._store, kind, namespace, self._lists, self._observer)
            for kind in wanted
            for namespace in (sorted(namespaces) if kind.namespaced and namespaces else (EVERYWHERE,))
        ]

    def _poller(self, namespaces: Collection[str] | None, wanted: Wanted | None = None) -> VisibilityPoller:
        positions = Positions(self._api, self._store, namespaces, self._reply_observer)
        return VisibilityPoller(self._discovery, self._store, positions, wanted)

    def follow(self) -> Coroutine[Any, Any, None]:
        """The task that keeps the store current. Every source is in the store, as loading, when this returns."""
        return self._follow(self._reflectors(kinds.WATCHED, self._namespaces), self._poller(self._namespaces))

    async def _follow(self, reflectors: list[Reflector], poller: VisibilityPoller) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(poller.follow())
            for reflector in reflectors:
                if reflector.kind is not kinds.EVENTS:
                    tasks.create_task(reflector.follow())
            # Which Events are worth keeping depends on which Jobs and Pods are ours.
            while not self._store.has_tried(*_EVENT_SUBJECTS):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            for reflector in reflectors:
                if reflector.kind is kinds.EVENTS:
                    tasks.create_task(reflector.follow())

    async def _load(self, wanted: Iterable[Kind[Any]], namespaces: Collection[str] | None) -> None:
        reflectors = self._reflectors((kind for kind in kinds.WATCHED if kind in wanted), namespaces)
        for last in (False, True):
            await asyncio.gather(*(each.load() for each in reflectors if (each.kind is kinds.EVENTS) == last))

    async def load(self, wanted: Collection[Kind[Any]], cluster_queues: Collection[str] | None = None) -> None:
        """List these kinds once. Where `cluster_queues` are named, only their positions are read."""

        def named(_: QueueKey, target: Target) -> bool:
            return cluster_queues is None or target.cluster_queue in (None, *cluster_queues)

        if kinds.VISIBILITY in wanted:
            wanted = {*wanted, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES}
        await self._load(wanted, self._namespaces)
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
            related = self._sharing_quota_with(own)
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

        def serves_focus(queue: QueueKey, _: Target) -> bool:
            return queue.namespace in focus if queue.namespace else queue.name in own or not routed

        if kinds.VISIBILITY in wanted:
            await self._poller(None, serves_focus).load()

    def _queues_of(self, namespaces: Collection[str]) -> set[str]:
        queues = (queue for name in namespaces for queue in self._store.of(kinds.LOCAL_QUEUES, name).values())
        return {queue.cluster_queue for queue in queues if queue.cluster_queue}

    def _sharing_quota_with(self, names: set[str]) -> set[str]:
        queues, cohorts = self._store.of(kinds.CLUSTER_QUEUES), self._store.of(kinds.COHORTS)
        above = {name: set(ancestry(queue.cohort, cohorts)[0]) for name, queue in queues.items()}
        ours = {cohort for name in names for cohort in above.get(name, ())}
        return names | {name for name, ancestors in above.items() if ancestors & ours}
