"""The fields that are read of the kinds that come by the thousand. Lists are decoded without the rest.

Values are `Any`, since the readers check them. A test fails if a reader looks at a field that is not named here.
"""

from typing import Any, TypedDict


def _fields(names: str = "", **nested: Any) -> Any:
    """Return the schema of a mapping. The fields in `names` are kept whole, and the `nested` ones by their schemas."""
    types = dict.fromkeys(names.split(), Any) | nested
    return TypedDict("Fields", types, total=False)  # type: ignore[operator]


def _list_of(fields: Any) -> Any:
    return list[fields]


_METADATA = _fields(
    "name namespace uid generation creationTimestamp deletionTimestamp labels annotations ownerReferences finalizers"
)
_CONTAINERS = _list_of(_fields("resources restartPolicy"))
_POD_SPEC = _fields(
    "resources overhead runtimeClassName resourceClaims "
    "nodeSelector affinity tolerations priorityClassName nodeName schedulingGates",
    containers=_CONTAINERS,
    initContainers=_CONTAINERS,
)
_TEMPLATE = _fields(metadata=_METADATA, spec=_POD_SPEC)

WORKLOAD = _fields(
    "status",
    metadata=_METADATA,
    spec=_fields(
        "queueName priority priorityClassRef priorityClassName active maximumExecutionTimeSeconds",
        podSets=_list_of(_fields("name count minCount topologyRequest", template=_TEMPLATE)),
    ),
)
JOB = _fields(
    "status",
    metadata=_METADATA,
    spec=_fields("parallelism completions suspend managedBy activeDeadlineSeconds", template=_TEMPLATE),
)
POD = _fields("status", metadata=_METADATA, spec=_fields("nodeName schedulingGates nodeSelector tolerations"))
BOUND_POD = _fields(metadata=_METADATA, spec=_POD_SPEC, status=_fields("phase"))
