"""MultiKueue's objects on a manager cluster. The Secrets that they point to are never read."""

from typing import NamedTuple

from .fields import Condition, Json, Reading, child, conditions, find_condition, required, words


class WorkerCluster(NamedTuple):
    """A MultiKueueCluster."""

    name: str
    active: Condition | None

    @property
    def broken(self) -> bool:
        return self.active is not None and self.active.status is False


class WorkerGroup(NamedTuple):
    """A MultiKueueConfig: the workers that an admission check offers Workloads to."""

    name: str
    clusters: tuple[str, ...]


def read_worker_cluster(item: Json, _: Reading) -> WorkerCluster:
    active = find_condition(conditions(child(item, "status")), "Active")
    return WorkerCluster(required(child(item, "metadata"), "name"), active)


def read_worker_group(item: Json, _: Reading) -> WorkerGroup:
    return WorkerGroup(required(child(item, "metadata"), "name"), words(child(item, "spec"), "clusters"))
