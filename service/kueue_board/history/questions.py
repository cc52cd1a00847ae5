"""What the record is asked, and the plain values that it answers with. None of them needs SQLAlchemy."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..model.errors import BoardError
from ..model.queues import Quota
from .log import AdmittedRun


class RecordError(BoardError):
    """The record cannot be read or written. The message may name a path or a host, so it is not for tenants."""

    def __init__(self, message: str, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
        """To try again would not help, and might do harm."""


class Filter(NamedTuple):
    """Which Workloads or runs are meant."""

    namespaces: Collection[str] | None = None
    """None is all of them."""
    values: Mapping[str, Collection[str]] = {}
    """By the name of a column of the record, the values of which it must have one."""
    names: Collection[str] | None = None
    """The Job or the Workload must have one of these names."""
    search: str | None = None
    """Text that one of its names must contain, in lower case."""


class Alike(NamedTuple):
    """What the runs of one tally of usage share. The holding is encoded."""

    namespace: str
    user: str | None
    cluster_queue: str | None
    local_queue: str | None
    cohort: str | None
    job: str | None
    holding: str


class ListedRun(NamedTuple):
    """A run, with the Workload that it is of."""

    namespace: str
    job: str | None
    job_kind: str | None
    workload: str | None
    user: str | None
    local_queue: str | None
    priority: int | None
    created: int | None
    reason: str | None
    """Kueue's reason for its end."""
    run: AdmittedRun


class QuotaChange(NamedTuple):
    """A new value of the quota of one flavor and resource, in a ClusterQueue or a Cohort."""

    time: int
    """When it was seen."""
    kind: str
    name: str
    flavor: str
    resource: str
    before: Quota | None
    after: Quota | None
