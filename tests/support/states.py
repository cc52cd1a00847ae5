"""Load a recording's objects as the service would."""

from collections.abc import Iterable, Mapping
from typing import Any

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.diagnosis.cache.cluster import ClusterState
from kueue_board.model import kinds
from kueue_board.model.pending import read_summary
from kueue_board.model.store import Store


def store_of(
    objects: Iterable[dict[str, Any]], visibility: Mapping[str, Any] | None = None, user_labels: tuple[str, ...] = ()
) -> Store:
    store = Store(user_labels, from_files=True)
    for kind in kinds.WATCHED:
        store.report(kind, state="ok", loaded=True)
    for item in objects:
        if found := kinds.kind_of(item):
            store.apply(found, item)
            if found.name == "Pod":
                store.apply(kinds.BOUND_PODS, item)
                store.report(kinds.BOUND_PODS, state="ok", loaded=True)
    for path, reply in (visibility or {}).items():
        for listed in read_summary(reply, None) if "/clusterqueues/" in path else ():
            store.put(kinds.VISIBILITY, listed.namespace, listed.name, listed)
    return store


def state_of(objects: Iterable[dict[str, Any]], now: int, visibility: Mapping[str, Any] | None = None) -> ClusterState:
    return StateBuilder().analyse(store_of(objects, visibility).view(now))
