"""A namespace's ResourceQuotas. Kueue does not look at them, and the API server refuses the Pods that exceed one."""

from typing import NamedTuple

from .fields import Json, Quantities, Reading, child, children, required, text, texts, word

SAVED_PATHS = (("metadata", "name"), ("metadata", "namespace"), ("spec",), ("status",))


class ResourceQuota(NamedTuple):
    """The limits of a ResourceQuota and their usage, in nanos."""

    namespace: str
    name: str
    hard: Quantities
    used: Quantities
    scopes: tuple[str, ...]
    """With any, it applies to only some Pods."""


def read_resource_quota(item: Json, reading: Reading) -> ResourceQuota:
    meta = child(item, "metadata")
    spec = child(item, "spec")
    expressions = children(child(spec, "scopeSelector"), "matchExpressions")
    selected_scopes = (text(expression, "scopeName") or "" for expression in expressions)
    return ResourceQuota(
        namespace=word(meta, "namespace") or "default",
        name=required(meta, "name"),
        hard=reading.quantities(spec, "hard"),
        used=reading.quantities(child(item, "status"), "used"),
        scopes=(*texts(spec, "scopes"), *selected_scopes),
    )
