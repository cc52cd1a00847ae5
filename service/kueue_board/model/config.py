"""Kueue's own configuration, which it keeps as YAML in a ConfigMap."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import yaml

from .errors import MalformedError, excerpt, one_line
from .fields import Json, Reading, child, children, flag, required, text, words
from .kueue_manager import LEASE_NAME
from .quantity import parse_nanos
from .selectors import Requirement, Selector, read_selector

CONFIG_KEY = "controller_manager_config.yaml"
DEFAULT_NAMESPACE = "kueue-system"
DEFAULT_NAME = "kueue-manager-config"
_VERSION_LABEL = "app.kubernetes.io/version"
SAVED_PATHS = (
    ("metadata", "namespace"),
    ("metadata", "name"),
    ("metadata", "labels", _VERSION_LABEL),
    ("data", CONFIG_KEY),
)
_GROUP = "config.kueue.x-k8s.io"
_V1BETA1 = f"{_GROUP}/v1beta1"
_V1BETA2 = f"{_GROUP}/v1beta2"
_DEFAULT_FRAMEWORKS = ("batch/job",)
_DEFAULT_STRATEGIES = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")

_DURATION_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?)(h|ms|m|s)")
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


class Transformation(NamedTuple):
    """Other resources that Kueue counts for each unit of `input`."""

    input: str
    outputs: tuple[tuple[str, int], ...] = ()
    """Each one's factor, in nanos. It may be negative."""
    replaces: bool = False
    """The input itself is not counted."""
    multiply_by: str | None = None
    """A resource by whose request the input is multiplied first."""


class KueueConfig(NamedTuple):
    """The settings that change what Kueue's scheduler does, with Kueue's defaults. Pairs are sorted by name."""

    fair_sharing: bool = False
    preemption_strategies: tuple[str, ...] = _DEFAULT_STRATEGIES
    admission_fair_sharing: bool = False
    usage_weights: tuple[tuple[str, float], ...] = ()
    """What a resource counts for in a LocalQueue's usage. One that is not named counts 1."""
    usage_half_life: float | None = None
    """The seconds after which a LocalQueue's past usage counts half."""
    excluded_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    ignores_undeclared: bool = False
    """A resource that a ClusterQueue does not cover is let through."""
    device_classes: tuple[tuple[str, str], ...] = ()
    """Each DeviceClass with the resource that its devices count as."""
    integrations: tuple[str, ...] = _DEFAULT_FRAMEWORKS
    """The frameworks, then the external ones."""
    managed_namespaces: Selector | None = None
    blocks_admission: bool = False
    """Nothing is admitted while the Pods of any Workload with quota are not ready."""
    requeues_by_creation: bool = False
    """A Workload whose Pods were not ready in time keeps its place in the queue."""
    feature_gates: tuple[tuple[str, bool], ...] = ()
    """Only those that are set. `View.config` adds those of Kueue's command line."""
    transforms_excluded: bool = False
    """An excluded resource still feeds the transformations. The release decides it, and `counting_config` sets it."""
    device_resources: tuple[tuple[str, str], ...] | None = ()
    """Each extended resource that a DeviceClass backs, with the resource that it counts as; None if that is unknown.
    `counting_config` sets it too."""
    leader_lease: str | None = LEASE_NAME
    """None where leader election is off."""


class ConfigMap(NamedTuple):
    """The ConfigMap that holds Kueue's configuration."""

    name: str
    config: KueueConfig
    version_label: str | None = None
    """Kueue's chart puts its release there."""


def holds_config(item: Json) -> bool:
    """Return whether a ConfigMap is Kueue's. The key alone does not tell, since other controllers use it too."""
    meta = item.get("metadata")
    if isinstance(meta, dict) and meta.get("name") == DEFAULT_NAME:
        return True
    data = item.get("data")
    if not isinstance(data, dict):
        return False
    content = data.get(CONFIG_KEY)
    return isinstance(content, str) and _GROUP in content


def read_config_map(item: Json, _: Reading) -> ConfigMap:
    content = required(child(item, "data"), CONFIG_KEY)
    try:
        document = yaml.safe_load(content)
    except yaml.YAMLError as error:
        raise MalformedError(f"{CONFIG_KEY} is not YAML: {one_line(error, 120)}") from None
    if not isinstance(document, dict) or document.get("kind") != "Configuration":
        raise MalformedError(f"{CONFIG_KEY} is not a Configuration of Kueue")
    meta = child(item, "metadata")
    config = with_gates(_read_config(document), _read_feature_gates(document).items())
    return ConfigMap(required(meta, "name"), config, text(child(meta, "labels"), _VERSION_LABEL))


def with_gates(config: KueueConfig, gates: Iterable[tuple[str, bool]]) -> KueueConfig:
    """Return the configuration with these feature gates set. A setting whose gate is off has no effect."""
    all_gates = dict(config.feature_gates) | dict(gates)
    transforms = all_gates.get("ConfigurableResourceTransformations", True)
    return config._replace(
        admission_fair_sharing=config.admission_fair_sharing and all_gates.get("AdmissionFairSharing", True),
        transformations=config.transformations if transforms else (),
        ignores_undeclared=config.ignores_undeclared and all_gates.get("QuotaCheckStrategy", True),
        blocks_admission=config.blocks_admission and not all_gates.get("DisableWaitForPodsReady", False),
        feature_gates=tuple(sorted(all_gates.items())),
    )


def _read_config(document: Json) -> KueueConfig:
    """Read a Configuration, but for its feature gates."""
    version = required(document, "apiVersion")
    if version not in (_V1BETA1, _V1BETA2):
        raise MalformedError(f"this release cannot read a Configuration of {excerpt(version)}")

    fair_sharing = child(document, "fairSharing")
    resources = child(document, "resources")
    pods_ready = child(document, "waitForPodsReady")
    has_admission_fair_sharing = document.get("admissionFairSharing") is not None
    ignores_undeclared = text(resources, "quotaCheckStrategy") == "IgnoreUndeclared"

    transformations = tuple(_read_transformation(item) for item in children(resources, "transformations"))

    return KueueConfig(
        fair_sharing=_enables_fair_sharing(document, version),
        preemption_strategies=words(fair_sharing, "preemptionStrategies") or _DEFAULT_STRATEGIES,
        admission_fair_sharing=has_admission_fair_sharing,
        usage_weights=_read_usage_weights(document),
        usage_half_life=_seconds_of(text(child(document, "admissionFairSharing"), "usageHalfLifeTime")),
        excluded_prefixes=words(resources, "excludeResourcePrefixes"),
        transformations=transformations,
        ignores_undeclared=ignores_undeclared,
        device_classes=_read_device_classes(resources),
        integrations=_read_integrations(document),
        managed_namespaces=_read_managed_namespaces(document),
        blocks_admission=_blocks_admission(pods_ready, version),
        requeues_by_creation=text(child(pods_ready, "requeuingStrategy"), "timestamp") == "Creation",
        leader_lease=_read_leader_lease(document),
    )


def _read_leader_lease(document: Json) -> str | None:
    election = child(document, "leaderElection")
    if flag(election, "leaderElect") is False:
        return None
    return text(election, "resourceName") or LEASE_NAME


def _read_feature_gates(document: Json) -> dict[str, bool]:
    gates = child(document, "featureGates")
    return {str(name): bool(flag(gates, name)) for name in gates}


def _enables_fair_sharing(document: Json, version: str) -> bool:
    """Return whether fair sharing is on. v1beta1 has a switch for it, and in v1beta2 the section is the switch."""
    if version == _V1BETA1:
        return bool(flag(child(document, "fairSharing"), "enable"))
    return document.get("fairSharing") is not None


def _blocks_admission(pods_ready: Json, version: str) -> bool:
    """Return whether `waitForPodsReady` blocks admission. In v1beta1 it does by default, once it is enabled."""
    blocks = flag(pods_ready, "blockAdmission")
    if version == _V1BETA1:
        return bool(flag(pods_ready, "enable")) and blocks is not False
    return bool(blocks)


def _read_device_classes(resources: Json) -> tuple[tuple[str, str], ...]:
    pairs = []
    for mapping in children(resources, "deviceClassMappings"):
        for device_class in words(mapping, "deviceClassNames"):
            pairs.append((device_class, required(mapping, "name")))
    return tuple(sorted(pairs))


def _read_integrations(document: Json) -> tuple[str, ...]:
    integrations = child(document, "integrations")
    frameworks = words(integrations, "frameworks") or _DEFAULT_FRAMEWORKS
    return frameworks + words(integrations, "externalFrameworks")


def _read_managed_namespaces(document: Json) -> Selector:
    """Return the selector of the namespaces that Kueue manages: by default, all but kube-system and its own."""
    if document.get("managedJobsNamespaceSelector") is not None:
        return read_selector(child(document, "managedJobsNamespaceSelector"))
    kueue_namespace = text(document, "namespace") or DEFAULT_NAMESPACE
    return (Requirement("kubernetes.io/metadata.name", "NotIn", ("kube-system", kueue_namespace)),)


def _seconds_of(duration: str | None) -> float | None:
    """Return the length of a duration such as `1h30m`, or None if there is none to be read."""
    parts = _DURATION_PART.findall(duration or "")
    if not parts:
        return None
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)


def _read_usage_weights(document: Json) -> tuple[tuple[str, float], ...]:
    weights = child(child(document, "admissionFairSharing"), "resourceWeights")
    pairs = [(str(resource), _parse_weight(resource, value)) for resource, value in weights.items()]
    return tuple(sorted(pairs))


def _parse_weight(resource: str, value: object) -> float:
    # Text is accepted because YAML 1.1 takes 1e-9 for text, and Kueue for a number.
    if isinstance(value, str | int | float):
        with suppress(ValueError):
            weight = float(value)
            if 0 <= weight < math.inf:
                return weight
    raise MalformedError(f"the weight of {excerpt(resource)} must be a number that is not negative")


def _read_transformation(item: Json) -> Transformation:
    outputs = child(item, "outputs")
    input_resource = required(item, "input")
    factors = [(str(resource), _parse_factor(required(outputs, resource))) for resource in outputs]
    return Transformation(
        input=input_resource,
        outputs=tuple(sorted(factors)),
        replaces=text(item, "strategy") == "Replace",
        multiply_by=text(item, "multiplyBy"),
    )


def _parse_factor(quantity: str) -> int:
    """Return a factor in nanos. Unlike a request, it may be negative."""
    if quantity.startswith("-"):
        return -parse_nanos(quantity.removeprefix("-"))
    return parse_nanos(quantity)
