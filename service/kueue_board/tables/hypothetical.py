"""Reading the Job that a dry run asks about from its parameters."""

from collections.abc import Mapping

import orjson

from ..model.errors import MalformedError, excerpt
from ..model.fields import Json, Reading, children
from ..model.pod_set import Shape, read_pod_set, shape_of
from .declare import Parameter
from .errors import BadQueryError
from .query import whole_number

MOST_PODS = 1_000_000
MOST_POD_SETS = 32
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")

PARAMETERS = (
    Parameter("priority_value", "Its priority as a number, where no `priority_class` gives one; 0 unless given."),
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
    Parameter("pod_sets", "In place of the four above: a Workload's `spec.podSets`, as JSON."),
)


def shape_from(arguments: Mapping[str, str]) -> Shape:
    reading = Reading()
    origin = "pod_sets" if "pod_sets" in arguments else "requests"
    try:
        pod_sets = _parse_pod_sets(arguments) if "pod_sets" in arguments else [_plain_pod_set(arguments)]
        shape = shape_of(tuple(read_pod_set(pod_set, reading) for pod_set in pod_sets))
    except MalformedError as error:
        raise BadQueryError(f"{origin}: {error}") from None
    if reading.faults:
        raise BadQueryError(f"{origin}: {reading.faults[0]}")
    containers = (container for pod_set in shape.pod_sets for container in pod_set.containers)
    if any(name == "pods" for container in containers for name, _ in (*container.requests, *container.limits)):
        raise BadQueryError(f"{origin}: a container cannot ask for pods; give their number as pods=")
    return shape


def priority_from(arguments: Mapping[str, str]) -> int:
    given = arguments.get("priority_value", "0")
    size = whole_number("priority_value", given.removeprefix("-"), 0, 2**31)
    return -size if given.startswith("-") else size


def _parse_pod_sets(arguments: Mapping[str, str]) -> list[Json]:
    if clash := next((each.name for each in PARAMETERS[1:-1] if each.name in arguments), None):
        raise BadQueryError(f"give either pod_sets or {clash}, not both")
    try:
        pod_sets = list(children({"the value": orjson.loads(arguments["pod_sets"])}, "the value"))
    except orjson.JSONDecodeError as error:
        raise MalformedError(f"not JSON: {error}") from None
    if not 1 <= len(pod_sets) <= MOST_POD_SETS:
        raise MalformedError(f"there must be 1 to {MOST_POD_SETS} pod sets")
    return pod_sets


def _plain_pod_set(arguments: Mapping[str, str]) -> Json:
    spec = {
        "containers": [{"resources": {"requests": _pairs(arguments, "requests", "cpu=1")}}],
        "nodeSelector": _pairs(arguments, "node_selector", "zone=east"),
        "tolerations": [_toleration(each) for each in arguments.get("tolerations", "").split(",") if each],
    }
    return {"count": whole_number("pods", arguments.get("pods", "1"), 1, MOST_PODS), "template": {"spec": spec}}


def _toleration(typed: str) -> Json:
    """As a taint is printed, or any beginning of that."""
    taint, colon, effect = map(str.strip, typed.partition(":"))
    key, equals, value = map(str.strip, taint.partition("="))
    if not key or (colon and effect not in _EFFECTS):
        raise BadQueryError(
            f"tolerations takes key, key=value or key=value:effect, with the effect {', '.join(_EFFECTS[:-1])} or "
            f"{_EFFECTS[-1]}; not {excerpt(typed)}"
        )
    return {"key": key, "operator": "Equal" if equals else "Exists", "value": value, "effect": effect}


def _pairs(arguments: Mapping[str, str], name: str, example: str) -> dict[str, str]:
    pairs = {}
    for each in filter(None, arguments.get(name, "").split(",")):
        key, equals, value = map(str.strip, each.partition("="))
        if not key or not equals:
            raise BadQueryError(f"{name} takes pairs such as {example}, not {excerpt(each)}")
        if key in pairs:
            raise BadQueryError(f"{name} gives {excerpt(key)} twice")
        pairs[key] = value
    return pairs
