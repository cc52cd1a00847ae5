"""An immutable copy of the store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, cast

from .config import DEFAULT_NAME, KueueConfig
from .kinds import CONFIG, WORKLOADS, Kind, Record
from .nodes import NodeUsage
from .pending import Poll, QueueKey

State = Literal["ok", "loading", "stale", "forbidden", "unavailable", "absent"]
STATES: tuple[State, ...] = ("ok", "loading", "stale", "forbidden", "unavailable", "absent")
EVERYWHERE = ""
"""In place of a namespace: all of them, or none for a cluster-scoped kind."""

_NOTHING: Mapping[str, Any] = {}


class SourceStatus(NamedTuple):
    """The state of reading one kind, in one namespace or everywhere."""

    state: State = "loading"
    loaded: bool = False
    """The store has had a whole list, though it may be old by now."""
    api_version: str | None = None
    last_success: int | None = None
    message: str | None = None
    detail: str | None = None
    """The API server's message, which may name anything in the cluster."""
    unsaved: bool = False
    """The files hold none, and do not tell whether the cluster had any."""
    restarts: int = 0
    format_1: bool = False
    """It is absent because the snapshot is of format 1."""

    @property
    def withheld(self) -> bool:
        """Nothing is failing: the kind is not installed, or the right is not granted."""
        return self.state in ("absent", "forbidden")


class Fault(NamedTuple):
    """What could not be read in one object."""

    message: str
    skipped: bool
    """The whole object is left out, not only a value in it."""


@dataclass(frozen=True, eq=False)
class View:
    """The store's contents at one instant.

    A namespace's records of one kind stay the same mapping from view to view until one of them changes.
    """

    now: int
    records: Mapping[Kind[Any], Mapping[str, Mapping[str, Any]]]
    source_statuses: Mapping[Kind[Any], Mapping[str, SourceStatus]]
    polls: Mapping[QueueKey, Poll]
    faults: Mapping[tuple[Kind[Any], str, str], Fault]
    from_files: bool
    node_usage: Mapping[str, NodeUsage] | None = None
    """By Node, for those with Pods; None while unknown. It stays the same mapping until a sum changes."""
    clock_ahead: int = 0
    """The seconds by which `now` is ahead of the API server's clock."""

    @cached_property
    def config(self) -> KueueConfig | None:
        """None where it is unknown. Of several in files that differ, only the one of the usual name is believed."""
        found = self.of(CONFIG)
        configs = {found[DEFAULT_NAME].config} if DEFAULT_NAME in found else {each.config for each in found.values()}
        return configs.pop() if len(configs) == 1 else None

    def of(self, kind: Kind[Record], namespace: str = EVERYWHERE) -> Mapping[str, Record]:
        """Records by name."""
        return cast(Mapping[str, Record], self.records[kind].get(namespace, _NOTHING))

    def namespaces(self, kind: Kind[Any]) -> Iterator[str]:
        return iter(self.records[kind])

    def all(self, kind: Kind[Record]) -> Iterator[Record]:
        for records in self.records[kind].values():
            yield from records.values()

    def source_status(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> SourceStatus | None:
        source_statuses = self.source_statuses[kind]
        return source_statuses.get(namespace) or source_statuses.get(EVERYWHERE)

    def knows(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        """Whether an object that is not here does not exist."""
        source_status = self.source_status(kind, namespace)
        return source_status is not None and source_status.loaded

    def knows_optional(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        """As `knows`, for a kind that many clusters have none of, so that files without one are no surprise."""
        source_status = self.source_status(kind, namespace)
        return source_status is not None and (source_status.loaded or source_status.state == "absent")

    def unsaved(self, kind: Kind[Any]) -> bool:
        return any(source_status.unsaved for source_status in self.source_statuses[kind].values())

    @property
    def idle(self) -> bool:
        """The files are queue manifests without status, so it is known that nothing runs or waits."""
        return self.unsaved(WORKLOADS) and self.knows(WORKLOADS)

    def lacks(self, kind: Kind[Any], name: str, namespace: str = EVERYWHERE) -> bool:
        """Whether the object is known not to exist."""
        missing = name not in self.of(kind, namespace) and (kind, namespace, name) not in self.faults
        return missing and self.knows(kind, namespace)

    def skipped_any(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        """Whether a malformed object was left out."""
        return (kind, namespace) in self._skipped

    @cached_property
    def _skipped(self) -> set[tuple[Kind[Any], str]]:
        return {(kind, namespace) for (kind, namespace, _), fault in self.faults.items() if fault.skipped}

    @cached_property
    def unread_polls(self) -> Mapping[QueueKey, Poll]:
        """The queues whose last call failed, or whose first is still to come."""
        return {key: poll for key, poll in self.polls.items() if poll.error or poll.read_at is None}

    def holds_the_same_as(self, other: "View") -> bool:
        """Whether they differ only in the clock, the times of reading and the sources' messages."""

        def states(view: View) -> list[object]:
            return [
                (kind, name, source_status.state, source_status.loaded)
                for kind, source_statuses in view.source_statuses.items()
                for name, source_status in source_statuses.items()
            ]

        same = self.node_usage is other.node_usage and self.records == other.records and self.faults == other.faults
        return same and states(self) == states(other)
