"""Smaller Pods: the sizes that are worth trying, and the largest of them that passes a test."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping

from ...model.pod_set import Container, PodSet
from ...model.quantity import is_bytes, is_extended, to_amount, to_nanos

PodSize = Mapping[str, int]
"""The amounts that the containers of one Pod request together."""
_RUNNING_ROLES = ("app", "sidecar")
_CPU_STEPS = (1000, 100)
_BYTE_STEPS = (2**30, 2**26)
_FEWEST_STEPS = 4
"""A request of fewer whole cores or GiB than this is lowered in finer steps."""
_MOST_STEPS = 4096


def largest_size(pod_set: PodSet, passes: Callable[[PodSet], bool], below_half: bool) -> PodSize:
    """Return the requests to lower for the pod set to pass, each as little as it can be. It is empty if none do.

    Devices are the last to be given up. Without `below_half`, each request keeps at least half of its amount.
    """
    requested = _requested(pod_set)
    choices = {resource: _amounts(resource, amount, below_half) for resource, amount in requested.items()}
    least = {resource: amounts[-1] for resource, amounts in choices.items() if len(amounts) > 1}
    # One request alone is tried first, since a LimitRange may forbid the least amount of another.
    starting_points = [requested | {resource: amount} for resource, amount in least.items()]
    if len(least) > 1:
        starting_points.append(requested | least)
    size = next((point for point in starting_points if passes(resized(pod_set, point))), {})
    if not size:
        return {}

    def largest_amount(resource: str) -> int:
        def passes_with(amount: int) -> bool:
            return passes(resized(pod_set, size | {resource: amount}))

        amounts = choices[resource]
        if passes_with(amounts[0]):
            return amounts[0]
        return amounts[bisect_left(amounts, True, lo=1, hi=len(amounts) - 1, key=passes_with)]

    for resource in sorted(requested, key=lambda name: (not is_extended(name), name)):
        size[resource] = largest_amount(resource)
    return {resource: amount for resource, amount in size.items() if amount < requested[resource]}


def resized(pod_set: PodSet, size: PodSize) -> PodSet:
    """Return the pod set with at most these requests. Of the containers that run together, the largest gives first."""
    containers = list(pod_set.containers)
    for resource, amount in size.items():
        most = to_nanos(resource, amount)
        excess = max(0, _running_total(pod_set, resource) - most)
        requests = [_requests(container).get(resource, 0) for container in containers]
        for index in sorted(range(len(containers)), key=requests.__getitem__, reverse=True):
            request = requests[index]
            if containers[index].role in _RUNNING_ROLES:
                cut = min(request, excess)
                excess -= cut
            else:
                cut = max(0, request - most)
            if cut:
                containers[index] = _with_request(containers[index], resource, request - cut)
    return pod_set._replace(containers=tuple(containers))


def _requests(container: Container) -> dict[str, int]:
    """Return a container's requests in nanos. A limit stands in for a request that is left out."""
    return {resource: nanos or 0 for resource, nanos in (*container.limits, *container.requests)}


def _running_total(pod_set: PodSet, resource: str) -> int:
    running = [container for container in pod_set.containers if container.role in _RUNNING_ROLES]
    return sum(_requests(container).get(resource, 0) for container in running)


def _requested(pod_set: PodSet) -> dict[str, int]:
    """Return what the containers state, without what a LimitRange or a RuntimeClass adds."""
    requested: dict[str, int] = {}
    for container in pod_set.containers:
        for resource, nanos in _requests(container).items():
            amount = to_amount(resource, max(nanos, _running_total(pod_set, resource)))
            requested[resource] = max(amount, requested.get(resource, 0))
    return {resource: amount for resource, amount in requested.items() if amount}


def _with_request(container: Container, resource: str, nanos: int) -> Container:
    """Return the container with a lower request. A limit that was equal to the request stays so."""
    limits = dict(container.limits)
    if limits.get(resource) == _requests(container)[resource]:
        limits[resource] = nanos
    requests = dict(container.requests) | {resource: nanos}
    return container._replace(requests=tuple(requests.items()), limits=tuple(limits.items()))


def _amounts(resource: str, requested: int, below_half: bool) -> list[int]:
    """Return the amounts to try: the one requested, and then ever smaller round ones."""
    step = _step(resource, requested)
    least = 1 if below_half else math.ceil(requested / 2)
    return [requested, *range((requested - 1) // step * step, least - 1, -step)]


def _step(resource: str, requested: int) -> int:
    if resource == "cpu":
        coarse, fine = _CPU_STEPS
    elif is_bytes(resource):
        coarse, fine = _BYTE_STEPS
    else:
        coarse = fine = 1
    step = coarse if requested >= _FEWEST_STEPS * coarse else fine
    return step * math.ceil(requested / (step * _MOST_STEPS))
