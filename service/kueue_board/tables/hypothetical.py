"""The Job that a dry run asks about, read from the request's parameters.

The plain parameters are turned into a pod set as a Workload would have it, so that both ways share one reader.
"""

from collections.abc import Mapping

import orjson

from ..diagnosis.reasons.managed import FRAMEWORKS
from ..diagnosis.reasons.webhooks import Annotations, Submission
from ..model.errors import MalformedError, excerpt
from ..model.fields import Json, Reading, child, children
from ..model.job_fields import JobFields, read_job_fields
from ..model.pod_set import (
    MOST_PODS,
    PREFERRED_TOPOLOGY,
    REQUIRED_TOPOLOGY,
    UNCONSTRAINED_TOPOLOGY,
    Shape,
    read_pod_set,
    shape_of,
)
from .declare import Parameter
from .errors import BadQueryError
from .query import whole_number

MOST_POD_SETS = 32
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_REPLACED_BY_POD_SETS = ("pods", "requests", "node_selector", "tolerations", "runtime_class", "topology")
_TOPOLOGY_ANNOTATIONS = {"required": REQUIRED_TOPOLOGY, "preferred": PREFERRED_TOPOLOGY}
_KINDS = (*sorted(FRAMEWORKS), "Workload")

PARAMETERS = (
    Parameter("priority_value", "Its priority as a number, where no `priority_class` gives one."),
    Parameter(
        "pod_priority_class",
        "Its Pods' PriorityClass, which decides where neither of those does; the global default unless given.",
    ),
    Parameter("kind", "Its kind, such as `RayJob`, to check that Kueue manages that."),
    Parameter(
        "job_fields",
        "With `kind`: the object as JSON, for the checks of Kueue's webhook. Its Pods are not read from it.",
    ),
    Parameter("pods", "How many Pods; 1 unless given."),
    Parameter(
        "requests",
        "What each Pod asks for, as `cpu=1,memory=200Mi`.",
        is_list=True,
        if_only_commas="requests names no resource; give pairs such as cpu=1",
    ),
    Parameter("node_selector", "The Pods' node selector, as `key=value,…`.", is_list=True),
    Parameter(
        "tolerations", "The taints that the Pods tolerate, as `key`, `key=value` or `key=value:effect`.", is_list=True
    ),
    Parameter("runtime_class", "The Pods' RuntimeClass."),
    Parameter(
        "topology",
        "How close its Pods must be: `required:LEVEL`, `preferred:LEVEL` or `unconstrained`. A bare level is required.",
    ),
    Parameter("pod_sets", "In place of the six above: a Workload's `spec.podSets`, as JSON."),
)


def submission_from(arguments: Mapping[str, str]) -> Submission:
    """Return the Job that the parameters describe, or raise BadQueryError."""
    kind = arguments.get("kind")
    if kind and kind not in _KINDS:
        raise BadQueryError(f"kind takes one of {', '.join(_KINDS)}; not {excerpt(kind)}")
    return Submission(
        shape=shape_from(arguments),
        priority_class=arguments.get("priority_class"),
        priority=_priority(arguments),
        pod_priority_class=arguments.get("pod_priority_class"),
        kind=kind,
        fields=_job_fields(arguments),
        annotations=tuple(map(_annotations, _given_pod_sets(arguments))) if "pod_sets" in arguments else (),
    )


def _job_fields(arguments: Mapping[str, str]) -> JobFields | None:
    if "job_fields" not in arguments:
        return None
    if "kind" not in arguments:
        raise BadQueryError("job_fields needs kind")
    try:
        return read_job_fields(child({"the value": _parsed(arguments["job_fields"])}, "the value"))
    except MalformedError as error:
        raise BadQueryError(f"job_fields: {error}") from None


def _annotations(pod_set: Json) -> Annotations:
    annotations = child(child(child(pod_set, "template"), "metadata"), "annotations")
    return {key: "" if value is None else str(value) for key, value in annotations.items()}


def _parsed(encoded: str) -> object:
    try:
        return orjson.loads(encoded)
    except orjson.JSONDecodeError as error:
        raise MalformedError(f"not JSON: {error}") from None


def shape_from(arguments: Mapping[str, str]) -> Shape:
    """Return the pod sets that the parameters describe, or raise BadQueryError."""
    parameter = "pod_sets" if "pod_sets" in arguments else "requests"
    reading = Reading()
    try:
        pod_sets = _given_pod_sets(arguments) if "pod_sets" in arguments else [_plain_pod_set(arguments)]
        shape = shape_of(tuple(read_pod_set(pod_set, reading) for pod_set in pod_sets))
    except MalformedError as error:
        raise BadQueryError(f"{parameter}: {error}", parameter) from None
    if reading.faults:
        raise BadQueryError(f"{parameter}: {reading.faults[0]}", parameter)
    if _a_container_asks_for_pods(shape):
        raise BadQueryError(f"{parameter}: a container cannot ask for pods; give their number as pods=", parameter)
    return shape


def _priority(arguments: Mapping[str, str]) -> int | None:
    """Return `priority_value`, which may be negative."""
    text = arguments.get("priority_value")
    if text is None:
        return None
    magnitude = whole_number("priority_value", text.removeprefix("-"), 0, 2**31)
    return -magnitude if text.startswith("-") else magnitude


def _a_container_asks_for_pods(shape: Shape) -> bool:
    for pod_set in shape.pod_sets:
        for container in pod_set.containers:
            if "pods" in dict(container.requests) or "pods" in dict(container.limits):
                return True
    return False


def _given_pod_sets(arguments: Mapping[str, str]) -> list[Json]:
    for name in _REPLACED_BY_POD_SETS:
        if name in arguments:
            raise BadQueryError(f"give either pod_sets or {name}, not both")
    parsed = _parsed(arguments["pod_sets"])
    # The field's name is what an error calls it.
    pod_sets = list(children({"the value": parsed}, "the value"))
    if not 1 <= len(pod_sets) <= MOST_POD_SETS:
        raise MalformedError(f"there must be 1 to {MOST_POD_SETS} pod sets")
    return pod_sets


def _plain_pod_set(arguments: Mapping[str, str]) -> Json:
    pod_spec = {
        "containers": [{"resources": {"requests": _pairs(arguments, "requests", example="cpu=1")}}],
        "nodeSelector": _pairs(arguments, "node_selector", example="zone=east"),
        "tolerations": [_toleration(entry) for entry in _entries(arguments, "tolerations")],
        "runtimeClassName": arguments.get("runtime_class"),
    }
    pods = whole_number("pods", arguments.get("pods", "1"), 1, MOST_PODS)
    metadata = {"annotations": _topology_annotation(arguments.get("topology"))}
    return {"count": pods, "template": {"metadata": metadata, "spec": pod_spec}}


def _topology_annotation(text: str | None) -> dict[str, str]:
    """Return the annotation that the parameter `topology` stands for."""
    if text is None:
        return {}
    if text == "unconstrained":
        return {UNCONSTRAINED_TOPOLOGY: "true"}
    mode, _, level = map(str.strip, text.rpartition(":"))
    annotation = _TOPOLOGY_ANNOTATIONS.get(mode or "required")
    if not annotation or not level:
        message = f"topology takes required:LEVEL, preferred:LEVEL or unconstrained, not {excerpt(text)}"
        raise BadQueryError(message, "topology")
    return {annotation: level}


def _toleration(entry: str) -> Json:
    """Return the toleration for a taint as kubectl prints it, or for any beginning of that."""
    taint, colon, effect = map(str.strip, entry.partition(":"))
    key, equals, value = map(str.strip, taint.partition("="))
    if not key or (colon and effect not in _EFFECTS):
        effects = f"{', '.join(_EFFECTS[:-1])} or {_EFFECTS[-1]}"
        raise BadQueryError(
            f"tolerations takes key, key=value or key=value:effect, with the effect {effects}; not {excerpt(entry)}",
            "tolerations",
        )
    return {"key": key, "operator": "Equal" if equals else "Exists", "value": value, "effect": effect}


def _pairs(arguments: Mapping[str, str], name: str, example: str) -> dict[str, str]:
    """Return a parameter of the form `key=value,key=value` as a dictionary."""
    pairs = {}
    for entry in _entries(arguments, name):
        key, equals, value = map(str.strip, entry.partition("="))
        if not key or not equals:
            raise BadQueryError(f"{name} takes pairs such as {example}, not {excerpt(entry)}", name)
        if key in pairs:
            raise BadQueryError(f"{name} gives {excerpt(key)} twice", name)
        pairs[key] = value
    return pairs


def _entries(arguments: Mapping[str, str], name: str) -> list[str]:
    return [entry for entry in arguments.get(name, "").split(",") if entry]
