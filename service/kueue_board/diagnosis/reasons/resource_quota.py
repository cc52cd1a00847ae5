"""Whether a ResourceQuota would refuse a Workload's Pods, by the API server's rules."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...model.core import Limit
from ...model.pod_request import pod_request, readable, with_defaults
from ...model.pod_set import Container
from ...model.quantity import to_amount
from ...model.requests import PodSetDemand
from ...model.resource_quota import ResourceQuota

_COMPUTE_RESOURCES = ("cpu", "memory")
"""Under a quota on one of these, every container must state it."""


class QuotaRefusal(NamedTuple):
    """One limit of a ResourceQuota that Pods would break. The numbers are amounts."""

    quota: ResourceQuota
    key: str
    """As the ResourceQuota names it, such as `requests.cpu`."""
    resource: str
    needed: int | None
    """None where a container does not state it, and must."""
    used: int
    hard: int

    @property
    def lasting(self) -> bool:
        """Whether it would hold even if nothing else ran in the namespace."""
        return self.needed is None or self.needed > self.hard


def quota_refusal(
    quotas: Iterable[ResourceQuota],
    pod_sets: Sequence[PodSetDemand],
    limits: tuple[Limit, ...],
    leaving: Sequence[PodSetDemand] = (),
) -> QuotaRefusal | None:
    """Return the surest and most lasting refusal of the Pods, once those that are `leaving` the namespace have gone."""
    needed = _charged(pod_sets, limits)
    freed = _charged(leaving, limits)
    unstated = _unstated(pod_sets, limits)
    refusals = []
    for quota in quotas:
        if not _may_apply(quota, needed):
            continue
        used_nanos = readable(quota.used)
        for key, hard_nanos in readable(quota.hard).items():
            name = _full_name(key)
            _, _, resource = name.partition(".")
            hard = to_amount(resource, hard_nanos)
            used = max(0, to_amount(resource, used_nanos.get(key, 0)) - freed[name])
            if name in unstated:
                refusals.append(QuotaRefusal(quota, key, resource, None, used, hard))
            elif needed[name] and used + needed[name] > hard:
                refusals.append(QuotaRefusal(quota, key, resource, needed[name], used, hard))
    return min(refusals, key=_surest_first, default=None)


def _surest_first(refusal: QuotaRefusal) -> tuple[bool, bool, str, str]:
    return bool(refusal.quota.scopes), not refusal.lasting, refusal.quota.name, refusal.key


def _full_name(key: str) -> str:
    """Return a limit's name as `requests.RESOURCE` or `limits.RESOURCE`. The number of Pods counts as a request."""
    if key == "count/pods":
        return "requests.pods"
    if key in (*_COMPUTE_RESOURCES, "ephemeral-storage", "pods") or key.startswith("hugepages-"):
        return f"requests.{key}"
    return key


def _may_apply(quota: ResourceQuota, needed: Counter[str]) -> bool:
    """Return False where its scopes are known to leave the Pods out. Their priority class and deadline are not read."""
    is_best_effort = not any(needed[f"requests.{resource}"] for resource in _COMPUTE_RESOURCES)
    return ("NotBestEffort" if is_best_effort else "BestEffort") not in quota.scopes


def _containers(pod_set: PodSetDemand, limits: tuple[Limit, ...]) -> list[Container]:
    return [with_defaults(container, limits) for container in pod_set.spec.containers]


def _charged(pod_sets: Iterable[PodSetDemand], limits: tuple[Limit, ...]) -> Counter[str]:
    """Return what the Pods count for, by the full name of each limit."""
    charged: Counter[str] = Counter()
    for pod_set in pod_sets:
        charged["requests.pods"] += pod_set.pods
        for resource, amount in pod_set.per_pod.items():
            charged[f"requests.{resource}"] += pod_set.pods * amount
        limits_alone = [Container(container.role, container.limits) for container in _containers(pod_set, limits)]
        pod_limits = pod_request(limits_alone, ())
        for resource in (*_COMPUTE_RESOURCES, "ephemeral-storage"):
            charged[f"limits.{resource}"] += pod_set.pods * pod_limits.get(resource, 0)
    return charged


def _unstated(pod_sets: Iterable[PodSetDemand], limits: tuple[Limit, ...]) -> set[str]:
    """Return the full names of the requests and limits of CPU and memory that some container lacks."""
    names: set[str] = set()
    for pod_set in pod_sets:
        containers = _containers(pod_set, limits)
        if not pod_set.pods or any(container.role == "pod" for container in containers):
            continue  # The Pod's own `resources` stand in for its containers'.
        for container in containers:
            for section, stated in (("requests", container.requests), ("limits", container.limits)):
                names.update(f"{section}.{resource}" for resource in _COMPUTE_RESOURCES if resource not in dict(stated))
    return names
