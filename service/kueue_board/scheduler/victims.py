"""Which of the candidates Kueue evicts to make room.

Candidates are removed in order until the preemptor fits. Then, from the last but one back to the first, each is put
back if the preemptor still fits. So no victim is needless, though a smaller set may exist. If the preemptor never fits,
nobody is evicted. The order comes from `classical_preemption.py`, or under fair sharing from `fair_preemption.py`.

In Kueue: scheduler/preemption/preemption.go.
"""

from collections.abc import Callable, Iterable

from .classical_preemption import ClassicalOrder
from .fair_preemption import FairOrder
from .flat_preemption import flat_attempts
from .preemption import Attempt, Preemptor, Victim
from .rules import Rule


def find_victims(preemptor: Preemptor, pods_fit: Callable[[], bool]) -> tuple[Victim, ...]:
    """Return the victims, or none if no eviction that the policies allow makes room.

    `pods_fit` tells whether the topology has room as well. The snapshot is left as it was.
    """
    for attempt in _attempts(preemptor):
        victims = _remove_until_it_fits(preemptor, attempt, pods_fit)
        if victims:
            return victims
    return ()


def _attempts(preemptor: Preemptor) -> Iterable[Attempt]:
    if preemptor.snapshot.config.fair_sharing:
        return [Attempt(FairOrder(preemptor).candidates(), may_borrow=True)]
    own = preemptor.own_candidates()
    others = preemptor.cohort_candidates()
    if not own and not others:
        return []
    if others and not preemptor.snapshot.follows(Rule.HIERARCHICAL_PREEMPTION):
        return flat_attempts(preemptor, own, others)
    return ClassicalOrder(preemptor, own, others).attempts()


def _remove_until_it_fits(preemptor: Preemptor, attempt: Attempt, pods_fit: Callable[[], bool]) -> tuple[Victim, ...]:
    snapshot = preemptor.snapshot
    removed: dict[Victim, None] = {}

    def remove(victim: Victim) -> None:
        snapshot.count(victim.workload, -1)
        removed[victim] = None

    def put_back(victim: Victim) -> None:
        snapshot.count(victim.workload, 1)
        del removed[victim]

    def fits() -> bool:
        return _quota_fits(preemptor, attempt.may_borrow) and pods_fit()

    try:
        for victim in attempt.candidates:
            remove(victim)
            if fits():
                break
        else:
            return ()
        all_but_last = list(removed)[:-1]
        for victim in reversed(all_but_last):
            put_back(victim)
            if not fits():
                remove(victim)
        return tuple(removed)
    finally:
        for victim in list(removed):
            put_back(victim)


def _quota_fits(preemptor: Preemptor, may_borrow: bool) -> bool:
    snapshot = preemptor.snapshot
    snapshot.budget.spend(2)
    if not may_borrow and not snapshot.usage.within_own_quota(preemptor.node, preemptor.usage):
        return False
    return snapshot.fits(preemptor.node.name, preemptor.usage)
