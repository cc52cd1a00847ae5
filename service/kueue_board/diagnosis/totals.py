"""The figures of a request that every table shows."""

from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from ..model.caches import cached_if_short, memoized
from ..model.quantity import base_units, is_extended
from ..model.requests import Demand

DEFAULT_GPU_RESOURCES = ("*/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe")


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Totals:
    """In base units."""

    pods: int | None = None
    cpu: float | None = None
    memory: float | None = None
    gpu: float | None = None
    accelerators: str | None = None
    source: str | None = None


@cached_if_short
def is_gpu(resource: str, gpu_resources: tuple[str, ...]) -> bool:
    return any(fnmatchcase(resource, pattern) for pattern in gpu_resources)


_UNKNOWN = Totals()


def totals_of(demand: Demand | None, gpu_resources: tuple[str, ...]) -> Totals:
    return _totals_of(demand, gpu_resources) if demand else _UNKNOWN


@memoized
def _totals_of(demand: Demand, gpu_resources: tuple[str, ...]) -> Totals:
    gpus_known = not demand.unresolved and not any(is_gpu(name, gpu_resources) for name in demand.unreadable)
    gpus = sum(amount for name, amount in demand.totals.items() if is_gpu(name, gpu_resources))
    extended = sorted((name, amount) for name, amount in demand.totals.items() if amount and is_extended(name))
    return Totals(
        demand.pods,
        base_units("cpu", demand.total("cpu")),
        base_units("memory", demand.total("memory")),
        base_units("gpu", gpus) if gpus_known else None,
        ", ".join(f"{name}={amount}" for name, amount in extended if name not in demand.unreadable) or None,
        demand.source,
    )


class ComputeTotals(NamedTuple):
    """In base units. None is unknown."""

    flavor: str | None
    gpu: float | None
    cpu: float | None


@lru_cache(maxsize=8192)
def totals_by_flavor(demand: Demand | None, gpu_resources: tuple[str, ...]) -> tuple[ComputeTotals, ...]:
    """The GPUs and CPUs that it holds in each of its flavors. The flavor is None where that is unknown."""
    whole = totals_of(demand, gpu_resources)
    amounts: dict[str | None, Counter[str]] = {}
    for pod_set in demand.pod_sets if demand else ():
        for resource, amount in pod_set.amounts.items():
            gpu = is_gpu(resource, gpu_resources)
            if amount and (gpu or resource == "cpu" or resource in pod_set.flavors):
                amounts.setdefault(pod_set.flavors.get(resource), Counter())["gpu" if gpu else resource] += amount
    return tuple(
        ComputeTotals(flavor, whole.gpu and held["gpu"], whole.cpu and base_units("cpu", held["cpu"]))
        for flavor, held in (amounts or {None: Counter()}).items()
    )
