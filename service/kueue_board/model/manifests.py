"""What only the files show of a set-up: the flaws that its records lose, and what could not be read as it stands."""

from collections.abc import Mapping
from typing import NamedTuple

from .api_schema import Refusal


class ObjectName(NamedTuple):
    """An object as a manifest names it. Its namespace is empty if it is cluster-scoped."""

    kind: str
    namespace: str
    name: str


class Refused(NamedTuple):
    """Why the API server would refuse an object."""

    refusals: tuple[Refusal, ...]
    was_stored: bool
    """It was saved from a cluster, whose release may accept more than is declared here."""


class ManifestFlaws(NamedTuple):
    """They are all empty for a cluster."""

    refused: Mapping[ObjectName, Refused] = {}
    defined_twice: Mapping[ObjectName, tuple[str, ...]] = {}
    """The files of one folder that define an object, where they do not agree. The last counts."""
    patched: Mapping[ObjectName, tuple[str, ...]] = {}
    """The kustomize patches of an object, which are not applied."""
    unrendered: tuple[str, ...] = ()
    """The templates and patches that were passed over, and that may hold Kueue's objects."""
