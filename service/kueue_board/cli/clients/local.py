"""Tables worked out in this process, from files or from as little of a cluster as the question needs."""

import time
from contextlib import closing
from functools import cached_property, partial
from typing import Any

from ...engine import Engine
from ...forecast.replay.effort import Effort
from ...model import kinds
from ...model.store import Store
from ...model.view import View
from ...scope import EVERYTHING, ScopedState
from ...sources.kube.credentials import Credentials
from ...tables.catalog import table_named
from ...tables.catalog.workloads import USES
from ...tables.declare import Column, Query
from ...tables.query import parse_query
from ...tables.reply import ask
from ..loading import OnDeleted, follow_cluster, stored_record, view_of_cluster, view_of_files
from ..options import Origin
from ..process import run
from ..progress import show_progress
from . import ESTIMATE_COLUMNS, Body, OnReply, QueryPairs, reply_of

_SETUP_KINDS: set[kinds.Kind[Any]] = {
    kinds.CLUSTER_QUEUES,
    kinds.COHORTS,
    kinds.FLAVORS,
    kinds.TOPOLOGIES,
    kinds.ADMISSION_CHECKS,
}
"""They are listed with any other kind, since they are few and refer to one another."""
_KUEUES_OWN_KINDS: set[kinds.Kind[Any]] = {kinds.CONFIG, kinds.KUEUE_PODS, kinds.KUEUE_LEASE}
_WORK_KINDS: set[kinds.Kind[Any]] = {
    kinds.WORKLOADS,
    kinds.LOCAL_QUEUES,
    kinds.JOBS,
    kinds.HELD_PODS,
    kinds.PRIORITY_CLASSES,
    kinds.EVENTS,
    kinds.VISIBILITY,
    *kinds.OWNERS,
}
"""These show whether Kueue does its work."""


class Local:
    """A client that reads a cluster or files. The first question about a namespace decides what is read for it."""

    def __init__(self, origin: Origin, credentials: Credentials | None, on_deleted: OnDeleted | None = None) -> None:
        self._origin = origin
        self._credentials = credentials
        self._on_deleted = on_deleted
        self._states: dict[frozenset[str] | None, ScopedState] = {}
        """By the namespaces that were asked about; None is all."""

    def body(self, table: str, pairs: QueryPairs) -> Body:
        query = parse_query(table_named(table), pairs)
        namespaces = query.named("namespace")
        if namespaces not in self._states:
            self._states[namespaces] = self._analyse(table, query)
        scoped = self._states[namespaces]
        scoped.replay_effort = Effort(on_progress=partial(show_progress, "Replaying"))
        # An open record may keep a service from writing, for as long as the output takes.
        with closing(scoped.record):
            reply = ask(scoped, table, pairs)
        chunks = reply.csv() if reply.format == "csv" else reply.json()
        return Body(chunks, reply.meta)

    def watch(self, table: str, pairs: QueryPairs, on_reply: OnReply) -> None:
        """Follow the cluster with watches, as the service does, so that it is listed only once."""
        query = parse_query(table_named(table), pairs)
        namespaces = query.named("namespace")

        def on_loaded(scoped: ScopedState) -> None:
            self._states[namespaces] = scoped
            on_reply(reply_of(self, table, pairs))

        run(follow_cluster(self._origin, self._cluster_credentials(), namespaces, on_loaded, self._on_deleted))

    def _analyse(self, table: str, query: Query) -> ScopedState:
        """Read what the query needs and return its state, with start estimates only if it uses them."""
        view = self._view_of_files if self._origin.from_file else self._view_of_cluster(table, query)
        reads_cluster = not self._origin.from_file and bool(kinds_for(table, query))
        record = stored_record(self._origin, self._cluster_credentials()) if reads_cluster else None
        engine = Engine(lambda: view, self._origin.gpu_resources, record)
        scoped = engine.scoped(EVERYTHING)
        if any(column.name.startswith(ESTIMATE_COLUMNS) for column in _columns_used(query)):
            return engine.once(_cluster_queues_asked(scoped, query))
        return scoped

    @cached_property
    def _view_of_files(self) -> View:
        return view_of_files(self._origin)

    def _view_of_cluster(self, table: str, query: Query) -> View:
        wanted = kinds_for(table, query)
        if not wanted:
            return Store().view(int(time.time()))
        return view_of_cluster(self._origin, self._cluster_credentials(), wanted, query)

    def _cluster_credentials(self) -> Credentials:
        return self._credentials or Credentials(self._origin.kubeconfig, self._origin.context)


def kinds_for(table_name: str, query: Query) -> set[kinds.Kind[Any]]:
    """Return the kinds that must be listed for the answer to equal the service's, which has read everything."""
    table = table_named(table_name)
    wanted = _kinds_for_status(query) if table_name == "status" else {*table.needs, *table.uses}
    if kinds.WORKLOADS in wanted:
        wanted |= {kinds.LOCAL_QUEUES, kinds.LIMIT_RANGES, kinds.CONFIG}
        wanted |= {kinds.JOBS, *kinds.OWNERS}  # A wait counts from the Job's creation.
    for column in _columns_used(query):
        wanted.update(column.uses)
    # Pods and Events are traced to their Workloads through the owners.
    if wanted & {kinds.PODS, kinds.EVENTS}:
        wanted.update(USES)
    if kinds.WORKLOADS in wanted and kinds.NODES in wanted:
        wanted.add(kinds.BOUND_PODS)
    if kinds.LOCAL_QUEUES in wanted:
        wanted.add(kinds.NAMESPACES)  # A LocalQueue is not active if its ClusterQueue refuses its namespace.
    if kinds.CONFIG in wanted:
        wanted.add(kinds.KUEUE_PODS)
    if table_name == "problems" or table.predicts:
        wanted |= _WORK_KINDS
    if table.sources:
        wanted |= _KUEUES_OWN_KINDS
    if wanted:
        wanted |= _SETUP_KINDS
    return wanted


def _kinds_for_status(query: Query) -> set[kinds.Kind[Any]]:
    """Return the kinds whose rows of `status` are asked for, and the configuration, which the release's row needs."""
    sources = query.named("source")
    return {kind for kind in kinds.ALL if sources is None or kind.source in sources or kind is kinds.CONFIG}


def _columns_used(query: Query) -> set[Column[Any]]:
    """Return the columns that the query shows, filters by or sorts by."""
    sorted_by = [column for column, _descending in query.sort]
    return {*query.columns, *query.filtered, *sorted_by}


def _cluster_queues_asked(scoped: ScopedState, query: Query) -> set[str] | None:
    """Return the ClusterQueues that the query's rows can be in, or None for all."""
    namespaces = query.named("namespace")
    if namespaces is not None:
        cluster_queues = scoped.queues_behind(scoped.namespaces(namespaces))
        return {name for name in cluster_queues if name}
    named = query.named("cluster_queue")
    return None if named is None else set(named)
