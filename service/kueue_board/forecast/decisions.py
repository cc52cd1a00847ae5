"""The scheduler's decisions in a lone queue, where usage alone decides and the same usages come again and again."""

from collections.abc import Hashable, Mapping

from ..scheduler.evaluate import Decision
from ..scheduler.flavors import FlavorOptions
from ..scheduler.quota import Quantity

MOST_DECISIONS = 10_000
_MOST_USAGES = 500


class DecisionCache:
    """Decisions by usage and request. The clocks of one tree may share it.

    Once it holds more than `most`, it forgets them at the next new usage. So it keeps all those of the present one.
    """

    def __init__(self, most: int = MOST_DECISIONS) -> None:
        self._most = most
        self._size = 0
        self._by_usage: dict[Hashable, dict[FlavorOptions, Decision]] = {}

    def at(self, usage: Quantity) -> Mapping[FlavorOptions, Decision]:
        """Return the decisions that are known at a usage."""
        key = _key(usage)
        is_too_large = self._size > self._most and key not in self._by_usage
        if is_too_large or len(self._by_usage) > _MOST_USAGES:
            self._by_usage.clear()
            self._size = 0
        return self._by_usage.setdefault(key, {})

    def add(self, usage: Quantity, options: FlavorOptions, decision: Decision) -> None:
        self._by_usage.setdefault(_key(usage), {})[options] = decision
        self._size += 1


def _key(usage: Quantity) -> Hashable:
    return (*usage, *usage.values())
