"""Pod sets as the record keeps them: JSON with named fields, stored once for all the Workloads that share them."""

import json
from typing import Any

from ..model.fields import Quantities
from ..model.pod_set import Container, PodSet, SliceLayer, TopologyRequest
from ..model.selectors import Requirement, Selector, Toleration


def encode_pod_sets(pod_sets: tuple[PodSet, ...]) -> str:
    return json.dumps(_plain(pod_sets), separators=(",", ":"))


def _plain(value: Any) -> Any:
    """Return named tuples as objects without their default values, so that the model may gain and reorder fields."""
    if not isinstance(value, tuple):
        return value
    defaults = getattr(value, "_field_defaults", None)
    if defaults is None:
        return [_plain(item) for item in value]
    fields = zip(getattr(value, "_fields", ()), value, strict=True)
    return {name: _plain(item) for name, item in fields if name not in defaults or item != defaults[name]}


def decode_pod_sets(text: str) -> tuple[PodSet, ...]:
    return tuple(map(_pod_set, json.loads(text)))


def _pod_set(fields: dict[str, Any]) -> PodSet:
    return PodSet(
        name=fields["name"],
        pods=fields["pods"],
        containers=tuple(map(_container, fields["containers"])),
        min_pods=fields.get("min_pods"),
        overhead=_quantities(fields.get("overhead", ())),
        node_selector=_selector(fields.get("node_selector", ())),
        affinity=tuple(map(_selector, fields.get("affinity", ()))),
        tolerations=tuple(Toleration(**toleration) for toleration in fields.get("tolerations", ())),
        topology=_topology(fields.get("topology")),
        claims=tuple(fields.get("claims", ())),
        runtime_class=fields.get("runtime_class"),
    )


def _container(fields: dict[str, Any]) -> Container:
    return Container(fields["role"], _quantities(fields["requests"]), _quantities(fields.get("limits", ())))


def _quantities(pairs: list[Any]) -> Quantities:
    return tuple((resource, nanos) for resource, nanos in pairs)


def _selector(requirements: list[Any]) -> Selector:
    return tuple(Requirement(item["key"], item["operator"], tuple(item.get("values", ()))) for item in requirements)


def _topology(fields: dict[str, Any] | None) -> TopologyRequest | None:
    if fields is None:
        return None
    slices = tuple(SliceLayer(**layer) for layer in fields["slices"])
    return TopologyRequest(fields["mode"], fields["level"], slices, fields["group"])
