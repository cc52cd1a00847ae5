"""The minor release of Kueue, as the API server's discovery and schemas show it. Every account may read those."""

from ...model import kinds
from ...model.fields import Json, child, integer
from ...model.release import Release, minor_releases
from ...model.release_evidence import FoundRelease, release_before_v1beta2
from .api import CONNECT_SECONDS, Api, ApiError
from .discovery import AbsentError, Discovery

_SCHEMAS_PATH = f"/openapi/v3/apis/{kinds.KUEUE_GROUP}/v1beta2"
_WORKLOAD_SCHEMA = "io.x-k8s.kueue.v1beta2.Workload"
_BY_VERSIONS = "the API versions that the cluster serves"


async def served_release(api: Api, discovery: Discovery) -> FoundRelease | None:
    """Return the releases whose API the cluster serves, or None if that tells nothing. Raise if it cannot be read."""
    versions = await _versions(discovery, kinds.CLUSTER_QUEUES)
    if not versions:
        return None
    if "v1beta2" not in versions:
        cohorts = await _versions(discovery, kinds.COHORTS)
        topologies = await _versions(discovery, kinds.TOPOLOGIES)
        release = release_before_v1beta2(max(cohorts, default=None), max(topologies, default=None))
        return FoundRelease(release, _BY_VERSIONS)

    stored = versions[0]
    if stored == "v1beta1":
        return FoundRelease(minor_releases(15, 15), _BY_VERSIONS)
    try:
        by_schema = _release_by_schema(await api.get(_SCHEMAS_PATH, seconds=CONNECT_SECONDS))
    except ApiError as error:
        if error.status != 403:
            raise
        release = minor_releases(16, 19) if "v1beta1" in versions else minor_releases(20, 20)
        return FoundRelease(release, _BY_VERSIONS)
    return FoundRelease(by_schema, "the schema of Workloads that the cluster serves") if by_schema else None


async def _versions(discovery: Discovery, kind: kinds.Kind[kinds.Record]) -> list[str]:
    try:
        return await discovery.versions(kind)
    except AbsentError:
        return []


def _release_by_schema(document: Json) -> Release | None:
    """Return the release by the Workload's spec, which each one since 0.16 has changed. Later ones pass for 0.20."""
    fields = document
    for key in ("components", "schemas", _WORKLOAD_SCHEMA, "properties", "spec", "properties"):
        fields = child(fields, key)
    pod_sets = child(fields, "podSets")
    most_pod_sets = integer(pod_sets, "maxItems")
    if most_pod_sets is None:
        return None

    min_count = child(child(child(pod_sets, "items"), "properties"), "minCount")
    if not min_count.get("minimum"):
        return minor_releases(20, 20)
    if most_pod_sets >= 18:
        return minor_releases(19, 19)
    if most_pod_sets >= 10:
        return minor_releases(18, 18)
    return minor_releases(17, 17) if "preemptionGates" in fields else minor_releases(16, 16)
