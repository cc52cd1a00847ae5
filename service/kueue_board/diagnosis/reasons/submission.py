"""What keeps the Job of a dry run from getting a Workload, or Pods, whatever its queue."""

from collections.abc import Iterable, Iterator, Mapping

from ...model import kinds
from ...model.pod_classes import BUILT_IN_PRIORITIES, RuntimeClass
from ...model.pod_set import PodSet, Shape, shape_of
from ...model.quantity import NANO, is_extended
from ...model.view import View
from ...scheduler.rules import Rule, Rules, rules_of
from .codes import Cause, Finding
from .evidence import NamespaceContext
from .managed import FRAMEWORKS, QUEUED_AS_PODS, leaves_out_namespace, manages_kind
from .webhooks import Submission, webhook_refusal

DEPENDS_ON_DEFAULT_CLASS = Finding(Cause.DEFAULT_PRIORITY_CLASS_UNKNOWN)
"""For a dry run that would come out differently if Kueue gave it the WorkloadPriorityClass named `default`."""
REQUEST_DEPENDS_ON_RELEASE = Finding(Cause.REQUEST_DEPENDS_ON_RELEASE)
"""For one that would come out differently with its request as another of the possible releases counts it."""


def refused_submission(view: View, context: NamespaceContext, job: Submission) -> Finding | None:
    """Return the first obstacle, in the order in which the Job would meet them."""
    rules = rules_of(view.release, view.config)
    return (
        _unmanaged(view, context, job.kind, rules)
        or webhook_refusal(job, (rules, *rules.alternatives))
        or _priority_class_fault(view, job)
        or _fractional_request(job.shape)
        or next(_runtime_class_faults(view, job.shape), None)
    )


def _unmanaged(view: View, context: NamespaceContext, kind: str | None, rules: Rules) -> Finding | None:
    config = view.config
    if config is None or kind == "Workload":
        return None
    if kind and not manages_kind(config, kind):
        return Finding(Cause.INTEGRATION_DISABLED, (FRAMEWORKS[kind],))
    if not leaves_out_namespace(config, context):
        return None
    if kind in QUEUED_AS_PODS:
        return Finding(Cause.NAMESPACE_NOT_MANAGED)

    # In older releases a queue label overrides the selector. If the release is only assumed, a Workload shows that.
    overridden = rules.assumed and bool(view.of(kinds.WORKLOADS, context.name))
    if Rule.NAMESPACE_SELECTOR_ALWAYS_RESPECTED in rules and not overridden:
        return Finding(Cause.NAMESPACE_NOT_MANAGED)
    return None


def _priority_class_fault(view: View, job: Submission) -> Finding | None:
    if job.priority_class and job.priority_class not in view.of(kinds.PRIORITY_CLASSES):
        if view.knows_optional(kinds.PRIORITY_CLASSES):
            return Finding(Cause.PRIORITY_CLASS_MISSING, (job.priority_class,))
        return Finding(Cause.PRIORITY_CLASSES_UNREADABLE)

    name = job.pod_priority_class
    if not name or pod_priority(view, name) is not None:
        return None
    if view.lacks(kinds.POD_PRIORITY_CLASSES, name):
        return Finding(Cause.POD_PRIORITY_CLASS_MISSING, (name,))
    if job.priority_class or job.priority is not None:
        return None
    return Finding(Cause.POD_PRIORITY_CLASSES_UNREADABLE, (name,))


def pod_priority(view: View, name: str | None) -> int | None:
    """Return the value of a PriorityClass, or without a name that of the global default, if there is one to be seen."""
    classes = view.of(kinds.POD_PRIORITY_CLASSES)
    if name is None:
        return min((item.value for item in classes.values() if item.global_default), default=None)
    if name in classes:
        return classes[name].value
    return BUILT_IN_PRIORITIES.get(name)


def _fractional_request(shape: Shape) -> Finding | None:
    """Return a finding if a container asks for a fraction of an extended resource, which Kubernetes refuses."""
    names = []
    for pod_set in shape.pod_sets:
        for container in pod_set.containers:
            for name, nanos in (*container.requests, *container.limits):
                if nanos and nanos % NANO and is_extended(name):
                    names.append(name)
    return Finding(Cause.FRACTIONAL_REQUEST, tuple(dict.fromkeys(names))) if names else None


def _runtime_class_faults(view: View, shape: Shape) -> Iterator[Finding]:
    for pod_set in shape.pod_sets:
        name = pod_set.runtime_class
        if name and view.lacks(kinds.RUNTIME_CLASSES, name):
            yield Finding(Cause.RUNTIME_CLASS_MISSING, (name,))
        runtime = _runtime_class(view, pod_set)
        selected = {requirement.key: requirement.values[0] for requirement in pod_set.node_selector}
        if runtime and _contradicts(runtime, selected):
            yield Finding(Cause.RUNTIME_CLASS_CONFLICT, (runtime.name,))


def runtime_class_against_flavors(view: View, pod_set: PodSet, flavor_names: Iterable[str]) -> Finding | None:
    """Return a finding if Kueue's flavor gives the Pods a node selector with which the API server refuses them."""
    runtime = _runtime_class(view, pod_set)
    flavors = view.of(kinds.FLAVORS)
    for name in flavor_names:
        if runtime and name in flavors and _contradicts(runtime, dict(flavors[name].node_labels)):
            return Finding(Cause.RUNTIME_CLASS_CONFLICT, (runtime.name,), flavor=name)
    return None


def _runtime_class(view: View, pod_set: PodSet) -> RuntimeClass | None:
    return view.of(kinds.RUNTIME_CLASSES).get(pod_set.runtime_class or "")


def _contradicts(runtime: RuntimeClass, selected: Mapping[str, str]) -> bool:
    shared = [requirement for requirement in runtime.node_selector if requirement.key in selected]
    return not all(requirement.matches(selected) for requirement in shared)


def shape_as_queued(view: View, job: Submission) -> Shape:
    """Return the pod sets that Kueue sees. Where it reads them off Pods, their RuntimeClass's scheduling is in them."""
    if job.kind not in ("Pod", "Deployment"):
        return job.shape
    pod_sets = []
    for pod_set in job.shape.pod_sets:
        runtime = _runtime_class(view, pod_set)
        if runtime:
            pod_set = pod_set._replace(
                node_selector=tuple(dict.fromkeys(pod_set.node_selector + runtime.node_selector)),
                tolerations=pod_set.tolerations + runtime.tolerations,
            )
        pod_sets.append(pod_set)
    return shape_of(tuple(pod_sets))
