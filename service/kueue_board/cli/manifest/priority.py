"""The priority that Kueue would give a Job's Workload: by its WorkloadPriorityClass, else by its PriorityClass."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.core import PRIORITY_LABEL
from ...model.fields import Json, flag, integer, text
from .objects import at, name_of


class Priority(NamedTuple):
    """What the files tell of a priority."""

    workload_class: str | None = None
    pod_class: str | None = None
    """A PriorityClass that the files do not hold."""
    value: int | None = None


def priority_of(item: Json, labelled: Json, pod_specs: Sequence[Json], objects: Sequence[Json]) -> Priority:
    """Return a Job's priority. `labelled` is the part of it whose labels count; `objects` may hold PriorityClasses."""
    spec = at(item, "spec")
    if item["kind"] == "Workload":
        return _workload_priority(spec)
    workload_class = text(at(labelled, "metadata", "labels"), PRIORITY_LABEL)
    pod_class = _pod_class_name(spec, pod_specs)
    value = _pod_class_value(pod_class, objects)
    if value is None:
        return Priority(workload_class, pod_class)
    return Priority(workload_class, value=value)


def _workload_priority(spec: Json) -> Priority:
    # The first field of each pair is that of v1beta2, and the second that of v1beta1.
    reference = at(spec, "priorityClassRef")
    name = text(reference, "name") or text(spec, "priorityClassName")
    sources = (reference.get("kind"), spec.get("priorityClassSource"))
    is_workload_class = any("workloadpriorityclass" in str(source).lower() for source in sources)
    if name and is_workload_class:
        # Kueue keeps a Workload's priority at the value of its WorkloadPriorityClass.
        return Priority(workload_class=name)
    return Priority(value=integer(spec, "priority"))


def _pod_class_name(spec: Json, pod_specs: Sequence[Json]) -> str | None:
    """Return the PriorityClass of a Kubeflow Job's scheduling policy, else that of the first pod set with one."""
    of_the_policy = text(at(spec, "runPolicy", "schedulingPolicy"), "priorityClass")
    of_the_pods = [text(pod_spec, "priorityClassName") for pod_spec in pod_specs]
    return next((name for name in (of_the_policy, *of_the_pods) if name), None)


def _pod_class_value(name: str | None, objects: Sequence[Json]) -> int | None:
    """Return the value of the named PriorityClass, or without a name of the global default, if the files hold it."""
    for item in objects:
        if item["kind"] != "PriorityClass":
            continue
        applies = name_of(item) == name if name else flag(item, "globalDefault")
        if applies:
            return integer(item, "value")
    return None
