"""What a diagnosis says about one obstacle: a reason, and the facts that its sentence needs."""

from typing import NamedTuple

from ..model.core import Reference
from ..model.workload import Workload
from .reasons import RANK, Reason

FROM_MESSAGE = "message"
"""The cause of a finding that rests on Kueue's message alone."""
RESERVED = "reserved"
"""The quota is free, and Kueue keeps it for the head of another queue."""
TOO_LARGE = "too_large"
"""Not even the empty topology holds the Pods."""
UNLESS_CONFIGURED = "unless_configured"
"""The finding holds unless Kueue's configuration, which is not known, says otherwise."""


class PodCount(NamedTuple):
    some: int = 0
    """Those that the reason is about: made, unschedulable, starting or ready."""
    of: int = 0


class NodeCount(NamedTuple):
    """The Nodes that a flavor's labels select."""

    selected: int = 0
    usable: int = 0
    """Those that also have a label for every level of its Topology."""
    missing: tuple[str, ...] = ()
    """The level labels that some of them lack."""


class Finding(NamedTuple):
    reason: Reason
    cause: str = ""
    """Which of the reason's variants it is."""
    names: tuple[str, ...] = ()
    """The objects, of one kind, that the cause is about."""
    quote: str | None = None
    """The words of Kueue or of another controller."""
    other: Workload | None = None
    """The Workload that stands in the way."""
    owner: Reference | None = None
    pods: PodCount = PodCount()
    flavor: str | None = None
    nodes: NodeCount = NodeCount()
    elsewhere: tuple[str, ...] = ()
    """For a name that is not found: the other namespaces that have it."""

    @property
    def never_starts(self) -> bool:
        return self.cause == TOO_LARGE or (self.reason.info.never_starts and self.cause != UNLESS_CONFIGURED)

    @property
    def rank(self) -> int:
        """The least is the reason. What can never start comes before any wait."""
        return RANK[Reason.EXCEEDS_MAX_QUOTA if self.cause == TOO_LARGE else self.reason]
