"""The metrics of the `problems` and `capacity` tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...diagnosis.admin.capacity import FlavorCapacity, flavor_capacities
from ...diagnosis.admin.problems import find_problems
from ...diagnosis.admin.problems.codes import ProblemCode
from ...diagnosis.cache.cluster import ClusterState
from ...diagnosis.cache.totals import is_gpu
from ...model import kinds
from ...model.quantity import base_units
from ...model.steps import Steps
from .family import Declaration, MetricFamily

ALWAYS_COUNTED = (("error", ProblemCode.CLUSTER_QUEUE_MISSING), ("warning", ProblemCode.QUEUE_STOPPED))
"""So that a sound cluster adds up to 0 for each severity."""


class SetupSamples(NamedTuple):
    problems: Counter[tuple[str, str]]
    capacities: Sequence[FlavorCapacity]
    gpu_resources: tuple[str, ...]


def sample_setup(into: list[SetupSamples], cluster: ClusterState) -> Steps[None]:
    if cluster.view.knows(kinds.CLUSTER_QUEUES):
        problems: Counter[tuple[str, str]] = Counter(dict.fromkeys(ALWAYS_COUNTED, 0))
        problems.update((each.severity, each.code) for each in (yield from find_problems(cluster)))
        into.append(SetupSamples(problems, (yield from flavor_capacities(cluster)), cluster.gpu_resources))


def _by_flavor(
    name: str, help_text: str, amount: Callable[[FlavorCapacity], int | None], only_gpus: bool = False
) -> MetricFamily[SetupSamples]:
    return MetricFamily(
        Declaration(name, ("flavor", "resource"), help_text),
        lambda samples: [
            (each.pair, base_units(each.pair.resource, amount(each)))
            for each in samples.capacities
            if not only_gpus or is_gpu(each.pair.resource, samples.gpu_resources)
        ],
    )


OF_THE_SETUP: tuple[MetricFamily[SetupSamples], ...] = (
    MetricFamily(
        Declaration("problems", ("severity", "code"), "Faults in the set-up."),
        lambda samples: samples.problems.items(),
    ),
    _by_flavor("flavor_allocatable", "What a flavor's usable Nodes have.", lambda each: each.on_nodes.allocatable),
    _by_flavor("flavor_free", "What is free on them.", lambda each: each.on_nodes.free),
    _by_flavor(
        "flavor_gpus_idle_while_waiting",
        "Free GPUs that are asked for by Workloads which wait only for quota, room or their turn.",
        lambda each: each.idle_while_waiting,
        only_gpus=True,
    ),
)
