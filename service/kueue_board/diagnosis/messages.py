"""What Kueue's message on a waiting Workload says.

Reasons inside a message contain commas and semicolons themselves, so patterns are searched for and nothing is split.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ..model.caches import interned
from ..model.errors import MalformedError
from ..model.quantity import parse_amount
from ..model.workload import Workload
from ..scheduler.flavors import Rejection, RejectionCause
from .findings import Finding
from .reasons import Reason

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


class FlavorComplaint(NamedTuple):
    """What Kueue held against one flavor. The numbers are amounts."""

    kind: ComplaintKind
    flavor: str | None
    resource: str | None = None
    shortfall: int | None = None
    requested: int | None = None
    ceiling: int | None = None


@dataclass(frozen=True, eq=False)
class KueueMessage:
    """What Kueue said at its last attempt. It may be old, and it may cover only some flavors."""

    text: str
    obstacle: Reason | None
    """What it names, other than flavors and quota."""
    complaints: tuple[FlavorComplaint, ...]
    stated: Reason | None
    """Its own reason, where that is one of the finer ones."""
    understood: bool
    outdated: bool
    rejections: tuple[Rejection, ...]
    """The complaints that rule a flavor out whatever its quota."""

    @cached_property
    def about_quota(self) -> Reason | None:
        return quota_reason(self)

    @property
    def about_shape(self) -> bool:
        """It would be the same for any Workload with the same pod sets."""
        return self.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED or (bool(self.complaints) and self.obstacle is None)

    @property
    def blocks_everyone(self) -> bool:
        return self.obstacle is Reason.WAITING_FOR_PODS_READY


def message_on(workload: Workload) -> KueueMessage | None:
    attempt = workload.condition("QuotaReserved")
    if attempt is None or attempt.status or not attempt.message:
        return None
    # When quota is released, the eviction's message is copied here.
    evicted = workload.condition("Evicted")
    if evicted and evicted.message == attempt.message:
        return None
    return parse_message(attempt.reason, attempt.message, attempt.outdated)


@interned
def parse_message(kueue_reason: str | None, message: str, outdated: bool = False) -> KueueMessage:
    complaints = tuple(
        _complaint(kind, match) for kind, pattern in _COMPLAINTS.items() for match in pattern.finditer(message)
    )
    obstacle = next((reason for reason, pattern in _OBSTACLES if pattern.search(message)), None)
    stated = next((reason for reason in Reason if reason == kueue_reason), None)
    if stated is Reason.TOPOLOGY_PLACEMENT_FAILED and obstacle is None:
        obstacle = stated
    if kueue_reason in ("OnHold", "AdmissionGated"):
        obstacle = Reason.GATED
    understood = bool(complaints or obstacle or _SAYS_NOTHING.search(message) or claims_fault(message))
    ruled_out = (each for each in complaints if each.resource is None and not outdated)
    rejections = tuple(Rejection(each.flavor or "", _REJECTIONS.get(each.kind, "taint")) for each in ruled_out)
    return KueueMessage(message, obstacle, complaints, stated, understood, outdated, rejections)


def claims_fault(message: str) -> Finding | None:
    """Kueue's refusal to count a Workload's device claims. It tries again only after what it calls internal errors."""
    if not _ABOUT_CLAIMS.search(message):
        return None
    if classes := tuple(dict.fromkeys(_UNMAPPED.findall(message))):
        return Finding(Reason.INVALID_REQUEST, "device_class", classes, message)
    return Finding(Reason.GATED if "Internal error" in message else Reason.INVALID_REQUEST, "claims", quote=message)


def _complaint(kind: ComplaintKind, match: re.Match[str]) -> FlavorComplaint:
    found = match.groupdict()
    resource = found.get("resource")

    def amount(group: str) -> int | None:
        try:
            return parse_amount(resource or "", found.get(group))
        except MalformedError:
            return None

    before, own = amount("before"), amount("own")
    requested = amount("whole") if before is None or own is None else before + own
    return FlavorComplaint(kind, found.get("flavor"), resource, amount("short"), requested, amount("most"))


def quota_reason(message: KueueMessage) -> Reason | None:
    """The reason that the message amounts to: the mildest among the flavors that it names."""
    if any(complaint.kind == "uncovered" for complaint in message.complaints):
        return Reason.RESOURCE_NOT_COVERED
    if message.stated in (Reason.NO_MATCHING_FLAVOR, Reason.EXCEEDS_MAX_QUOTA, Reason.WAITING_FOR_QUOTA):
        return None if message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else message.stated
    too_small = {complaint.flavor for complaint in message.complaints if complaint.kind == "exceeds"}
    if any(complaint.kind == "short" and complaint.flavor not in too_small for complaint in message.complaints):
        return Reason.WAITING_FOR_QUOTA
    if message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED:
        return None
    if too_small:
        return Reason.EXCEEDS_MAX_QUOTA
    return Reason.NO_MATCHING_FLAVOR if message.complaints else None
