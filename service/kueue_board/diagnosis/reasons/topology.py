"""The Topology step: whether a flavor's Nodes can hold the Pods, where Kueue places them itself."""

import re

from ...scheduler.any_assignment import any_assignment
from ...scheduler.flavors import FlavorStep
from ...scheduler.rules import Rule
from ...scheduler.topology import TopologyRoom
from .codes import Cause, Finding, Reason
from .evidence import QuotaEvidence
from .release import older_release_may_place

_NO_SINGLE_FLAVOR = re.compile(r"(?:no|more than one) TAS flavor assigned")
_ONLY_ABOUT_ROOM = re.compile(r"allows? to fit|no topology domains at level")


def too_small(evidence: QuotaEvidence) -> Finding | None:
    """Return a finding if the flavors with enough quota could not hold the Pods even on empty Nodes."""
    if not evidence.nodes:
        return None
    steps = (_with_large_enough_flavors(evidence, step) for step in evidence.options.least.steps)
    if any_assignment(steps, evidence.potential_available) is not None:
        return None
    return _depends_on_release(evidence) or Finding(Cause.TOPOLOGY_TOO_SMALL)


def without_one_topology(evidence: QuotaEvidence) -> Finding | None:
    """Return a finding for a pod set that must be placed, and gets no flavor with a Topology or several."""
    refusal = next(iter(evidence.options.least.refusals), None)
    if refusal is None:
        return None
    refused_by_kueue = _NO_SINGLE_FLAVOR.search(evidence.quote or "")
    if Rule.POD_SET_NEEDS_ONE_TOPOLOGY in evidence.setup.rules.unknown and not refused_by_kueue:
        return Finding(Cause.RELEASE_UNKNOWN, quote=evidence.quote)
    cause = Cause.SEVERAL_TOPOLOGY_FLAVORS if refusal.groups else Cause.NO_TOPOLOGY_FLAVOR
    return Finding(cause, (refusal.pod_set,), quote=evidence.quote)


def unplaced(evidence: QuotaEvidence, room: TopologyRoom) -> Finding:
    """Return the finding for Pods that the scheduler could not place in this room."""
    return _depends_on_release(evidence, room) or no_room(evidence, room.topology.flavor.name)


def _depends_on_release(evidence: QuotaEvidence, room: TopologyRoom | None = None) -> Finding | None:
    """Return a finding if only some of the releases that may be running lack room, and Kueue has not spoken."""
    if evidence.message and evidence.message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED:
        return None
    if older_release_may_place(evidence.options, room):
        return Finding(Cause.RELEASE_UNKNOWN, quote=evidence.quote)
    return None


def _with_large_enough_flavors(evidence: QuotaEvidence, step: FlavorStep) -> FlavorStep:
    def could_hold(flavor: str) -> bool:
        if flavor not in evidence.nodes or flavor in evidence.options.layout.delayed:
            return True  # It has no Topology, or its Nodes are provisioned after admission.
        room = evidence.nodes[flavor].empty
        return room is None or room.holds(step.pod_sets)

    return step._replace(flavors={flavor: pairs for flavor, pairs in step.flavors.items() if could_hold(flavor)})


def no_room(evidence: QuotaEvidence, flavor: str, quote: str | None = None) -> Finding:
    """Return why a flavor's topology has no room now: its Nodes are full, missing, or not labelled with its levels."""
    nodes = evidence.nodes[flavor].count
    if not nodes.selected:
        cause = Cause.FLAVOR_HAS_NO_NODES
    elif not nodes.usable:
        cause = Cause.ALL_NODES_LACK_LEVELS
    elif nodes.missing:
        cause = Cause.SOME_NODES_LACK_LEVELS
    else:
        cause = Cause.TOPOLOGY_FULL
    return Finding(cause, quote=quote, flavor=flavor, nodes=nodes)


def unmodelled_placement(evidence: QuotaEvidence) -> tuple[Finding, ...]:
    """Return what stands in the way where our scheduler has not placed the Pods, or knew less than Kueue does."""
    if not evidence.options.layout.levels and evidence.setup.topologies is not None:
        return ()
    message = evidence.message
    refusal = message if message and message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None
    quote = refusal.text if refusal else None

    for step in evidence.options.steps:
        if all(_has_no_usable_nodes(evidence, flavor, refusal is not None) for flavor in step.flavors):
            return (no_room(evidence, next(iter(step.flavors)), quote),)
    if refusal is None:
        return ()

    flavors = [flavor for step in evidence.options.steps for flavor in step.flavors if flavor in evidence.nodes]
    room_known = evidence.setup.room_known and all(evidence.nodes[flavor].topology for flavor in flavors)
    if flavors and room_known and _ONLY_ABOUT_ROOM.search(refusal.text):
        return ()  # The room can be seen. Where the Pods fit it, `disputed` takes up the message.
    for flavor in flavors:
        if evidence.nodes[flavor].count.missing:
            return (no_room(evidence, flavor, quote),)
    return (Finding(Cause.PLACEMENT_REFUSED, quote=refusal.text, from_message=True),)


def disputed(evidence: QuotaEvidence) -> Finding | None:
    """Return a finding if Kueue has refused to place Pods for which our scheduler finds both quota and room."""
    message = evidence.message
    if message is None or message.outdated or message.obstacle is not Reason.TOPOLOGY_PLACEMENT_FAILED:
        return None
    if not evidence.options.layout.levels:
        return None  # Its queue no longer has a Topology.
    return Finding(Cause.PLACEMENT_DISPUTED, quote=message.text, from_message=True)


def _has_no_usable_nodes(evidence: QuotaEvidence, flavor: str, refused: bool) -> bool:
    if flavor not in evidence.nodes:
        return False
    if flavor in evidence.options.layout.delayed and not refused:
        return False  # Its Nodes are provisioned after admission.
    return not evidence.nodes[flavor].count.usable
