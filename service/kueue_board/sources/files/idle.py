"""Queue manifests as they stand in a repository: Kueue has never seen them, so nothing runs or waits."""

from ...model import kinds
from ...model.store import Store
from ...model.view import EVERYWHERE

_OF_WORKLOADS = (kinds.WORKLOADS, kinds.VISIBILITY)


def read_as_idle(store: Store) -> None:
    """Does nothing where the files hold a Workload or a position, or where Kueue has written a queue's status."""
    cluster_queues, local_queues = store.all(kinds.CLUSTER_QUEUES), store.all(kinds.LOCAL_QUEUES)
    unsaved = all(status.unsaved for kind in _OF_WORKLOADS for status in store.source_statuses(kind).values())
    applied = [each.active or each.reserved or each.kueue_pending for each in cluster_queues]
    applied += [each.active or each.reserved or each.kueue_pending for each in local_queues]
    if not cluster_queues or not unsaved or any(applied):
        return
    for queue in cluster_queues:
        idle = queue._replace(reserved={}, used={})
        store.put(kinds.CLUSTER_QUEUES, EVERYWHERE, queue.name, idle)
    for local in local_queues:
        store.put(kinds.LOCAL_QUEUES, local.namespace, local.name, local._replace(reserved={}, used={}))
    for kind in _OF_WORKLOADS:
        store.report(kind, loaded=True)
