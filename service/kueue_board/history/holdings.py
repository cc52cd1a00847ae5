"""The quota that a run holds, in the form in which the record keeps it."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

from ..model.quantity import base_units
from ..model.queues import ClusterQueue
from ..model.requests import Demand

Held = TypeVar("Held")


class Share(NamedTuple):
    """The amount of one resource in one flavor."""

    flavor: str | None
    resource: str
    amount: int


class Holding(NamedTuple):
    """All that a run holds at one time."""

    shares: tuple[Share, ...]
    unreadable: tuple[str, ...] = ()
    """The resources whose amounts are unknown."""
    unresolved: bool = False
    """Kueue may have counted more, such as the devices of a claim."""


class Compute(NamedTuple):
    """The GPUs and CPUs of a holding, in one flavor or in all. None is unknown."""

    flavor: str | None
    gpu: float | None
    cpu: float | None


def holding_of(demand: Demand) -> Holding:
    """Return what an admitted request holds, summed over its pod sets."""
    amounts: Counter[tuple[str | None, str]] = Counter()
    for pod_set in demand.pod_sets:
        for resource, amount in pod_set.amounts.items():
            amounts[pod_set.flavors.get(resource), resource] += amount
    shares = tuple(Share(flavor, resource, amount) for (flavor, resource), amount in amounts.items() if amount)
    return Holding(shares, tuple(sorted(demand.unreadable)), demand.unresolved)


def holding_without_admission(demand: Demand, queue: ClusterQueue | None) -> Holding:
    """Return what a run held whose admission is gone. A flavor is known only where the queue offers no choice."""
    only_flavors = {}
    for group in queue.groups if queue else ():
        if len(group.flavors) == 1:
            only_flavors.update(dict.fromkeys(group.resources, group.flavors[0]))
    amounts = demand.totals.items()
    shares = tuple(Share(only_flavors.get(resource), resource, amount) for resource, amount in amounts if amount)
    return Holding(shares, tuple(sorted(demand.unreadable)), demand.unresolved)


def compute_of(holding: Holding | None, is_gpu: Callable[[str], bool]) -> Compute:
    """Return a holding's GPUs and CPUs, in all its flavors together."""
    if holding is None:
        return Compute(None, None, None)
    gpus = sum(share.amount for share in holding.shares if is_gpu(share.resource))
    cpus = sum(share.amount for share in holding.shares if share.resource == "cpu")
    gpus_known = not holding.unresolved and not any(map(is_gpu, holding.unreadable))
    cpus_known = "cpu" not in holding.unreadable
    return Compute(None, gpus if gpus_known else None, base_units("cpu", cpus) if cpus_known else None)


def compute_by_flavor(holding: Holding | None, is_gpu: Callable[[str], bool]) -> list[Compute]:
    """Return the GPUs and CPUs in each of a holding's flavors. There is always one entry."""
    shares = holding.shares if holding else ()
    flavors = dict.fromkeys(
        share.flavor for share in shares if share.flavor or share.resource == "cpu" or is_gpu(share.resource)
    )
    if holding is None or not flavors:
        return [compute_of(holding, is_gpu)]
    found = []
    for flavor in flavors:
        in_flavor = holding._replace(shares=tuple(share for share in shares if share.flavor == flavor))
        found.append(compute_of(in_flavor, is_gpu)._replace(flavor=flavor))
    return found


def spans_of(first: Held, resizes: Iterable[tuple[int, Held]], start: int, end: int) -> Iterator[tuple[Held, int, int]]:
    """Yield what a run held between two times, and from when to when. `resizes` are the times at which it changed."""
    held = first
    for time, resized in resizes:
        if time >= end:
            break
        if time > start:
            yield held, start, time
            start = time
        held = resized
    yield held, start, end


def encode_holding(holding: Holding | None) -> str:
    return json.dumps(holding, separators=(",", ":"))


@lru_cache(maxsize=1024)
def decode_holding(text: str) -> Holding | None:
    fields = json.loads(text)
    if fields is None:
        return None
    shares, unreadable, unresolved = fields
    return Holding(tuple(Share(*share) for share in shares), tuple(unreadable), unresolved)
