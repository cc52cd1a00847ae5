"""The CPU time of one scenario of a replay: a month of 30,000 Jobs in 20 ClusterQueues, under several policies."""

import math
import time
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import yaml

from kueue_board.diagnosis.cache.cluster import ClusterState
from kueue_board.forecast.replay.jobs import RecordedJob, RecordedRun
from kueue_board.forecast.replay.run import replay
from kueue_board.model.fields import Reading
from kueue_board.model.pod_set import Shape, read_shape
from kueue_board.model.steps import finish
from tests.support.states import state_of

from .scenarios import Measurement

JOBS = 30_000
QUEUES = 20
_MOST_SECONDS = 30
_START = 1_800_000_000
_MONTH = 30 * 86_400
_GPU = "nvidia.com/gpu"
_KUEUE = "kueue.x-k8s.io/v1beta2"
_GPUS_PER_QUEUE = 32
_SIZES = ((1, 1), (1, 1), (1, 2), (1, 2), (1, 4), (1, 8), (2, 8), (4, 8))
"""Pods, and GPUs for each."""
_PRIORITIES = (0, 0, 0, 100)
_LOAD = 0.9
"""The work that is submitted, as a share of what all the GPUs could do."""
_SPREAD = 1.0
_PREEMPTION = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}


class Policy(NamedTuple):
    name: str
    queue_spec: dict[str, Any]
    fair_sharing: bool = False


POLICIES = (
    Policy("no cohort", {}),
    Policy("one cohort", {"cohortName": "all"}),
    Policy("one cohort with preemption", {"cohortName": "all", "preemption": _PREEMPTION}),
    Policy("one cohort with fair sharing", {"cohortName": "all", "preemption": _PREEMPTION}, fair_sharing=True),
)


def cluster_under(policy: Policy) -> ClusterState:
    quotas = {_GPU: _GPUS_PER_QUEUE, "cpu": 16 * _GPUS_PER_QUEUE, "memory": f"{128 * _GPUS_PER_QUEUE}Gi"}
    resources = [{"name": name, "nominalQuota": quota} for name, quota in quotas.items()]
    groups = [{"coveredResources": list(quotas), "flavors": [{"name": "gpu", "resources": resources}]}]
    objects = [_kueue_object("ResourceFlavor", {"name": "gpu"}, {})]
    for number in range(QUEUES):
        name = f"team-{number}"
        spec = {"namespaceSelector": {}, "resourceGroups": groups, **policy.queue_spec}
        objects.append(_kueue_object("ClusterQueue", {"name": name}, spec))
        objects.append(_kueue_object("LocalQueue", {"name": "main", "namespace": name}, {"clusterQueue": name}))
    if policy.fair_sharing:
        config = {"apiVersion": f"config.{_KUEUE}", "kind": "Configuration", "fairSharing": {}}
        metadata = {"name": "kueue-manager-config", "namespace": "kueue-system"}
        data = {"controller_manager_config.yaml": yaml.safe_dump(config)}
        objects.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    return state_of(objects, _START + 2 * _MONTH)


def _kueue_object(kind: str, metadata: dict[str, str], spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": _KUEUE, "kind": kind, "metadata": metadata, "spec": spec}


def _shape(pods: int, gpus: int) -> Shape:
    requests = {_GPU: gpus, "cpu": 8 * gpus, "memory": f"{64 * gpus}Gi"}
    template = {"spec": {"containers": [{"resources": {"requests": requests}}]}}
    return read_shape([{"count": pods, "template": template}], Reading())


def month_of_jobs(count: int = JOBS) -> list[RecordedJob]:
    """Return Jobs that come at random, to the busiest queue three times as often as to the quietest."""
    rng = Random(0)
    shapes = {size: _shape(*size) for size in _SIZES}
    mean_gpus = sum(pods * gpus for pods, gpus in _SIZES) / len(_SIZES)
    mean_seconds = _LOAD * QUEUES * _GPUS_PER_QUEUE * _MONTH / (JOBS * mean_gpus)
    weights = [1 + 2 * number / (QUEUES - 1) for number in range(QUEUES)]
    jobs = []
    for number in rng.choices(range(QUEUES), weights, k=count):
        queue = f"team-{number}"
        pods, gpus = rng.choice(_SIZES)
        submitted = _START + rng.randrange(_MONTH * count // JOBS)
        seconds = math.ceil(mean_seconds * rng.lognormvariate(-(_SPREAD**2) / 2, _SPREAD))
        run = RecordedRun(submitted, submitted + seconds, {("gpu", _GPU): pods * gpus})
        job = RecordedJob(queue, "main", queue, submitted, shapes[pods, gpus], [run], completed=True)
        jobs.append(job._replace(priority=rng.choice(_PRIORITIES)))
    return sorted(jobs, key=lambda job: job.submitted)


def replays() -> Iterator[Measurement]:
    jobs = month_of_jobs()
    for policy in POLICIES:
        cluster = cluster_under(policy)
        began = time.process_time()
        result = finish(replay(jobs, _START, _START + _MONTH, cluster))
        seconds = time.process_time() - began
        started = sum(len(figures.waits) for figures in result.unchanged.values())
        yield Measurement(
            f"Replay of {JOBS:,} Jobs in {QUEUES} queues, {policy.name}",
            f"{seconds:.1f} s of CPU",
            f"{_MOST_SECONDS} s",
            seconds <= _MOST_SECONDS and started == JOBS,
        )
