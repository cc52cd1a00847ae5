"""Whether any choice of flavors at all could hold a request. Kueue does not ask this; it decides what "never" is."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from ..model.queues import FlavorResource
from .flavors import Assignment, FlavorStep, Room, UndecidedError

_MOST_RETRIES = 4_000
"""The tests of one resource that `any_assignment` may make, after each flavor of each step has had its first."""


def any_assignment(steps: Iterable[FlavorStep], room: Room) -> Assignment | None:
    """Return some assignment that fits in the room, or None if there is none. It may raise UndecidedError.

    Which one Kueue makes depends on what is free at the time.
    """
    steps = list(steps)
    choices = [[flavor for flavor in step.flavors if step.fits(flavor, {}, room)] for step in steps]
    if not all(choices):
        return None
    if len(steps) < 2:
        return tuple(flavors[0] for flavors in choices)
    if _exceeds_all_flavors(steps, choices, room):
        return None
    return _Backtracking(steps, choices, room).assign_from(0, {})


def _exceeds_all_flavors(steps: list[FlavorStep], choices: list[list[str]], room: Room) -> bool:
    """Return whether all flavors together lack some resource: for the sum of the requests, or for their number."""
    requests: dict[str, list[int]] = {}
    pairs: set[FlavorResource] = set()
    for step, flavors in zip(steps, choices, strict=True):
        for flavor in flavors:
            pairs.update(step.flavors[flavor])
        for pair, amount in step.usage(flavors[0], {}).items():
            requests.setdefault(pair.resource, []).append(amount)
    rooms: dict[str, list[int]] = {}
    for pair in pairs:
        rooms.setdefault(pair.resource, []).append(room(pair))
    for resource, amounts in requests.items():
        # No flavor holds more requests than it would of the smallest ones.
        running_totals = list(accumulate(sorted(amounts)))
        most_held = sum(bisect_right(running_totals, amount) for amount in rooms[resource])
        if sum(amounts) > sum(rooms[resource]) or len(amounts) > most_held:
            return True
    return False


class _Backtracking:
    """Tries the combinations of the steps' choices, depth first, for a bounded number of trials."""

    def __init__(self, steps: list[FlavorStep], choices: list[list[str]], room: Room) -> None:
        self._steps = steps
        self._choices = choices
        self._room = room
        most_resources = max(len(step.amounts) for step in steps)
        self._trials_left = sum(map(len, choices)) + _MOST_RETRIES // most_resources

    def assign_from(self, index: int, taken: dict[FlavorResource, int]) -> Assignment | None:
        """Return flavors for the steps from `index` on, given what the earlier ones have `taken`."""
        if index == len(self._steps):
            return ()
        step = self._steps[index]
        for flavor in self._choices[index]:
            if not self._trials_left:
                raise UndecidedError
            self._trials_left -= 1
            if step.fits(flavor, taken, self._room):
                rest = self.assign_from(index + 1, taken | step.usage(flavor, taken))
                if rest is not None:
                    return flavor, *rest
        return None
