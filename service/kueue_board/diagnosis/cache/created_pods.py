"""A pod set as kube-scheduler gets its Pods, where that differs from what Kueue sees."""

from collections.abc import Sequence

from ...model import kinds
from ...model.nodes import Node
from ...model.pod_request import pod_request
from ...model.requests import PodSetDemand
from ...model.view import View


def with_own_limits(pod_set: PodSetDemand) -> PodSetDemand:
    """Return the pod set with a container's own limit for a missing request, as the API server sets it.

    Before 0.19.3, Kueue counts a LimitRange's default request there.
    """
    stated = pod_request(pod_set.spec.containers, pod_set.spec.overhead)
    per_pod = {resource: max(amount, stated.get(resource, 0)) for resource, amount in pod_set.per_pod.items()}
    return pod_set if per_pod == pod_set.per_pod else pod_set._replace(per_pod=per_pod)


def with_runtime_class(view: View, pod_set: PodSetDemand) -> PodSetDemand:
    """Return the pod set with the selector and tolerations that the API server adds for its RuntimeClass."""
    spec = pod_set.spec
    runtime = view.of(kinds.RUNTIME_CLASSES).get(spec.runtime_class) if spec.runtime_class else None
    if runtime is None:
        return pod_set
    node_selector = tuple(dict.fromkeys(spec.node_selector + runtime.node_selector))
    tolerations = tuple(dict.fromkeys(spec.tolerations + runtime.tolerations))
    return pod_set._replace(spec=spec._replace(node_selector=node_selector, tolerations=tolerations))


def with_devices_claimed(view: View, pod_set: PodSetDemand, nodes: Sequence[Node]) -> PodSetDemand:
    """Return the pod set with a claim in place of each extended resource that some of the Nodes may give through DRA.

    That is one which a DeviceClass backs, on a Node that does not list it as allocatable.
    """
    backed = {device_class.extended_resource for device_class in view.all(kinds.DEVICE_CLASSES)}
    claimed = tuple(
        resource
        for resource, amount in pod_set.per_pod.items()
        if amount and resource in backed and not all((node.allocatable or {}).get(resource) for node in nodes)
    )
    if not claimed:
        return pod_set
    per_pod = {resource: amount for resource, amount in pod_set.per_pod.items() if resource not in claimed}
    return pod_set._replace(spec=pod_set.spec._replace(claims=pod_set.spec.claims + claimed), per_pod=per_pod)
