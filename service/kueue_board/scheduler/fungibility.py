"""What a ClusterQueue's flavorFungibility means in the release that runs."""

from typing import NamedTuple

from .rules import Rule
from .snapshot import CohortSnapshot


class Fungibility(NamedTuple):
    """How a scan of the flavors goes."""

    avoids_borrowing: bool = False
    """It tries the next flavor before it borrows."""
    avoids_preemption: bool = True
    """It tries the next flavor before it preempts."""
    prefers_preemption: bool = False
    """Having tried all, it prefers a flavor where it preempts to one where it borrows."""


_DEFAULT = Fungibility()


def fungibility_of(snapshot: CohortSnapshot, queue: str) -> Fungibility:
    spec = snapshot.tree.members[queue]
    is_default = spec.avoids_preemption and not spec.avoids_borrowing and not spec.preference
    if is_default or not snapshot.follows(Rule.FLAVOR_FUNGIBILITY):
        return _DEFAULT
    if spec.preference is None:
        prefers_preemption = spec.avoids_borrowing and snapshot.follows(Rule.IMPLICIT_PREFERENCE)
    elif snapshot.follows(Rule.PREFERENCE_AS_NAMED):
        prefers_preemption = spec.prefers_preemption
    else:
        prefers_preemption = not spec.prefers_preemption
    return Fungibility(spec.avoids_borrowing, spec.avoids_preemption, prefers_preemption)
