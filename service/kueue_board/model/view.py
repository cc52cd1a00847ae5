"""An immutable copy of the store, which also tells an object that does not exist from one that could not be read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, cast

from .config import DEFAULT_NAME, KueueConfig, with_gates
from .kinds import CONFIG, KUEUE_LEASE, KUEUE_PODS, WORKLOADS, Kind, Record
from .manifests import ManifestFlaws
from .nodes import NodeUsage
from .pending import Poll, QueueKey
from .release import Release
from .release_evidence import FoundRelease, command_line_gates, release_by_labels, release_by_objects, release_by_pods

State = Literal["ok", "loading", "stale", "forbidden", "unavailable", "absent"]
STATES: tuple[State, ...] = ("ok", "loading", "stale", "forbidden", "unavailable", "absent")
EVERYWHERE = ""
"""In place of a namespace: all of them, or none for a cluster-scoped kind."""

FaultKey = tuple[Kind[Any], str, str]
"""An object's kind, namespace and name."""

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
    assumed_whole: bool = False
    """It is from plain files, which do not tell which namespaces were saved."""
    restarts: int = 0
    lists: int = 0
    """How often it has been listed whole. What came and went between a watch and the next list was missed."""
    format_1: bool = False
    """It is absent because the snapshot is of format 1."""
    silent: bool = False
    """The API server answers, and Kueue's visibility server behind it does not."""
    silent_since: int | None = None
    """By the API server's clock. It is None if the visibility server has never answered."""

    @property
    def withheld(self) -> bool:
        """Return whether the kind is not installed or the right is not granted, so that nothing is failing."""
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
    """By kind, namespace and name."""
    source_statuses: Mapping[Kind[Any], Mapping[str, SourceStatus]]
    polls: Mapping[QueueKey, Poll]
    faults: Mapping[FaultKey, Fault]
    from_files: bool
    node_usage: Mapping[str, NodeUsage] | None = None
    """By Node, for those with Pods; None while unknown. It stays the same mapping until a sum changes."""
    clock_ahead: int = 0
    """The seconds by which `now` is ahead of the API server's clock."""
    manifest_flaws: ManifestFlaws = field(default_factory=ManifestFlaws)
    stated_release: Release | None = None
    """What `--kueue-version` says."""
    served_release: FoundRelease | None = None
    """What discovery shows, or what a snapshot recorded."""

    @cached_property
    def config(self) -> KueueConfig | None:
        """Return Kueue's configuration, or None where it is unknown.

        Of several in files that differ, only the one of the usual name is believed.
        """
        config_maps = self.of(CONFIG)
        if DEFAULT_NAME in config_maps:
            configs = {config_maps[DEFAULT_NAME].config}
        else:
            configs = {config_map.config for config_map in config_maps.values()}
        if len(configs) != 1:
            return None
        return with_gates(configs.pop(), self.release.command_line_gates or ())

    @cached_property
    def feature_gates(self) -> Mapping[str, bool]:
        """Return the feature gates that Kueue's configuration or its command line is seen to set."""
        if self.config:
            return dict(self.config.feature_gates)
        return dict(self.release.command_line_gates or ())

    @property
    def release(self) -> Release:
        """Return the releases of Kueue that may be running."""
        return self.found_release.release

    @cached_property
    def found_release(self) -> FoundRelease:
        """Return the release by the surest evidence that there is, with the feature gates on Kueue's command line."""
        pods = self.of(KUEUE_PODS).values()
        labels = [config_map.version_label for config_map in self.all(CONFIG)]
        found = (
            (self.stated_release and FoundRelease(self.stated_release, "--kueue-version"))
            or release_by_pods(pods)
            or release_by_labels(labels, "Kueue's ConfigMap")
            or self.served_release
            or release_by_objects(self._api_versions())
        )
        release = found.release._replace(command_line_gates=command_line_gates(pods))
        return FoundRelease(release, found.evidence)

    def _api_versions(self) -> dict[str, str | None]:
        """Return the API version in which each cluster-wide source was read."""
        versions = {}
        for kind, source_statuses in self.source_statuses.items():
            if EVERYWHERE in source_statuses:
                versions[kind.source] = source_statuses[EVERYWHERE].api_version
        return versions

    def of(self, kind: Kind[Record], namespace: str = EVERYWHERE) -> Mapping[str, Record]:
        """Return the records of a kind in one namespace, by name."""
        return cast(Mapping[str, Record], self.records[kind].get(namespace, _NOTHING))

    def namespaces(self, kind: Kind[Any]) -> Iterator[str]:
        """Yield the namespaces that have records of a kind."""
        return iter(self.records[kind])

    def all(self, kind: Kind[Record]) -> Iterator[Record]:
        """Yield the records of a kind in every namespace."""
        for records in self.records[kind].values():
            yield from records.values()

    def source_status(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> SourceStatus | None:
        """Return how a kind is read in a namespace, on its own or with all the others. It is None if it is not read."""
        source_statuses = self.source_statuses[kind]
        return source_statuses.get(namespace) or source_statuses.get(EVERYWHERE)

    def knows(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        """Return whether a kind was listed whole, so that an object that is not here does not exist."""
        source_status = self.source_status(kind, namespace)
        return source_status is not None and source_status.loaded

    def knows_optional(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        """Return whether a kind was listed whole or is absent. It is for kinds that many clusters have none of."""
        source_status = self.source_status(kind, namespace)
        return source_status is not None and (source_status.loaded or source_status.state == "absent")

    def unsaved(self, kind: Kind[Any]) -> bool:
        """Return whether the files hold none of a kind, and do not tell whether the cluster had any."""
        return any(source_status.unsaved for source_status in self.source_statuses[kind].values())

    @property
    def idle(self) -> bool:
        """Return whether the files are queue manifests without status, so that nothing runs or waits."""
        return self.unsaved(WORKLOADS) and self.knows(WORKLOADS)

    def lacks(self, kind: Kind[Any], name: str, namespace: str = EVERYWHERE) -> bool:
        """Return whether an object is known not to exist."""
        if name in self.of(kind, namespace) or (kind, namespace, name) in self.faults:
            return False
        return self.knows(kind, namespace)

    def skipped_any(self, kind: Kind[Any], namespace: str = EVERYWHERE) -> bool:
        """Return whether a malformed object of a kind was left out of a namespace."""
        return (kind, namespace) in self._skipped

    @cached_property
    def _skipped(self) -> set[tuple[Kind[Any], str]]:
        return {(kind, namespace) for (kind, namespace, _), fault in self.faults.items() if fault.skipped}

    @cached_property
    def unread_polls(self) -> Mapping[QueueKey, Poll]:
        """Return the polls of the queues whose last call failed, or whose first is still to come."""
        return {queue: poll for queue, poll in self.polls.items() if poll.error or poll.read_at is None}

    def holds_the_same_as(self, other: "View") -> bool:
        """Return whether two views differ only in the clock, the times of reading and the sources' messages.

        Kueue's Lease counts as a clock, since it is renewed every two seconds.
        """
        return (
            self.node_usage is other.node_usage
            and all(self.records[kind] == other.records[kind] for kind in self.records if kind is not KUEUE_LEASE)
            and self.served_release == other.served_release
            and self.is_read_like(other)
        )

    def is_read_like(self, other: "View") -> bool:
        """Return whether the same kinds and objects could be read in both views, in the same way."""
        return self.faults == other.faults and self._source_states == other._source_states

    @cached_property
    def _source_states(self) -> list[tuple[object, ...]]:
        return [
            (kind, namespace, status.state, status.loaded, status.api_version, status.unsaved, status.assumed_whole)
            for kind, source_statuses in self.source_statuses.items()
            for namespace, status in source_statuses.items()
        ]
