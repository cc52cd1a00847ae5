"""Which kinds and which namespaces Kueue's configuration has it manage."""

from ...model.config import KueueConfig
from ...model.owner_kinds import OWNER_KINDS
from ...model.selectors import matches
from .evidence import NAME_LABEL, NamespaceContext

FRAMEWORKS = {
    "Job": "batch/job",
    "Pod": "pod",
    "Deployment": "deployment",
    "StatefulSet": "statefulset",
    **{kind.name: f"{kind.group}/{kind.name.lower()}" for kind in OWNER_KINDS},
}
"""Each kind's name among Kueue's integrations."""
QUEUED_AS_PODS = ("Pod", "Deployment", "StatefulSet", "LeaderWorkerSet")
"""Kueue holds these back by their Pods, so the integration of any of them brings that of Pods with it."""


def manages_kind(config: KueueConfig, kind: str) -> bool:
    enabling_kinds = QUEUED_AS_PODS if kind == "Pod" else (kind,)
    frameworks = {FRAMEWORKS[name] for name in enabling_kinds}
    return any(name in frameworks or name.startswith(f"{kind}.") for name in config.integrations)


def leaves_out_namespace(config: KueueConfig, context: NamespaceContext) -> bool:
    """Return whether `managedJobsNamespaceSelector` is known not to match the namespace."""
    selector = config.managed_namespaces or ()
    if context.labels is None:
        selector = tuple(requirement for requirement in selector if requirement.key == NAME_LABEL)
    return not matches(selector, {**(context.labels or {}), NAME_LABEL: context.name})
