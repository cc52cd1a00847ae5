"""Removes what a tenant may not see from the messages of Kueue, the scheduler and autoscalers."""

import re
from collections.abc import Callable

_KUEUE_TAINTS = re.compile(r'taint "[^"]*": (\d{1,9})(?:, )?')
_SCHEDULER_TAINTS = re.compile(
    r"(\d{1,9}) node\(s\) had (?:untolerated )?taints? \{[^{}]*\}(?:, that the pod didn't tolerate)?(?:, )?"
)
_OTHER_TAINTS = (
    # Kueue's "untolerated taint {...} in flavor" quotes a ResourceFlavor, which the tenant may read.
    (re.compile(r"(?<=taint) \{[^{}]*\}(?! in flavor )"), ""),
    (re.compile(r"(?<![\w./=-])[\w./=-]+:(?:NoSchedule|PreferNoSchedule|NoExecute)\b"), "(hidden)"),
    (re.compile(r"\[\]v1\.Taint\{(?:[^{}]|\{[^{}]*\})*\}"), "(hidden)"),
)
_FAILED_NODES = re.compile(
    r"(node failures|unhealthy node(?:\(s\))?|stale domain)(?:(?:, including)?:|(?<=domain)) [\w.-]+(?:, ?[\w.-]+)*"
)
_OTHER_WORKLOAD = re.compile(r" ?\(UID: ([^,)\s]*)[^)]*\)")
_PREEMPTOR_PATH = re.compile(r"; preemptor path: [^;]*")
_BAD_SELECTOR = "invalid namespace selector"


def redacted(message: str, sees_workload: Callable[[str], bool]) -> str:
    """Return a message without Nodes, namespace selectors, and the Workloads whose UID `sees_workload` refuses."""
    if message.startswith(_BAD_SELECTOR):
        return _BAD_SELECTOR
    message = without_node_details(message)
    if "UID: " not in message:
        return message
    uids = _OTHER_WORKLOAD.findall(message)
    if uids and all(sees_workload(uid) for uid in uids):
        return message
    message = _OTHER_WORKLOAD.sub("", message)
    return _PREEMPTOR_PATH.sub("", message)


def without_node_details(message: str) -> str:
    """Return the message with taints only counted, and without the names of failed Nodes."""
    message = _count_together(_KUEUE_TAINTS, "taints: {}", message)
    message = _count_together(_SCHEDULER_TAINTS, "{} node(s) had untolerated taint(s)", message)
    for pattern, replacement in _OTHER_TAINTS:
        message = pattern.sub(replacement, message)
    return _FAILED_NODES.sub(r"\1", message)


def _count_together(entry: re.Pattern[str], wording: str, message: str) -> str:
    """Replace each run of entries by one, so that the number of different taints does not show."""

    def total(run: re.Match[str]) -> str:
        nodes = sum(int(count) for count in entry.findall(run[0]))
        separator = ", " if run[0].endswith(", ") else ""
        return wording.format(nodes) + separator

    return re.sub(f"(?:{entry.pattern})+", total, message)
