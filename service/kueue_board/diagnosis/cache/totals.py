"""The figures of a request that every table shows: Pods, CPUs, memory and GPUs."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from ...model.caches import cached_if_short, memoized
from ...model.quantity import base_units, is_extended
from ...model.requests import Demand

DEFAULT_GPU_RESOURCES = ("*/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe")


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Totals:
    """A Workload's whole request, in base units. None is unknown."""

    pods: int | None = None
    cpu: float | None = None
    memory: float | None = None
    gpu: float | None = None
    accelerators: str | None = None
    """Its extended resources, as `name=amount, …`."""
    source: str | None = None


_UNKNOWN = Totals()


@cached_if_short
def is_gpu(resource: str, gpu_resources: tuple[str, ...]) -> bool:
    """Return whether a resource's name matches one of the patterns of `--gpu-resources`."""
    return any(fnmatchcase(resource, pattern) for pattern in gpu_resources)


def totals_of(demand: Demand | None, gpu_resources: tuple[str, ...]) -> Totals:
    return _totals_of(demand, gpu_resources) if demand else _UNKNOWN


@memoized
def _totals_of(demand: Demand, gpu_resources: tuple[str, ...]) -> Totals:
    gpus_known = not demand.unresolved and not any(is_gpu(name, gpu_resources) for name in demand.unreadable)
    gpus = sum(amount for name, amount in demand.totals.items() if is_gpu(name, gpu_resources))
    accelerators = [
        f"{name}={amount}"
        for name, amount in sorted(demand.totals.items())
        if amount and is_extended(name) and name not in demand.unreadable
    ]
    return Totals(
        pods=demand.pods,
        cpu=base_units("cpu", demand.total("cpu")),
        memory=base_units("memory", demand.total("memory")),
        gpu=base_units("gpu", gpus) if gpus_known else None,
        accelerators=", ".join(accelerators) or None,
        source=demand.source,
    )


class ComputeTotals(NamedTuple):
    """The GPUs and CPUs that a Workload has in one flavor, in base units. None is unknown."""

    flavor: str | None
    gpu: float | None
    cpu: float | None


@lru_cache(maxsize=8192)
def totals_by_flavor(demand: Demand | None, gpu_resources: tuple[str, ...]) -> tuple[ComputeTotals, ...]:
    """Return the GPUs and CPUs that an admitted request has in each of its flavors. There is always one entry."""
    amounts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for pod_set in demand.pod_sets if demand else ():
        for resource, amount in pod_set.amounts.items():
            name = "gpu" if is_gpu(resource, gpu_resources) else resource
            if amount and (name in ("gpu", "cpu") or resource in pod_set.flavors):
                amounts[pod_set.flavors.get(resource)][name] += amount
    if not amounts:
        amounts[None] = Counter()

    whole = totals_of(demand, gpu_resources)
    found = []
    for flavor, held in amounts.items():
        gpu = held["gpu"] if whole.gpu else whole.gpu
        cpu = base_units("cpu", held["cpu"]) if whole.cpu else whole.cpu
        found.append(ComputeTotals(flavor, gpu, cpu))
    return tuple(found)
