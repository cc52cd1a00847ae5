"""A cluster as a source: followed for as long as the service runs, or read once for a command."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Iterable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from ..model import config, kinds, kueue_manager
from ..model.errors import MalformedError
from ..model.kinds import Kind
from ..model.pending import QueueKey
from ..model.queues import ClusterQueue, ancestry
from ..model.store import ObjectKey, Store
from ..model.view import EVERYWHERE
from .kube.api import Api, ApiError
from .kube.discovery import Discovery
from .kube.reflector import Observer, Reflector
from .kube.served_release import served_release
from .visibility.poller import VisibilityPoller, Wanted
from .visibility.positions import Positions, ReplyObserver
from .visibility.targets import Target

_LISTS_AT_ONCE = 6
_MOST_NAMESPACES = 20
"""Beyond this, one list of everything is quicker than one for each."""
_CHECK_SECONDS = 0.05
_RELEASE_SECONDS = 300
_RELEASE_RETRY_SECONDS = 30
_LISTED_KINDS = (*kinds.WATCHED, kinds.CONFIG, kinds.KUEUE_PODS, kinds.KUEUE_LEASE)
_EVENT_SUBJECTS = (kinds.JOBS, kinds.PODS, kinds.HELD_PODS)
"""Which Events are worth keeping depends on which of these are Kueue's, so Events are read after them."""
_DECIDE_ON_PODS = (kinds.CLUSTER_QUEUES, kinds.FLAVORS, kinds.NODES)
"""These show whether the Pods bound to Nodes are worth reading."""

NodeCapacity = Literal["auto", "always", "never"]


class OptionalSources(NamedTuple):
    """Whether Nodes' capacity is read, and which ConfigMap holds Kueue's configuration."""

    node_capacity: NodeCapacity = "auto"
    config_map: ObjectKey = ObjectKey(config.DEFAULT_NAMESPACE, config.DEFAULT_NAME)


_DEFAULTS = OptionalSources()


def _is_extended(resource: str) -> bool:
    """Return whether it is an extended resource, such as nvidia.com/gpu."""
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
        self._api = api
        self._store = store
        self._namespaces = namespaces
        self._observer = observer
        self._reply_observer = reply_observer
        self._optional = optional
        self._discovery = Discovery(api)
        self._list_slots = asyncio.Semaphore(_LISTS_AT_ONCE)

    def _reflector(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> Reflector:
        return Reflector(
            api=self._api,
            discovery=self._discovery,
            store=self._store,
            kind=kind,
            namespace=namespace,
            list_slots=self._list_slots,
            observer=self._observer,
            only=self._kueues_own(kind),
            metadata_only=kind is kinds.NODES and self._optional.node_capacity == "never",
        )

    def _kueues_own(self, kind: Kind[Any]) -> ObjectKey | None:
        """Return where Kueue's own objects of a kind are, or None for a kind that is read throughout the cluster."""
        config_map = self._optional.config_map
        if kind is kinds.CONFIG:
            return config_map
        if kind is kinds.KUEUE_LEASE:
            return ObjectKey(config_map.namespace, kueue_manager.LEASE_NAME)
        if kind is kinds.KUEUE_PODS:
            return ObjectKey(config_map.namespace, name="")
        return None

    def _reflectors(self, wanted: Iterable[Kind[Any]], namespaces: Collection[str] | None) -> list[Reflector]:
        """Return a reflector for each kind, or for each kind and namespace where `namespaces` limits it."""
        reflectors: list[Reflector] = []
        for kind in wanted:
            if kind.namespaced and namespaces:
                reflectors.extend(self._reflector(kind, namespace) for namespace in sorted(namespaces))
            else:
                reflectors.append(self._reflector(kind))
        return reflectors

    def _poller(self, namespaces: Collection[str] | None, wanted: Wanted | None = None) -> VisibilityPoller:
        positions = Positions(self._api, self._store, namespaces, self._reply_observer)
        return VisibilityPoller(self._discovery, self._store, positions, wanted)

    def follow(self) -> Coroutine[Any, Any, None]:
        """Return the task that keeps the store current. Every source is in the store, as loading, before it runs."""
        self._store.report(kinds.BOUND_PODS)
        reflectors = self._reflectors(_LISTED_KINDS, self._namespaces)
        return self._follow(reflectors, self._poller(self._namespaces))

    async def _follow(self, reflectors: list[Reflector], poller: VisibilityPoller) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(poller.follow())
            tasks.create_task(self._follow_release())
            tasks.create_task(self._follow_bound_pods())
            for reflector in reflectors:
                if reflector.kind is not kinds.EVENTS:
                    tasks.create_task(reflector.follow())
            await self._wait_until_tried(_EVENT_SUBJECTS)
            for reflector in reflectors:
                if reflector.kind is kinds.EVENTS:
                    tasks.create_task(reflector.follow())

    async def _follow_release(self) -> None:
        """Ask discovery for Kueue's release now and then, and at once when Workloads are read in another version."""
        while True:
            versions = self._workload_versions()
            await self._find_release()
            for _ in range(_RELEASE_SECONDS if self._store.served_release else _RELEASE_RETRY_SECONDS):
                await asyncio.sleep(1)
                if self._workload_versions() != versions:
                    break

    def _workload_versions(self) -> set[str | None]:
        """Return the API versions in which Workloads are being read. There is none once Kueue has been removed."""
        statuses = self._store.source_statuses(kinds.WORKLOADS).values()
        return {status.api_version for status in statuses if status.loaded}

    async def _find_release(self) -> None:
        # Whatever keeps discovery from answering is reported by the sources, which need it too.
        with suppress(ApiError, MalformedError):
            self._store.served_release = await served_release(self._api, self._discovery)

    async def _wait_until_tried(self, awaited: Collection[Kind[Any]]) -> None:
        """Wait until the first list of each kind has succeeded or failed."""
        while not self._store.has_tried(*awaited):  # noqa: ASYNC110
            await asyncio.sleep(_CHECK_SECONDS)

    async def _follow_bound_pods(self) -> None:
        """Follow the Pods that are bound to Nodes whenever they are needed, and drop them when they are not."""
        await self._wait_until_tried(_DECIDE_ON_PODS)
        while True:
            if self._decide_on_bound_pods(self._depends_on_nodes):
                async with asyncio.TaskGroup() as tasks:
                    following = tasks.create_task(self._reflector(kinds.BOUND_PODS).follow())
                    while self._decide_on_bound_pods(self._depends_on_nodes):  # noqa: ASYNC110
                        await asyncio.sleep(1)
                    following.cancel()
                self._store.replace(kinds.BOUND_PODS, EVERYWHERE)
            await asyncio.sleep(1)

    def _decide_on_bound_pods(self, needs_them: Callable[[ClusterQueue], bool]) -> bool:
        """Return whether to read the Pods that are bound to Nodes. If not, report the source as absent, and why."""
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

    async def _list_once(self, wanted: Collection[Kind[Any]], namespaces: Collection[str] | None) -> None:
        """List these kinds, Events last. For bound Pods, list only the kinds that decide whether to read them."""
        if kinds.BOUND_PODS in wanted:
            wanted = {*wanted, *_DECIDE_ON_PODS}
        reflectors = self._reflectors([kind for kind in _LISTED_KINDS if kind in wanted], namespaces)
        loads = [reflector.load() for reflector in reflectors if reflector.kind is not kinds.EVENTS]
        if kinds.CONFIG in wanted:
            loads.append(self._find_release())
        await asyncio.gather(*loads)
        await asyncio.gather(*(reflector.load() for reflector in reflectors if reflector.kind is kinds.EVENTS))

    async def load(self, wanted: Collection[Kind[Any]], cluster_queues: Collection[str] | None = None) -> None:
        """List these kinds once. Where `cluster_queues` are named, only their positions are read."""

        def is_named(_: QueueKey, target: Target) -> bool:
            return cluster_queues is None or target.cluster_queue is None or target.cluster_queue in cluster_queues

        if kinds.VISIBILITY in wanted:
            wanted = {*wanted, kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES}
        await self._list_once(wanted, self._namespaces)
        if kinds.BOUND_PODS in wanted and self._decide_on_bound_pods(self._depends_on_nodes):
            await self._reflector(kinds.BOUND_PODS).load()
        if kinds.VISIBILITY in wanted:
            await self._poller(self._namespaces, is_named).load()

    async def load_around(self, wanted: Collection[Kind[Any]], focus: Collection[str], with_room: bool = False) -> None:
        """Read the `focus` namespaces, and where rights allow, the Workloads that compete with theirs.

        `with_room` also reads what the Nodes have free where Kueue itself does not look at that.
        """
        first_kinds = {*wanted, kinds.CLUSTER_QUEUES, kinds.COHORTS} - {kinds.LOCAL_QUEUES, kinds.WORKLOADS}
        await self._list_once(first_kinds, focus)
        neighbours = await self._find_neighbours(focus)
        if kinds.WORKLOADS in wanted:
            await self._list_workloads(focus, neighbours)

        own_queues = self._cluster_queues_of(focus)
        competing_queues = self._competing_with(own_queues)
        # Without the LocalQueues of the focus, any ClusterQueue may be one of its own.
        queues_known = all(self._store.knows(kinds.LOCAL_QUEUES, namespace) for namespace in focus)

        def needs_bound_pods(queue: ClusterQueue) -> bool:
            if with_room and queue.name in own_queues and self._depends_on_nodes(queue):
                return True
            return self._has_topology(queue) and (queue.name in competing_queues or not queues_known)

        def serves_focus(queue: QueueKey, _: Target) -> bool:
            if queue.namespace:
                return queue.namespace in focus
            return queue.name in own_queues or not queues_known

        # Only under a topology do other Pods bear on admission, and their list may be the cluster's longest.
        if kinds.BOUND_PODS in wanted and self._decide_on_bound_pods(needs_bound_pods):
            await self._reflector(kinds.BOUND_PODS).load()
        if kinds.VISIBILITY in wanted:
            await self._poller(None, serves_focus).load()

    async def _find_neighbours(self, focus: Collection[str]) -> set[str]:
        """List the LocalQueues, and return the focus with the namespaces known to compete with it."""
        store = self._store
        await self._list_once([kinds.LOCAL_QUEUES], None)
        if not store.knows(kinds.LOCAL_QUEUES):
            store.forget(kinds.LOCAL_QUEUES)
            await self._list_once([kinds.LOCAL_QUEUES], focus)
            return set(focus)
        competing = self._competing_with(self._cluster_queues_of(focus))
        namespaces = {queue.namespace for queue in store.all(kinds.LOCAL_QUEUES) if queue.cluster_queue in competing}
        return namespaces.union(focus)

    async def _list_workloads(self, focus: Collection[str], neighbours: Collection[str]) -> None:
        """List the neighbours' Workloads. For many neighbours, list all Workloads, or failing that the focus's."""
        namespaces = neighbours
        if len(neighbours) > _MOST_NAMESPACES:
            await self._list_once([kinds.WORKLOADS], None)
            namespaces = focus
        if not self._store.knows(kinds.WORKLOADS):
            self._store.forget(kinds.WORKLOADS)
            await self._list_once([kinds.WORKLOADS], namespaces)

    def _cluster_queues_of(self, namespaces: Collection[str]) -> set[str]:
        """Return the ClusterQueues that the LocalQueues of these namespaces feed."""
        names: set[str] = set()
        for namespace in namespaces:
            local_queues = self._store.of(kinds.LOCAL_QUEUES, namespace).values()
            names.update(queue.cluster_queue for queue in local_queues if queue.cluster_queue)
        return names

    def _competing_with(self, names: set[str]) -> set[str]:
        """Return these ClusterQueues, those that share their quota, and those that may share Nodes by topology."""
        queues = self._store.of(kinds.CLUSTER_QUEUES)
        cohorts = self._store.of(kinds.COHORTS)
        cohorts_above: dict[str, set[str]] = {}
        for name, queue in queues.items():
            ancestors, _ = ancestry(queue.cohort, cohorts)
            cohorts_above[name] = set(ancestors)
        own_cohorts = {cohort for name in names for cohort in cohorts_above.get(name, ())}
        sharing_quota = names | {name for name in queues if cohorts_above[name] & own_cohorts}
        with_topology = {name for name, queue in queues.items() if self._has_topology(queue)}
        if sharing_quota & with_topology:
            return sharing_quota | with_topology
        return sharing_quota
