"""Reading Kueue's message on a pending Workload.

The message is evidence and not the diagnosis: it is often absent or old, and may cover only some flavors. Its parts
contain commas and semicolons themselves, so patterns are searched for and nothing is split.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ...model.caches import interned
from ...model.errors import MalformedError
from ...model.kinds import Kind
from ...model.quantity import parse_amount
from ...model.workload import Workload
from ...scheduler.flavors import Rejection, RejectionCause
from .codes import Cause, Finding, Reason

ComplaintKind = Literal["short", "exceeds", "uncovered", "taint", "affinity", "topology", "barred"]

_NAME = r"[\w./-]{0,316}\w"
_RESOURCE, _FLAVOR, _AMOUNT = f"(?P<resource>{_NAME})", f"(?P<flavor>{_NAME})", r"[\w.+-]{1,40}"
_COMPLAINT_PATTERNS: dict[ComplaintKind, str] = {
    "short": rf"insufficient unused quota for {_RESOURCE} in flavor {_FLAVOR}, (?P<short>{_AMOUNT}) more needed",
    "exceeds": (
        rf"insufficient quota for {_RESOURCE} in flavor {_FLAVOR}, (?:"
        rf"request > maximum capacity \((?P<whole>{_AMOUNT}) > |previously considered podsets requests "
        rf"\((?P<before>{_AMOUNT})\) \+ current podset request \((?P<own>{_AMOUNT})\) > maximum capacity \("
        rf")(?P<most>{_AMOUNT})\)"
    ),
    "uncovered": rf"resource {_RESOURCE} unavailable in ClusterQueue",
    "taint": rf"untolerated taint \{{[^{{}}]{{0,500}}\}} in flavor {_FLAVOR}",
    "affinity": rf"flavor {_FLAVOR} doesn't match node affinity",
    "topology": rf'Flavor "{_FLAVOR}" (?:does not support|supports only|does not contain|information missing)',
    "barred": rf"(?:could not assign|skipping flavor) {_FLAVOR} (?:flavor since the original|due to WorkloadAllowed)",
}
_COMPLAINTS = {kind: re.compile(pattern) for kind, pattern in _COMPLAINT_PATTERNS.items()}
_REJECTIONS: dict[str, RejectionCause] = {"barred": "kueue", "affinity": "affinity", "topology": "level"}
_OBSTACLES = tuple(
    (reason, re.compile(pattern))
    for reason, pattern in {
        Reason.LOCAL_QUEUE_MISSING: r"^LocalQueue \S+ (doesn't exist|is terminating or missing)",
        Reason.LOCAL_QUEUE_STOPPED: r"^LocalQueue \S+ is (inactive|stopped)",
        Reason.CLUSTER_QUEUE_MISSING: r"^ClusterQueue \S* (doesn't exist|not found|is terminating or missing)",
        Reason.CLUSTER_QUEUE_STOPPED: r"^ClusterQueue \S+ is stopped",
        Reason.CLUSTER_QUEUE_INACTIVE: r"^ClusterQueue \S+ is inactive",
        Reason.GATED: r"^Admission is gated by|^Job is on hold|workload on hold$|requires preemption, but it's gated",
        Reason.NAMESPACE_NOT_ALLOWED: r"^[Ww]orkload namespace doesn't match ClusterQueue selector",
        Reason.INVALID_REQUEST: r"^resources (validation failed|didn't satisfy LimitRange constraints)",
        Reason.WAITING_FOR_PREEMPTED_WORKLOADS: r"Pending the (preemption|migration) of|after these preemptions",
        Reason.WAITING_FOR_PODS_READY: r"^waiting for all admitted workloads to be in PodsReady",
        Reason.TOPOLOGY_PLACEMENT_FAILED: (
            r'topology "[^"]{0,253}" (doesn\'t allow|allows) to fit|no topology domains at level'
            r"|no requested topology level|topology level not specified|slice topology|TAS Balanced Placement"
            r"|no TAS cache information|more than one (TAS )?flavor assigned|additional slice layer"
        ),
    }.items()
)
_SAYS_NOTHING = re.compile(
    r"^(Workload is pending evaluation|Bypassed scheduling evaluation|Workload no longer (fits|on hold)"
    r"|Workload has overlapping preemption|AdmissionGatedBy cleared|The workload is deactivated"
    r"|Preempted to accommodate|Exceeded the PodsReady timeout|The (Cluster|Local)Queue is stopped"
    r"|At least one admission check is false|Evicted (due )?to|The workload has (no reservation|failed admission))"
)
_ABOUT_CLAIMS = re.compile(
    r"^\[?spec\.podSets\[|DRA resources? |DRAIntegration feature|DynamicResourceAllocation feature"
)
_UNMAPPED = re.compile(rf"DeviceClass ({_NAME}) is not mapped")
_CAUSE_OF_REASON = {
    Reason.LOCAL_QUEUE_MISSING: Cause.LOCAL_QUEUE_MISSING,
    Reason.LOCAL_QUEUE_STOPPED: Cause.LOCAL_QUEUE_STOPPED,
    Reason.CLUSTER_QUEUE_MISSING: Cause.CLUSTER_QUEUE_MISSING,
    Reason.CLUSTER_QUEUE_STOPPED: Cause.CLUSTER_QUEUE_STOPPED,
    Reason.CLUSTER_QUEUE_INACTIVE: Cause.CLUSTER_QUEUE_INACTIVE,
    Reason.NAMESPACE_NOT_ALLOWED: Cause.NAMESPACE_NOT_SELECTED,
    Reason.INVALID_REQUEST: Cause.REQUEST_OUT_OF_BOUNDS,
    Reason.RESOURCE_NOT_COVERED: Cause.RESOURCE_NOT_COVERED,
    Reason.NO_MATCHING_FLAVOR: Cause.NO_MATCHING_FLAVOR,
    Reason.EXCEEDS_MAX_QUOTA: Cause.EXCEEDS_MAX_QUOTA,
    Reason.WAITING_FOR_PREEMPTED_WORKLOADS: Cause.WAITING_FOR_PREEMPTED_WORKLOADS,
    Reason.WAITING_FOR_QUOTA: Cause.QUOTA_IN_USE,
    Reason.TOPOLOGY_PLACEMENT_FAILED: Cause.PLACEMENT_REFUSED,
}


class FlavorComplaint(NamedTuple):
    """What Kueue held against one flavor. The numbers are amounts."""

    kind: ComplaintKind
    flavor: str | None
    resource: str | None = None
    shortfall: int | None = None
    requested: int | None = None
    potential_available: int | None = None


@dataclass(frozen=True, eq=False)
class KueueMessage:
    """What Kueue said at its last attempt. Workloads with the same message share one."""

    text: str
    obstacle: Reason | None
    """What it names, other than flavors and quota."""
    complaints: tuple[FlavorComplaint, ...]
    stated: Reason | None
    """The condition's own reason, where that is one of the finer ones that newer releases give."""
    understood: bool
    outdated: bool
    """The Workload has been edited since."""
    rejections: tuple[Rejection, ...]
    """The complaints that rule a flavor out whatever its quota."""
    about_devices: bool = False
    """Kueue could not count the devices that the Workload asks for."""

    @cached_property
    def quota_reason(self) -> Reason | None:
        """The reason that its words on flavors and quota amount to: the mildest among the flavors that it names."""
        if any(complaint.kind == "uncovered" for complaint in self.complaints):
            return Reason.RESOURCE_NOT_COVERED
        about_topology = self.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED
        if self.stated in (Reason.NO_MATCHING_FLAVOR, Reason.EXCEEDS_MAX_QUOTA, Reason.WAITING_FOR_QUOTA):
            return None if about_topology else self.stated
        too_small = {complaint.flavor for complaint in self.complaints if complaint.kind == "exceeds"}
        short = {complaint.flavor for complaint in self.complaints if complaint.kind == "short"}
        if short - too_small:
            return Reason.WAITING_FOR_QUOTA
        if about_topology or not self.complaints:
            return None
        return Reason.EXCEEDS_MAX_QUOTA if too_small else Reason.NO_MATCHING_FLAVOR

    @property
    def about_shape(self) -> bool:
        """Whether it would be the same for any Workload with the same pod sets."""
        if self.obstacle is None:
            return bool(self.complaints)
        return self.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED

    @property
    def blocks_everyone(self) -> bool:
        """Whether it tells that Kueue admits nothing, in any queue, until some Pods are ready."""
        return self.obstacle is Reason.WAITING_FOR_PODS_READY

    @property
    def flavors(self) -> set[str | None]:
        """The flavors that it complains of."""
        return {complaint.flavor for complaint in self.complaints}

    def as_finding(self, reason: Reason, in_place_of: Kind[Any] | None = None) -> Finding:
        """Return a finding of that reason which rests on this message alone, in place of a kind that cannot be read."""
        stands_in_for = in_place_of.title if in_place_of else None
        return Finding(_CAUSE_OF_REASON[reason], quote=self.text, from_message=True, stands_in_for=stands_in_for)


def message_on(workload: Workload) -> KueueMessage | None:
    """Return what Kueue said when it last refused the Workload, if it has."""
    attempt = workload.condition("QuotaReserved")
    if attempt is None or attempt.status or not attempt.message:
        return None
    # When quota is released, the eviction's message is copied here.
    evicted = workload.condition("Evicted")
    if evicted and evicted.message == attempt.message:
        return None
    return parse_message(attempt.reason, attempt.message, attempt.outdated)


@interned
def parse_message(kueue_reason: str | None, text: str, outdated: bool = False) -> KueueMessage:
    """Read the reason and the message of a QuotaReserved condition that is False."""
    complaints: list[FlavorComplaint] = []
    for kind, pattern in _COMPLAINTS.items():
        complaints += [_complaint(kind, match) for match in pattern.finditer(text)]
    stated = next((reason for reason in Reason if reason == kueue_reason), None)
    obstacle = _obstacle(kueue_reason, text)
    about_devices = kueue_reason == "DRAResourcesUnresolved" or is_about_device_claims(text)
    understood = bool(complaints or obstacle or _SAYS_NOTHING.search(text) or about_devices)
    rejections = tuple(
        Rejection(complaint.flavor or "", _REJECTIONS.get(complaint.kind, "taint"))
        for complaint in complaints
        if complaint.resource is None and not outdated
    )
    return KueueMessage(text, obstacle, tuple(complaints), stated, understood, outdated, rejections, about_devices)


def is_about_device_claims(text: str) -> bool:
    return _ABOUT_CLAIMS.search(text) is not None


def unmapped_device_classes(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_UNMAPPED.findall(text)))


def _obstacle(kueue_reason: str | None, text: str) -> Reason | None:
    if kueue_reason in ("OnHold", "AdmissionGated"):
        return Reason.GATED
    for reason, pattern in _OBSTACLES:
        if pattern.search(text):
            return reason
    if kueue_reason == Reason.TOPOLOGY_PLACEMENT_FAILED:
        return Reason.TOPOLOGY_PLACEMENT_FAILED
    return None


def _complaint(kind: ComplaintKind, match: re.Match[str]) -> FlavorComplaint:
    groups = match.groupdict()
    resource = groups.get("resource")

    def amount(group: str) -> int | None:
        try:
            return parse_amount(resource or "", groups.get(group))
        except MalformedError:
            return None

    # Newer releases give the request in two parts: the earlier pod sets', and this one's.
    earlier = amount("before")
    own = amount("own")
    requested = amount("whole") if earlier is None or own is None else earlier + own
    return FlavorComplaint(kind, groups.get("flavor"), resource, amount("short"), requested, amount("most"))
