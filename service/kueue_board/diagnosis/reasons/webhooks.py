"""What Kueue's webhooks refuse of a Job, or of the Workload that is made for it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from itertools import pairwise
from typing import NamedTuple

from ...model.job_fields import JobFields
from ...model.pod_set import (
    GROUP_NAME,
    PREFERRED_TOPOLOGY,
    REQUIRED_TOPOLOGY,
    SLICE_CONSTRAINTS,
    SLICE_SIZE,
    SLICE_TOPOLOGY,
    UNCONSTRAINED_TOPOLOGY,
    PodSet,
    Shape,
)
from ...scheduler.rules import Rule, Rules
from .codes import Cause, Finding

Annotations = Mapping[str, str]
_RAY_KINDS = ("RayCluster", "RayJob", "RayService")
_ELASTIC_KINDS = ("Job", *_RAY_KINDS)
_SEEN_POD_BY_POD = ("Pod", "Deployment", "StatefulSet")
"""The webhook that checks their topology annotations sees one Pod, and not how many there are."""
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_FALSE = ("0", "f", "F", "false", "False", "FALSE")
_LABEL_KEY = re.compile(r"([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?")
_MOST_SLICE_LAYERS = 3


class Refusal(StrEnum):
    """Each thing that is refused. A finding has it as `stated`."""

    TOO_MANY_POD_SETS = auto()
    MIN_COUNT_OUT_OF_RANGE = auto()
    SEVERAL_MIN_COUNTS = auto()
    MAX_EXEC_TIME = auto()
    MIN_PARALLELISM = auto()
    SYNCED_COMPLETIONS = auto()
    GROUP_SIZE_WITHOUT_GROUP = auto()
    KIND_NOT_ELASTIC = auto()
    ELASTIC_AND_PARTIAL = auto()
    ELASTIC_AND_TOPOLOGY = auto()
    RAY_CLUSTER_KEPT = auto()
    RAY_AUTOSCALING = auto()
    RAY_AUTOSCALING_UNSUPPORTED = auto()
    RAY_GROUP_NAMED_HEAD = auto()
    RAY_UPGRADE = auto()
    SEVERAL_TOPOLOGY_MODES = auto()
    TOPOLOGY_VALUE = auto()
    HALF_A_SLICE = auto()
    SLICE_SIZE = auto()
    SLICE_LAYERS = auto()
    SLICE_LAYERS_UNSUPPORTED = auto()
    GROUP_WITH_SLICES = auto()
    GROUP_WITHOUT_LEVEL = auto()
    GROUP_NOT_A_PAIR = auto()


class Submission(NamedTuple):
    """The Job that a dry run asks about. What the caller has not said is None, and is not checked."""

    shape: Shape
    priority_class: str | None = None
    priority: int | None = None
    """It counts only without a WorkloadPriorityClass."""
    pod_priority_class: str | None = None
    kind: str | None = None
    fields: JobFields | None = None
    annotations: tuple[Annotations, ...] = ()
    """Those of each pod set's template."""


def webhook_refusal(job: Submission, possible_rules: Sequence[Rules]) -> Finding | None:
    """Return the first thing that Kueue refuses. It is uncertain if only some of the possible releases do."""
    verdicts = [next(_refusals(job, rules), None) for rules in possible_rules]
    refusal = next((verdict for verdict in verdicts if verdict), None)
    if refusal and not all(verdicts):
        return refusal._replace(cause=Cause.WEBHOOK_MAY_REFUSE)
    return refusal


def _refused(refusal: Refusal, *facts: object) -> Finding:
    return Finding(Cause.WEBHOOK_REFUSES, tuple(map(str, facts)), stated=refusal)


def _refusals(job: Submission, rules: Rules) -> Iterator[Finding]:
    if job.fields and job.kind != "Workload":
        yield from _of_labels_and_annotations(job, job.fields)
        yield from _of_elastic_jobs(job, job.fields, rules)
        if job.kind in _RAY_KINDS:
            yield from _of_ray(job, job.fields, rules)
    yield from _of_workload(job.shape.pod_sets, rules)
    checks_topology = Rule.TOPOLOGY in rules or Rule.TOPOLOGY_CHECKED_ONLY_IF_ON not in rules
    if checks_topology and job.kind != "Workload":
        yield from _of_topology(job, rules)


def _number(text: str) -> int:
    """Return the whole number that a label or an annotation holds, or 0, which is refused wherever one is needed."""
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,10}", text) else 0


def _of_workload(pod_sets: Sequence[PodSet], rules: Rules) -> Iterator[Finding]:
    most = _most_pod_sets(rules)
    if len(pod_sets) > most:
        yield _refused(Refusal.TOO_MANY_POD_SETS, len(pod_sets), most)
    if Rule.PARTIAL_ADMISSION not in rules:
        return  # Kueue then drops minCount before it checks.

    least = 0 if Rule.MIN_COUNT_MAY_BE_ZERO in rules else 1
    for pod_set in pod_sets:
        if pod_set.min_pods is not None and not least <= pod_set.min_pods <= pod_set.pods:
            yield _refused(Refusal.MIN_COUNT_OUT_OF_RANGE, pod_set.name, least, pod_set.pods)
    if sum(pod_set.min_pods is not None for pod_set in pod_sets) > 1:
        yield _refused(Refusal.SEVERAL_MIN_COUNTS)


def _most_pod_sets(rules: Rules) -> int:
    if Rule.EIGHTEEN_POD_SETS in rules:
        return 18
    return 10 if Rule.TEN_POD_SETS in rules else 8


def _of_labels_and_annotations(job: Submission, fields: JobFields) -> Iterator[Finding]:
    if fields.max_exec_time is not None and _number(fields.max_exec_time) <= 0:
        yield _refused(Refusal.MAX_EXEC_TIME)
    if job.kind == "Pod" and fields.has_group_size and not fields.in_pod_group:
        yield _refused(Refusal.GROUP_SIZE_WITHOUT_GROUP)
    if job.kind != "Job":
        return

    pods = job.shape.pod_sets[0].pods
    if fields.min_parallelism is not None and not 0 < _number(fields.min_parallelism) < pods:
        yield _refused(Refusal.MIN_PARALLELISM, pods)
    if fields.synced_completions not in (None, *_FALSE):
        can_be_synced = fields.indexed and fields.parallelism == fields.completions
        if fields.synced_completions not in _TRUE or not can_be_synced:
            yield _refused(Refusal.SYNCED_COMPLETIONS)


def _of_elastic_jobs(job: Submission, fields: JobFields, rules: Rules) -> Iterator[Finding]:
    if not fields.elastic or Rule.ELASTIC_JOBS not in rules:
        return
    if job.kind and job.kind not in _ELASTIC_KINDS and Rule.ELASTIC_KINDS_CHECKED in rules:
        yield _refused(Refusal.KIND_NOT_ELASTIC, job.kind)
    if job.kind != "Job":
        return
    if fields.min_parallelism is not None:
        yield _refused(Refusal.ELASTIC_AND_PARTIAL)
    request = job.shape.pod_sets[0].topology
    if request and request.level and Rule.TOPOLOGY in rules and Rule.ELASTIC_TOPOLOGY_CHECKED in rules:
        yield _refused(Refusal.ELASTIC_AND_TOPOLOGY)


def _of_ray(job: Submission, fields: JobFields, rules: Rules) -> Iterator[Finding]:
    if job.kind == "RayJob" and not fields.shuts_cluster_down:
        yield _refused(Refusal.RAY_CLUSTER_KEPT)

    may_be_elastic = Rule.ELASTIC_JOBS in rules and (job.kind != "RayJob" or Rule.ELASTIC_RAY_JOBS in rules)
    is_elastic = fields.elastic and may_be_elastic
    if fields.autoscales and not is_elastic:
        yield _refused(Refusal.RAY_AUTOSCALING if may_be_elastic else Refusal.RAY_AUTOSCALING_UNSUPPORTED)
    checks_upgrades = job.kind == "RayService" and Rule.RAY_SERVICE_UPGRADE_CHECKED in rules
    if checks_upgrades and fields.upgrades_to_new_cluster and not is_elastic:
        yield _refused(Refusal.RAY_UPGRADE)
    if any(pod_set.name == "head" for pod_set in job.shape.pod_sets[1:]):
        yield _refused(Refusal.RAY_GROUP_NAMED_HEAD)


def _of_topology(job: Submission, rules: Rules) -> Iterator[Finding]:
    groups: dict[str, list[PodSet]] = {}
    for pod_set, annotations in zip(job.shape.pod_sets, job.annotations, strict=False):
        yield from _of_levels(pod_set, annotations, rules)
        if Rule.TOPOLOGY_SLICES_AND_GROUPS not in rules:
            continue
        yield from _of_slices(pod_set, annotations, job.kind)
        if SLICE_CONSTRAINTS in annotations and Rule.SLICE_LAYERS_CHECKED in rules:
            yield from _of_slice_layers(pod_set, annotations, job.kind, rules)
        if GROUP_NAME in annotations and Rule.POD_SET_GROUPS_CHECKED in rules:
            yield from _of_group_member(pod_set, annotations, rules)
            groups.setdefault(annotations[GROUP_NAME], []).append(pod_set)

    if job.kind not in (None, "Job", *_SEEN_POD_BY_POD):
        for name, members in groups.items():
            if not _is_leader_and_workers(members):
                yield _refused(Refusal.GROUP_NOT_A_PAIR, name)


def _of_levels(pod_set: PodSet, annotations: Annotations, rules: Rules) -> Iterator[Finding]:
    modes = [key for key in (REQUIRED_TOPOLOGY, PREFERRED_TOPOLOGY, UNCONSTRAINED_TOPOLOGY) if key in annotations]
    if len(modes) > 1:
        yield _refused(Refusal.SEVERAL_TOPOLOGY_MODES, pod_set.name, *modes)
    for key in (REQUIRED_TOPOLOGY, PREFERRED_TOPOLOGY, SLICE_TOPOLOGY):
        if key in annotations and not _LABEL_KEY.fullmatch(annotations[key]):
            yield _refused(Refusal.TOPOLOGY_VALUE, pod_set.name, key)
    is_boolean = annotations.get(UNCONSTRAINED_TOPOLOGY, "true") in (*_TRUE, *_FALSE)
    if not is_boolean and Rule.UNCONSTRAINED_VALUE_CHECKED in rules:
        yield _refused(Refusal.TOPOLOGY_VALUE, pod_set.name, UNCONSTRAINED_TOPOLOGY)


def _of_slices(pod_set: PodSet, annotations: Annotations, kind: str | None) -> Iterator[Finding]:
    if (SLICE_TOPOLOGY in annotations) != (SLICE_SIZE in annotations):
        yield _refused(Refusal.HALF_A_SLICE, pod_set.name)
    if SLICE_SIZE in annotations:
        size = _number(annotations[SLICE_SIZE])
        if size < 1 or (size > pod_set.pods and kind not in _SEEN_POD_BY_POD):
            yield _refused(Refusal.SLICE_SIZE, pod_set.name, pod_set.pods)


def _of_slice_layers(pod_set: PodSet, annotations: Annotations, kind: str | None, rules: Rules) -> Iterator[Finding]:
    if Rule.SLICE_LAYERS not in rules:
        yield _refused(Refusal.SLICE_LAYERS_UNSUPPORTED, pod_set.name)
    layers = pod_set.topology.slices if pod_set.topology else ()
    is_sound = (
        SLICE_TOPOLOGY not in annotations
        and 1 <= len(layers) <= _MOST_SLICE_LAYERS
        and len({layer.level for layer in layers}) == len(layers)
        and (layers[0].size <= pod_set.pods or kind in _SEEN_POD_BY_POD)
        and all(outer.size % inner.size == 0 for outer, inner in pairwise(layers))
    )
    if not is_sound:
        yield _refused(Refusal.SLICE_LAYERS, pod_set.name)


def _of_group_member(pod_set: PodSet, annotations: Annotations, rules: Rules) -> Iterator[Finding]:
    is_sliced = SLICE_TOPOLOGY in annotations or SLICE_CONSTRAINTS in annotations
    if is_sliced and Rule.SLICES_IN_GROUPS not in rules:
        yield _refused(Refusal.GROUP_WITH_SLICES, pod_set.name)
    if REQUIRED_TOPOLOGY not in annotations and PREFERRED_TOPOLOGY not in annotations:
        yield _refused(Refusal.GROUP_WITHOUT_LEVEL, pod_set.name)


def _is_leader_and_workers(members: Sequence[PodSet]) -> bool:
    """Return whether a group is of two pod sets, one of them a single Pod, that ask for the same level."""
    requests = {(member.topology.mode, member.topology.level) for member in members if member.topology}
    return len(members) == 2 and any(member.pods == 1 for member in members) and len(requests) == 1
