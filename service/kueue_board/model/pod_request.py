"""What one Pod requests, by Kubernetes' rules for defaults, init containers, sidecars and overhead.

Sums are in nanos, and are rounded only at the end.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .core import Limit
from .fields import Quantities
from .pod_set import Container
from .quantity import to_amount


class PodDefaults(NamedTuple):
    """How Kueue fills in a Pod template, apart from the LimitRanges. The defaults are those of Kueue 0.19.2."""

    limit_before_default: bool = False
    """A container's own limit stands for a missing request before a LimitRange's default does, as in Kubernetes."""
    pod_at_least_containers: bool = False
    """The Pod's own request counts for no less than its containers'."""
    overheads: tuple[tuple[str, Quantities], ...] = ()
    """By RuntimeClass."""


PLAIN_DEFAULTS = PodDefaults()


def pod_request(containers: Iterable[Container], overhead: Quantities) -> dict[str, int]:
    """Return the amounts that an existing Pod asks of its Node. The LimitRanges have been applied to it already."""
    defaulted = [with_defaults(container, ()) for container in containers]
    return round_to_amounts(pod_nanos(defaulted, overhead))


def with_defaults(container: Container, limit_range_items: tuple[Limit, ...], limit_first: bool = False) -> Container:
    """Return the container with its defaults filled in.

    A missing request is a LimitRange's default request, and only without one the container's limit. With
    `limit_first`, the container's own limit comes before both.
    """
    requests = dict(container.requests)
    limits = dict(container.limits)
    if limit_first:
        requests = limits | requests
    for item in limit_range_items:
        if item.type == limit_type(container):
            limits = dict(item.default) | limits
            requests = dict(item.default_request) | requests
    requests = limits | requests
    return Container(container.role, tuple(requests.items()), tuple(limits.items()))


def limit_type(container: Container) -> str:
    """Return the `type` of the LimitRange items that apply to the container."""
    return "Pod" if container.role == "pod" else "Container"


def pod_nanos(containers: list[Container], overhead: Quantities, at_least_containers: bool = False) -> dict[str, int]:
    """Return a Pod's request: the most that its containers need at any one time, and its overhead.

    The Pod's own `resources` replace the containers' for the resources that may be set there, or with
    `at_least_containers` only raise them.
    """
    running: dict[str, int] = {}
    init_peak: dict[str, int] = {}
    pod_level: dict[str, int] = {}
    for container in containers:
        requests = readable(container.requests)
        if container.role == "init":
            # Init containers come first, so `running` holds just the sidecars that were declared before this one.
            add_to(requests, running)
            _raise_to(init_peak, requests)
        elif container.role == "pod":
            pod_level = {resource: nanos for resource, nanos in requests.items() if _is_pod_level(resource)}
        else:
            add_to(running, requests)

    total = dict(running)
    _raise_to(total, init_peak)
    if at_least_containers:
        _raise_to(total, pod_level)
    else:
        total.update(pod_level)
    add_to(total, readable(overhead))
    return total


def _is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def _raise_to(peak: dict[str, int], values: Mapping[str, int]) -> None:
    """Raise each resource in `peak` to at least its value in `values`."""
    for resource, value in values.items():
        peak[resource] = max(peak.get(resource, 0), value)


def add_to(total: dict[str, int], values: Mapping[str, int]) -> None:
    """Add `values` to `total`, resource by resource."""
    for resource, value in values.items():
        total[resource] = total.get(resource, 0) + value


def readable(quantities: Quantities) -> dict[str, int]:
    """Return the quantities that could be read, by resource."""
    return {resource: nanos for resource, nanos in quantities if nanos is not None}


def round_to_amounts(nanos: Mapping[str, int]) -> dict[str, int]:
    """Return nanos as amounts, sorted by resource."""
    return {resource: to_amount(resource, value) for resource, value in sorted(nanos.items())}
