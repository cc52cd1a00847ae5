"""Where the effects of a change may depend on a release of Kueue that is known only as a range."""

from collections.abc import Collection
from typing import Literal

from ...model import kinds
from ...model.view import View
from ...scheduler.rules import Rule
from ..reasons.release import rules_in

Topic = Literal["flavors", "preemption", "fair_sharing", "topology"]
_RULES: dict[Topic, set[Rule]] = {
    "flavors": {
        Rule.SELECTOR_ON_OWN_LABEL_KEYS,
        Rule.FLAVOR_RATED_BY_VICTIMS,
        Rule.FLAVOR_RATED_BY_BORROWING,
        Rule.FLAVOR_RATED_BY_NEAREST_LENDER,
        Rule.FLAVOR_WITHOUT_VICTIMS_RANKS_LAST,
        Rule.PREFERENCE_AS_NAMED,
    },
    "preemption": {Rule.HIERARCHICAL_PREEMPTION, Rule.RECLAIMING_HEAD_RESERVES_NOTHING, Rule.PREEMPTOR_STAYS_HEAD},
    "fair_sharing": {
        Rule.ZERO_WEIGHT_COUNTS_ONLY_IF_BORROWING,
        Rule.BORROWER_HAS_A_SHARE,
        Rule.PRECISE_SHARES,
        Rule.FAIR_PREEMPTION_WITHIN_NOMINAL,
        Rule.FAIR_ORDER_NON_BORROWING_FIRST,
        Rule.FAIR_ORDER_BORROWING_BY_LEVEL,
    },
    "topology": {
        Rule.TOPOLOGY_NODE_SELECTOR,
        Rule.TOPOLOGY_NODE_AFFINITY,
        Rule.TOPOLOGY_SLICES_AND_GROUPS,
        Rule.UNCONSTRAINED_FILLS_FULLEST,
        Rule.QUOTA_ONLY_FLAVOR_BESIDE_TOPOLOGY,
        Rule.TOPOLOGY_CONTESTS_WHOLE_FLAVOR,
        Rule.POD_SET_NEEDS_ONE_TOPOLOGY,
        Rule.FLAVORS_SHARE_NODES,
        Rule.GROUP_GIVES_FLAVOR_WITHOUT_REQUESTS,
        Rule.TOPOLOGY_CHECKS_EACH_NODE,
        Rule.FINISHED_POD_SET_FREES_NODES,
        Rule.PARTIAL_SLICES,
        Rule.SLICES_IN_GROUPS,
    },
}


def topics_in_doubt(view: View, queue_names: Collection[str | None]) -> list[Topic]:
    """Return what these ClusterQueues use, and the releases that may run treat differently."""
    queues = [queue for queue in view.all(kinds.CLUSTER_QUEUES) if queue.name in queue_names]
    with_topology = {flavor.name for flavor in view.all(kinds.FLAVORS) if flavor.topology}
    may_share_fairly = view.config is None or view.config.fair_sharing
    is_used: dict[Topic, bool] = {
        "flavors": any(len(queue.flavors) > len(queue.groups) for queue in queues),
        "preemption": any(queue.preempts_within != "Never" or queue.reclaims != "Never" for queue in queues),
        "fair_sharing": may_share_fairly and any(queue.cohort for queue in queues),
        "topology": any(with_topology.intersection(queue.flavors) for queue in queues),
    }
    unknown = rules_in(view).unknown
    return [topic for topic, rules in _RULES.items() if is_used[topic] and rules & unknown]
