"""The checks of Kueue's webhooks that differ between releases, and that its scheduler has no part in."""

# ruff: noqa: PIE796

from enum import Enum
from typing import Self

from ...model.release import Version
from ...model.view import View
from ...scheduler.rules import Rule, rules_of


class WebhookRule(Enum):
    """A switch, declared as a `Rule` is: the releases from which it is on, and the feature gate that overrides that."""

    since: tuple[Version, ...]
    gate: str | None

    def __new__(cls, since: str, gate: str | None = None) -> Self:
        rule = object.__new__(cls)
        rule._value_ = len(cls.__members__)
        rule.since = tuple(Version(*map(int, number.split("."))) for number in since.split())
        rule.gate = gate
        return rule

    TEN_POD_SETS = "0.18.0"
    ELASTIC_RAY_JOBS = "0.14.7 0.15.2"
    ELASTIC_KINDS_CHECKED = "0.18.0"
    ELASTIC_TOPOLOGY_CHECKED = "0.17.0"
    TOPOLOGY_CHECKED_ONLY_IF_ON = "0.13.0"
    UNCONSTRAINED_VALUE_CHECKED = "0.13.0"
    POD_SET_GROUPS_CHECKED = "0.14.2"
    SLICE_LAYERS_CHECKED = "0.17.0"
    SLICE_LAYERS = "0.19.0", "TASMultiLayerTopology"
    RAY_SERVICE_UPGRADE_CHECKED = "0.20.0", "RayServiceValidateUpgradeStrategy"

    def is_default_in(self, version: Version) -> bool:
        return version >= self.since[-1] or any(version[:2] == first[:2] and version >= first for first in self.since)


WebhookRules = frozenset[Rule | WebhookRule]


def possible_webhook_rules(view: View) -> list[WebhookRules]:
    """Return the rules that are on in the newest and in the oldest release that may be running."""
    possible: list[WebhookRules] = []
    for version in (view.release.newest, view.release.oldest):
        rules = rules_of(view.release._replace(oldest=version, newest=version), view.config)
        checks = {rule for rule in WebhookRule if view.feature_gates.get(rule.gate or "", rule.is_default_in(version))}
        possible.append(rules.on | checks)
    return possible
