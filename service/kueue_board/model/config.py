"""Kueue's own configuration, which it keeps as YAML in a ConfigMap."""

import math
from typing import NamedTuple

import yaml

from .errors import MalformedError, excerpt, one_line
from .fields import Json, Reading, child, children, flag, required, text, words
from .quantity import parse_nanos
from .selectors import Requirement, Selector, read_selector

CONFIG_KEY = "controller_manager_config.yaml"
DEFAULT_NAMESPACE = "kueue-system"
DEFAULT_NAME = "kueue-manager-config"
SAVED_PATHS = (("metadata", "namespace"), ("metadata", "name"), ("data", CONFIG_KEY))
_GROUP = "config.kueue.x-k8s.io"
_TRANSFORMATION_GATE = "ConfigurableResourceTransformations"
_STRATEGIES = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")


class Transformation(NamedTuple):
    """Other resources that Kueue counts for each unit of `input`."""

    input: str
    outputs: tuple[tuple[str, int], ...] = ()
    """Each one's factor, in nanos. It may be negative."""
    replaces: bool = False
    """The input itself is not counted."""
    multiply_by: str | None = None


class KueueConfig(NamedTuple):
    """The settings that change what Kueue's scheduler does, with Kueue's defaults. Pairs are sorted by name."""

    fair_sharing: bool = False
    preemption_strategies: tuple[str, ...] = _STRATEGIES
    admission_fair_sharing: bool = False
    usage_weights: tuple[tuple[str, float], ...] = ()
    """What a resource counts for in a LocalQueue's usage. One that is not named counts 1."""
    excluded_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    ignores_undeclared: bool = False
    """A resource that a ClusterQueue does not cover is let through."""
    device_classes: tuple[tuple[str, str], ...] = ()
    """Each DeviceClass with the resource that its devices count as."""
    integrations: tuple[str, ...] = ("batch/job",)
    """The frameworks, then the external ones."""
    manages_unlabelled_jobs: bool = False
    managed_namespaces: Selector | None = None
    feature_gates: tuple[tuple[str, bool], ...] = ()
    """Only those that the configuration sets. Kueue's command line can set them too."""


class ConfigMap(NamedTuple):
    name: str
    config: KueueConfig


def holds_config(item: Json) -> bool:
    """Whether a ConfigMap is Kueue's. Other controllers use the same key."""
    data, meta = item.get("data"), item.get("metadata")
    if isinstance(meta, dict) and meta.get("name") == DEFAULT_NAME:
        return True
    return isinstance(data, dict) and isinstance(content := data.get(CONFIG_KEY), str) and _GROUP in content


def read_config_map(item: Json, _: Reading) -> ConfigMap:
    try:
        document = yaml.safe_load(required(child(item, "data"), CONFIG_KEY))
    except yaml.YAMLError as error:
        raise MalformedError(f"{CONFIG_KEY} is not YAML: {one_line(error, 120)}") from None
    if not isinstance(document, dict) or document.get("kind") != "Configuration":
        raise MalformedError(f"{CONFIG_KEY} is not a Configuration of Kueue")
    return ConfigMap(required(child(item, "metadata"), "name"), _read_config(document))


def _read_config(document: Json) -> KueueConfig:
    version = required(document, "apiVersion")
    if version not in (f"{_GROUP}/v1beta1", f"{_GROUP}/v1beta2"):
        raise MalformedError(f"this release cannot read a Configuration of {excerpt(version)}")
    fair, resources = child(document, "fairSharing"), child(document, "resources")
    integrations = child(document, "integrations")
    switches = child(document, "featureGates")
    gates = {str(name): bool(flag(switches, name)) for name in switches}
    weights = child(child(document, "admissionFairSharing"), "resourceWeights")
    transformations = children(resources, "transformations") if gates.get(_TRANSFORMATION_GATE, True) else ()
    return KueueConfig(
        # In v1beta2 the section itself is the switch.
        fair_sharing=bool(flag(fair, "enable")) if version.endswith("1") else document.get("fairSharing") is not None,
        preemption_strategies=words(fair, "preemptionStrategies") or _STRATEGIES,
        admission_fair_sharing=(
            document.get("admissionFairSharing") is not None and gates.get("AdmissionFairSharing", True)
        ),
        usage_weights=tuple(sorted((str(name), _weight(name, value)) for name, value in weights.items())),
        excluded_prefixes=words(resources, "excludeResourcePrefixes"),
        transformations=tuple(map(_read_transformation, transformations)),
        ignores_undeclared=(
            text(resources, "quotaCheckStrategy") == "IgnoreUndeclared" and gates.get("QuotaCheckStrategy", True)
        ),
        device_classes=tuple(
            sorted(
                (name, required(mapping, "name"))
                for mapping in children(resources, "deviceClassMappings")
                for name in words(mapping, "deviceClassNames")
            )
        ),
        integrations=(words(integrations, "frameworks") or ("batch/job",)) + words(integrations, "externalFrameworks"),
        manages_unlabelled_jobs=bool(flag(document, "manageJobsWithoutQueueName")),
        managed_namespaces=_managed_namespaces(document),
        feature_gates=tuple(sorted(gates.items())),
    )


def _managed_namespaces(document: Json) -> Selector:
    if document.get("managedJobsNamespaceSelector") is not None:
        return read_selector(child(document, "managedJobsNamespaceSelector"))
    own = text(document, "namespace") or DEFAULT_NAMESPACE
    return (Requirement("kubernetes.io/metadata.name", "NotIn", ("kube-system", own)),)


def _weight(name: str, value: object) -> float:
    # YAML 1.1 takes 1e-9 for text, and Kueue for a number.
    try:
        weight = float(value) if isinstance(value, str | int | float) else math.nan
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise MalformedError(f"the weight of {excerpt(name)} must be a number that is not negative")
    return weight


def _read_transformation(item: Json) -> Transformation:
    outputs = child(item, "outputs")
    return Transformation(
        required(item, "input"),
        tuple(sorted((str(name), _factor(required(outputs, name))) for name in outputs)),
        text(item, "strategy") == "Replace",
        text(item, "multiplyBy"),
    )


def _factor(quantity: str) -> int:
    return -parse_nanos(quantity[1:]) if quantity.startswith("-") else parse_nanos(quantity)
