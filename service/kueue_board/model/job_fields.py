"""The fields of a submitted object, beyond its pod sets, that Kueue's webhooks check."""

from typing import NamedTuple

from .fields import Json, child, count, flag, text

MAX_EXEC_TIME = "kueue.x-k8s.io/max-exec-time-seconds"
ELASTIC = "kueue.x-k8s.io/elastic-job"
MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
SYNCED_COMPLETIONS = "kueue.x-k8s.io/job-completions-equal-parallelism"
GROUP_NAME = "kueue.x-k8s.io/pod-group-name"
GROUP_SIZE = "kueue.x-k8s.io/pod-group-total-count"
_AUTOSCALING = "enableInTreeAutoscaling"
_CLUSTER_FIELDS = ("rayClusterSpec", "rayClusterConfig")
PATHS = (
    *(("metadata", "labels", key) for key in (MAX_EXEC_TIME, GROUP_NAME)),
    *(("metadata", "annotations", key) for key in (ELASTIC, MIN_PARALLELISM, SYNCED_COMPLETIONS)),
    *(("metadata", "annotations", key) for key in (GROUP_NAME, GROUP_SIZE)),
    *(("spec", key) for key in ("parallelism", "completions", "completionMode")),
    *(("spec", key) for key in ("shutdownAfterJobFinishes", _AUTOSCALING)),
    *(("spec", key, _AUTOSCALING) for key in _CLUSTER_FIELDS),
    ("spec", "upgradeStrategy", "type"),
)
"""All that `read_job_fields` looks at."""


class JobFields(NamedTuple):
    """Labels and annotations are kept as they are written, since a wrong value is what gets refused."""

    max_exec_time: str | None
    elastic: bool
    min_parallelism: str | None
    synced_completions: str | None
    parallelism: int
    completions: int
    indexed: bool
    in_pod_group: bool
    has_group_size: bool
    shuts_cluster_down: bool
    autoscales: bool
    upgrades_to_new_cluster: bool


def read_job_fields(item: Json) -> JobFields:
    meta = child(item, "metadata")
    labels = child(meta, "labels")
    annotations = child(meta, "annotations")
    spec = child(item, "spec")
    cluster_specs = [spec, *(child(spec, key) for key in _CLUSTER_FIELDS)]
    parallelism = count(spec, "parallelism")
    completions = count(spec, "completions")
    return JobFields(
        max_exec_time=_as_written(labels, MAX_EXEC_TIME),
        elastic=_as_written(annotations, ELASTIC) == "true",
        min_parallelism=_as_written(annotations, MIN_PARALLELISM),
        synced_completions=_as_written(annotations, SYNCED_COMPLETIONS),
        parallelism=1 if parallelism is None else parallelism,
        completions=1 if completions is None else completions,
        indexed=text(spec, "completionMode") == "Indexed",
        in_pod_group=GROUP_NAME in labels or GROUP_NAME in annotations,
        has_group_size=GROUP_SIZE in annotations,
        shuts_cluster_down=bool(flag(spec, "shutdownAfterJobFinishes")),
        autoscales=any(flag(cluster_spec, _AUTOSCALING) for cluster_spec in cluster_specs),
        upgrades_to_new_cluster=text(child(spec, "upgradeStrategy"), "type") != "None",
    )


def _as_written(values: Json, key: str) -> str | None:
    """Return a label's or an annotation's text, which may be empty, or None if it is not there."""
    if key not in values:
        return None
    value = values[key]
    return str(value).lower() if isinstance(value, bool) else text(values, key) or ""
