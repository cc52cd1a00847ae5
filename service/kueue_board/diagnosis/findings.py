"""What a diagnosis says about one obstacle: a reason, and the facts that its sentence needs."""

from typing import NamedTuple

from ..model.core import Reference
from ..model.workload import Workload
from .reasons import Reason

FROM_MESSAGE = "message"
"""The cause of a finding that rests on Kueue's message alone."""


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

    @property
    def never_starts(self) -> bool:
        return self.reason.info.never_starts
