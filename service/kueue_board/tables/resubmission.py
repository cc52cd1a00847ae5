"""A Workload as the parameters of a dry run. It is the inverse of `hypothetical`."""

import re

import orjson

from ..diagnosis.reasons.submission import pod_priority
from ..model import kinds
from ..model.fields import Json, Quantities
from ..model.pod_set import Container, PodSet, TopologyRequest
from ..model.quantity import quantity_text, to_amount
from ..model.selectors import NODE_NAME_FIELD, Selector, Toleration
from ..model.view import View
from ..model.workload import Workload

_PLAIN_WORD = re.compile(r"[\w./-]*")


def dry_run_parameters(workload: Workload, priority_class: str | None, view: View) -> dict[str, str] | None:
    """Return the parameters that describe a Workload, or None if some amount is unknown.

    The class is named only if it gives the Workload's priority.
    """
    pod_sets = workload.shape.pod_sets if workload.shape else ()
    if not pod_sets or not all(map(_has_known_amounts, pod_sets)):
        return None
    parameters = {"namespace": workload.namespace, "local_queue": workload.local_queue or ""}
    named_class = view.of(kinds.PRIORITY_CLASSES).get(priority_class or "")
    if named_class and named_class.value == workload.priority:
        parameters["priority_class"] = named_class.name
    elif workload.priority or pod_priority(view, None):
        parameters["priority_value"] = str(workload.priority or 0)

    if len(pod_sets) == 1 and _is_plain(pod_sets[0]):
        parameters |= _plain_parameters(pod_sets[0])
    else:
        parameters["pod_sets"] = orjson.dumps([_pod_set_json(pod_set) for pod_set in pod_sets]).decode()
    return {name: value for name, value in parameters.items() if value}


def _has_known_amounts(pod_set: PodSet) -> bool:
    amounts = [*pod_set.overhead]
    for container in pod_set.containers:
        amounts += container.requests + container.limits
    return all(nanos is not None for _, nanos in amounts)


def _is_plain(pod_set: PodSet) -> bool:
    """Return whether the parameters that a person types can say all of a pod set."""
    if pod_set.min_pods or pod_set.overhead or pod_set.affinity or pod_set.claims:
        return False
    if pod_set.topology and (pod_set.topology.slices or pod_set.topology.group):
        return False
    if [container.role for container in pod_set.containers] != ["app"]:
        return False
    if any(not toleration.key or toleration.operator in ("Gt", "Lt") for toleration in pod_set.tolerations):
        return False
    words = [*_requests(pod_set.containers[0])]
    for requirement in pod_set.node_selector:
        words += [requirement.key, *requirement.values]
    for toleration in pod_set.tolerations:
        words += [toleration.key, toleration.value]
    return all(_PLAIN_WORD.fullmatch(word) for word in words)


def _plain_parameters(pod_set: PodSet) -> dict[str, str]:
    requests = _requests(pod_set.containers[0])
    return {
        "pods": str(pod_set.pods),
        "requests": ",".join(f"{resource}={amount}" for resource, amount in requests.items()),
        "node_selector": ",".join(map(str, pod_set.node_selector)),
        "tolerations": ",".join(map(_toleration_text, pod_set.tolerations)),
        "topology": _topology_text(pod_set.topology),
        "runtime_class": pod_set.runtime_class or "",
    }


def _requests(container: Container) -> dict[str, str]:
    """Return a container's requests, where a limit stands in for a missing one."""
    return _quantities(container.limits) | _quantities(container.requests)


def _quantities(quantities: Quantities) -> dict[str, str]:
    return {resource: quantity_text(resource, to_amount(resource, nanos or 0)) for resource, nanos in quantities}


def _toleration_text(toleration: Toleration) -> str:
    text = toleration.key
    if toleration.operator != "Exists":
        text += f"={toleration.value}"
    if toleration.effect:
        text += f":{toleration.effect}"
    return text


def _topology_text(topology: TopologyRequest | None) -> str:
    if topology is None:
        return ""
    if topology.mode == "unconstrained":
        return topology.mode
    return f"{topology.mode}:{topology.level}"


def _pod_set_json(pod_set: PodSet) -> Json:
    """Return a pod set as a Workload's spec has it."""
    by_role: dict[str, list[Json]] = {"app": [], "init": [], "pod": []}
    for container in pod_set.containers:
        resources = {"requests": _quantities(container.requests), "limits": _quantities(container.limits)}
        item: dict[str, object] = {"resources": _without_empty(resources)}
        if container.role == "sidecar":
            by_role["init"].append(item | {"restartPolicy": "Always"})
        else:
            by_role[container.role].append(item)

    spec = {
        "containers": by_role["app"],
        "initContainers": by_role["init"],
        "overhead": _quantities(pod_set.overhead),
        "nodeSelector": {requirement.key: requirement.values[0] for requirement in pod_set.node_selector},
        "affinity": _affinity_json(pod_set.affinity),
        "tolerations": [_without_empty(toleration._asdict()) for toleration in pod_set.tolerations],
        "resourceClaims": [{"resourceClaimTemplateName": name} for name in pod_set.claims],
        "runtimeClassName": pod_set.runtime_class,
        "resources": by_role["pod"][0]["resources"] if by_role["pod"] else None,
    }
    optional = {"minCount": pod_set.min_pods, "topologyRequest": _topology_json(pod_set.topology)}
    template = {"spec": _without_empty(spec)}
    return {"name": pod_set.name, "count": pod_set.pods, "template": template, **_without_empty(optional)}


def _affinity_json(terms: tuple[Selector, ...]) -> Json:
    if not terms:
        return {}
    items = []
    for term in terms:
        fields = [requirement._asdict() for requirement in term if requirement.key == NODE_NAME_FIELD]
        labels = [requirement._asdict() for requirement in term if requirement.key != NODE_NAME_FIELD]
        items.append(_without_empty({"matchExpressions": labels, "matchFields": fields}))
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": items}}}


def _topology_json(topology: TopologyRequest | None) -> Json:
    if topology is None:
        return {}
    layers = [{"topology": layer.level, "size": layer.size} for layer in topology.slices]
    request = {
        topology.mode: topology.level or True,
        "podSetGroupName": topology.group,
        "podsetSliceRequiredTopologyConstraints": layers,
    }
    return _without_empty(request)


def _without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
