"""MultiKueue's objects on a manager cluster. The Secrets that they point to are never read."""

from typing import NamedTuple

from .fields import Condition, Json, Reading, child, conditions, find_condition, required, words


class WorkerCluster(NamedTuple):
    """A MultiKueueCluster."""

    name: str
    active: Condition | None

    @property
    def broken(self) -> bool:
        """Return whether Kueue says that it cannot reach the worker."""
        return self.active is not None and self.active.status is False


class WorkerGroup(NamedTuple):
    """A MultiKueueConfig: the workers that an admission check offers Workloads to."""

    name: str
    clusters: tuple[str, ...]


def read_worker_cluster(item: Json, _: Reading) -> WorkerCluster:
    meta = child(item, "metadata")
    status = child(item, "status")
    active = find_condition(conditions(status), "Active")
    return WorkerCluster(name=required(meta, "name"), active=active)


def read_worker_group(item: Json, _: Reading) -> WorkerGroup:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    return WorkerGroup(name=required(meta, "name"), clusters=words(spec, "clusters"))
