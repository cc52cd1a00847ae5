"""Queue manifests as they stand in a repository: Kueue has never seen them, so nothing runs or waits."""

from ...model import kinds
from ...model.queues import ClusterQueue, LocalQueue
from ...model.store import Store
from ...model.view import EVERYWHERE

_WORKLOAD_SOURCES = (kinds.WORKLOADS, kinds.VISIBILITY)


def read_as_idle(store: Store) -> None:
    """Record that no quota is used and no Workload exists, if the files hold only manifests."""
    if not _holds_only_manifests(store):
        return
    for cluster_queue in store.all(kinds.CLUSTER_QUEUES):
        store.put(kinds.CLUSTER_QUEUES, EVERYWHERE, cluster_queue.name, cluster_queue._replace(reserved={}, used={}))
    for local_queue in store.all(kinds.LOCAL_QUEUES):
        idle = local_queue._replace(reserved={}, used={})
        store.put(kinds.LOCAL_QUEUES, local_queue.namespace, local_queue.name, idle)
    for kind in _WORKLOAD_SOURCES:
        store.report(kind, loaded=True)


def _holds_only_manifests(store: Store) -> bool:
    """Return whether there are ClusterQueues, but no Workload, no position and no status that Kueue wrote."""
    cluster_queues = store.all(kinds.CLUSTER_QUEUES)
    if not cluster_queues:
        return False
    for kind in _WORKLOAD_SOURCES:
        if not all(status.unsaved for status in store.source_statuses(kind).values()):
            return False
    queues: list[ClusterQueue | LocalQueue] = [*cluster_queues, *store.all(kinds.LOCAL_QUEUES)]
    return not any(queue.active or queue.reserved or queue.kueue_pending for queue in queues)
