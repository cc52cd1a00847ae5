"""How this cluster's Kueue counts a request: by its release, and by the RuntimeClasses and DeviceClasses."""

from ...model import kinds
from ...model.config import KueueConfig
from ...model.pod_request import PodDefaults
from ...model.view import View
from ...scheduler.rules import Rule, Rules, rules_of


def pod_defaults(view: View, rules: Rules | None = None) -> PodDefaults:
    """Return how Kueue fills in a Pod template. A rule that only some of the possible releases have is left out."""
    rules = rules or rules_of(view.release, view.config)
    runtime_classes = sorted(view.all(kinds.RUNTIME_CLASSES), key=lambda runtime: runtime.name)
    return PodDefaults(
        limit_before_default=bool(rules.get(Rule.LIMIT_BEFORE_LIMIT_RANGE_DEFAULT)),
        pod_at_least_containers=bool(rules.get(Rule.POD_REQUESTS_AT_LEAST_CONTAINERS)),
        overheads=tuple((runtime.name, runtime.overhead) for runtime in runtime_classes if runtime.overhead),
    )


def counting_config(view: View) -> KueueConfig | None:
    """Return Kueue's configuration, with what its `resources` section means in this release and this cluster."""
    config = view.config
    if config is None:
        return None
    rules = rules_of(view.release, config)
    counts_devices = Rule.DRA_EXTENDED_RESOURCES in rules and view.feature_gates.get("KueueDRAIntegration", True)
    return config._replace(
        transforms_excluded=Rule.EXCLUDED_RESOURCE_FEEDS_TRANSFORMATION in rules,
        device_resources=_device_resources(view, config) if counts_devices else (),
    )


def _device_resources(view: View, config: KueueConfig) -> tuple[tuple[str, str], ...] | None:
    """Return each extended resource that a DeviceClass backs, with the resource that it counts as."""
    if not view.knows_optional(kinds.DEVICE_CLASSES) or view.unsaved(kinds.DEVICE_CLASSES):
        return None
    mapped = dict(config.device_classes)
    counted_as: dict[str, str] = {}
    # Of several classes that back one resource, Kubernetes takes the newest, and then the first by name.
    for device_class in sorted(view.all(kinds.DEVICE_CLASSES), key=lambda item: (-(item.created or 0), item.name)):
        resource = device_class.extended_resource
        if resource:
            counted_as.setdefault(resource, mapped.get(device_class.name, resource))
    return tuple(sorted(counted_as.items()))
