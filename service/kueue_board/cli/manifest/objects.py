"""Reading and editing the objects of a manifest, as the rules of every kind of Job need to."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.core import QUEUE_LABEL
from ...model.errors import MalformedError
from ...model.fields import Json, child, count, text
from ...scheduler.rules import ASSUMED_RULES, Rules


class Setting(NamedTuple):
    """What a Job's pod sets depend on, apart from the Job."""

    objects: Sequence[Json]
    """All that its files hold."""
    rules: Rules = ASSUMED_RULES


class NoPodsError(MalformedError):
    """The object may be valid, but the files do not tell which Pods Kueue would queue for it."""


def at(parent: Json, *keys: str) -> Json:
    """Return the mapping at a path of keys, or an empty one if it is missing."""
    for key in keys:
        parent = child(parent, key)
    return parent


def name_of(item: Json) -> str | None:
    metadata = at(item, "metadata")
    return text(metadata, "name") or text(metadata, "generateName")


def namespace_of(item: Json) -> str | None:
    return text(at(item, "metadata"), "namespace")


def queue_of(item: Json) -> str | None:
    """Return the LocalQueue that the object's label names."""
    return text(at(item, "metadata", "labels"), QUEUE_LABEL)


def annotation(item: Json, key: str) -> str | None:
    return text(at(item, "metadata", "annotations"), key)


def replicas(parent: Json, key: str = "replicas", default: int = 1) -> int:
    """Return a number of copies. The default applies only where it is missing, and not where it is 0."""
    given = count(parent, key)
    return default if given is None else given


def new_pod_set(name: str, pods: int, template: Json) -> Json:
    """Return a pod set as a Workload's spec has it."""
    return {"name": name.lower(), "count": pods, "template": template}


def merged(base: Json, patch: Json) -> Json:
    """Return `base` with the patch applied: mappings are merged, and other values replaced."""
    result = dict(base)
    for key, value in patch.items():
        result[key] = merged(child(base, key), value) if isinstance(value, dict) else value
    return result


def with_containers(template: Json, containers: Sequence[Json]) -> Json:
    """Return the Pod template with these containers in place of its own."""
    return merged(template, {"spec": {"containers": list(containers)}})
