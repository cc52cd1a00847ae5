"""The metrics of the `problems` and `capacity` tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...diagnosis.admin.capacity import FlavorCapacity
from ...diagnosis.admin.problems.codes import Problem, ProblemCode
from ...diagnosis.cache.totals import is_gpu
from ...model import kinds
from ...model.quantity import base_units
from ...model.steps import Steps
from ...scope import ScopedState
from ...tables.catalog.capacity import capacities_of
from ...tables.catalog.problems import problems_of
from .family import Declaration, MetricFamily, Sample

ALWAYS_COUNTED = (("error", ProblemCode.CLUSTER_QUEUE_MISSING), ("warning", ProblemCode.QUEUE_STOPPED))
"""So that a sound cluster adds up to 0 for each severity."""
_MOST_OBJECTS_NAMED = 5


class SetupSamples(NamedTuple):
    problems: Counter[tuple[str, str]]
    objects_at_fault: Sequence[tuple[str, str]]
    capacities: Sequence[FlavorCapacity]
    gpu_resources: tuple[str, ...]


def sample_setup(scoped: ScopedState) -> Steps[list[SetupSamples]]:
    """Return the samples, of which there are none where ClusterQueues cannot be read."""
    if not scoped.view.knows(kinds.CLUSTER_QUEUES):
        return []
    problems = yield from problems_of(scoped)
    capacities = yield from capacities_of(scoped)
    counts: Counter[tuple[str, str]] = Counter()
    if scoped.view.knows(kinds.LOCAL_QUEUES):  # Both codes are of LocalQueues too.
        counts.update(dict.fromkeys(ALWAYS_COUNTED, 0))
    counts.update((problem.severity, problem.code) for problem in problems)
    return [SetupSamples(counts, _objects_at_fault(problems), capacities, scoped.cluster.gpu_resources)]


def _objects_at_fault(problems: Iterable[Problem]) -> list[tuple[str, str]]:
    """Return the code and the object of the first few errors of each code, so that an alert can name them."""
    by_code: dict[str, set[str]] = {}
    for problem in problems:
        objects = by_code.setdefault(problem.code, set())
        if problem.severity == "error" and len(objects) < _MOST_OBJECTS_NAMED:
            name = f"{problem.namespace}/{problem.name}" if problem.namespace else problem.name
            objects.add(f"{problem.kind} {name}")
    return [(code, name) for code, objects in by_code.items() for name in sorted(objects)]


def _by_flavor(
    name: str, help_text: str, amount: Callable[[FlavorCapacity], int | None], only_gpus: bool = False
) -> MetricFamily[SetupSamples]:
    def read(samples: SetupSamples) -> Iterator[Sample]:
        for capacity in samples.capacities:
            resource = capacity.pair.resource
            if not only_gpus or is_gpu(resource, samples.gpu_resources):
                yield capacity.pair, base_units(resource, amount(capacity))

    return MetricFamily(Declaration(name, ("flavor", "resource"), help_text), read)


def _gpus_outside_kueue(samples: SetupSamples) -> Iterator[Sample]:
    for capacity in samples.capacities:
        if is_gpu(capacity.pair.resource, samples.gpu_resources):
            for namespace, amount in (capacity.outside_by_namespace or {}).items():
                yield (*capacity.pair, namespace or ""), amount


OF_THE_SETUP: tuple[MetricFamily[SetupSamples], ...] = (
    MetricFamily(
        Declaration("problems", ("severity", "code"), "Faults in the set-up."),
        lambda samples: samples.problems.items(),
    ),
    MetricFamily(
        Declaration("problem_object_info", ("code", "object"), "Always 1: up to five objects with each error."),
        lambda samples: [(labels, 1) for labels in samples.objects_at_fault],
    ),
    _by_flavor(
        "flavor_allocatable", "What a flavor's usable Nodes have.", lambda capacity: capacity.on_nodes.allocatable
    ),
    _by_flavor("flavor_free", "What is free on them.", lambda capacity: capacity.on_nodes.free),
    _by_flavor(
        "flavor_gpus_idle_while_waiting",
        "Free GPUs that are asked for by Workloads which tolerate their Nodes and wait only for quota, room or a turn.",
        lambda capacity: capacity.idle_while_waiting,
        only_gpus=True,
    ),
    MetricFamily(
        Declaration(
            "flavor_gpus_outside_kueue",
            ("flavor", "resource", "namespace"),
            "GPUs requested by Pods that Kueue did not admit.",
        ),
        _gpus_outside_kueue,
    ),
)
