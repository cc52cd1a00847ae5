"""Whether a request can be admitted by one ClusterQueue as it stands, leaving the order of the line aside."""

from collections.abc import Iterator, Mapping

from ..model.queues import ClusterQueue, Pair
from ..model.requests import Demand
from .entry import Home
from .fit import FitRow, any_choice, assign, fit_rows, rows_from_claims
from .messages import Word, quota_reason
from .plan import Plan, Step, layout_of, plan_for
from .quota import Figures
from .reasons import FROM_MESSAGE, Finding, Reason
from .setup import Setup, admits_namespace, queue_faults

_QUEUE_REASONS = (Reason.CLUSTER_QUEUE_MISSING, Reason.CLUSTER_QUEUE_STOPPED, Reason.CLUSTER_QUEUE_INACTIVE)
_SHORT = (Finding(Reason.WAITING_FOR_QUOTA),)


class Judge:
    """For a ClusterQueue that can be read."""

    def __init__(self, queue: ClusterQueue, figures: Mapping[Pair, Figures], setup: Setup, cyclic: bool) -> None:
        self.queue, self.figures, self.setup = queue, figures, setup
        self.layout = layout_of(queue, setup.flavors or {}, setup.topologies or {})
        self.faults = queue_faults(queue, setup, cyclic)
        self._unknown = {pair for pair, each in figures.items() if each.available is None}
        self._available = {pair: each.available or 0 for pair, each in figures.items()}
        self._ceiling = {pair: each.ceiling or 0 for pair, each in figures.items()}
        self._has_topology = any(flavor.topology for flavor in self.layout.flavors.values())

    def plan(self, demand: Demand, word: Word | None = None) -> Plan:
        return plan_for(demand, self.layout, word.refusals if word else ())

    def fits(self, plan: Plan) -> bool:
        """Whether Kueue would find it flavors now."""
        if len(plan.steps) != 1:
            return assign(plan, self._free, self._own_free if self.queue.avoids_borrowing else None) is not None
        return _holds(plan.steps[0], self._available)

    def _free(self, pair: Pair) -> int:
        return self._available.get(pair, 0)

    def _own_free(self, pair: Pair) -> int:
        known = self.figures.get(pair)
        return (known.nominal or 0) - (known.reserved or 0) if known else 0

    def _most(self, pair: Pair) -> int:
        return self._ceiling.get(pair, 0)

    def admits(self, home: Home, word: Word | None) -> bool | None:
        allowed = admits_namespace(self.queue, home)
        if allowed is None and word:
            # The scheduler looks at the namespace before it looks at flavors.
            return False if word.obstacle is Reason.NAMESPACE_NOT_ALLOWED else True if word.about_shape else None
        return allowed

    def findings(self, home: Home, demand: Demand | None, word: Word | None) -> list[Finding]:
        found = list(self.faults)
        allowed = self.admits(home, word)
        if allowed is False:
            selector = self.queue.namespace_selector
            cause = "no_selector" if selector is None else "selector"
            found.append(Finding(Reason.NAMESPACE_NOT_ALLOWED, cause, tuple(map(str, selector or ()))))
        elif allowed is None:
            found.append(Finding(Reason.UNKNOWN, "namespaces"))
        if demand is not None:
            found += self._quota_findings(demand, word)
        return found

    def _quota_findings(self, demand: Demand, word: Word | None) -> tuple[Finding, ...]:
        if demand.unreadable:
            return (Finding(Reason.UNKNOWN, "quantity", tuple(sorted(demand.unreadable))),)
        plan = self.plan(demand, word)
        if hopeless := tuple(_hopeless(plan)):
            return hopeless
        if word and self._knows_more(demand, word) and (said := quota_reason(word)):
            return (Finding(said, FROM_MESSAGE, quote=word.message),)
        if self._unknown and self._lacks_figures(plan):
            return self._without_figures(plan, word)
        placement = self._placement(plan, word)
        if not self.fits(plan):
            ever = _holds(plan.steps[0], self._ceiling) if len(plan.steps) == 1 else any_choice(plan, self._most)
            return _SHORT + placement if ever else (Finding(Reason.EXCEEDS_MAX_QUOTA),)
        if placement:
            return placement
        if demand.unresolved:
            return (Finding(Reason.UNKNOWN, "unresolved", quote=word.message if word else None),)
        return (Finding(Reason.UNKNOWN, "resourceflavors"),) if self.setup.flavors is None else ()

    def _lacks_figures(self, plan: Plan) -> bool:
        pairs = ((flavor, name) for step in plan.steps for flavor in step.flavors for name, _ in step.needs)
        return not self._unknown.isdisjoint(pairs)

    def _knows_more(self, demand: Demand, word: Word) -> bool:
        """Whether Kueue is short, in every flavor, of a resource that only its configuration can have added."""
        if demand.source != "estimate" or word.outdated:
            return False
        for claim in word.claims:
            if claim.resource and claim.resource != "pods" and claim.resource not in demand.totals:
                offered = {f for group in self.queue.groups if claim.resource in group.resources for f in group.flavors}
                if offered <= {each.flavor for each in word.claims}:
                    return True
        return False

    def _without_figures(self, plan: Plan, word: Word | None) -> tuple[Finding, ...]:
        if word:
            said = quota_reason(word) or (word.obstacle if word.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None)
            named = {claim.flavor for claim in word.claims}
            # A message may leave flavors out, and then it does not prove "never".
            whole = any(named.issuperset(step.flavors) for step in plan.steps)
            if said and (whole or said in (Reason.WAITING_FOR_QUOTA, Reason.TOPOLOGY_PLACEMENT_FAILED)):
                return (Finding(said, FROM_MESSAGE, quote=word.message),)
        return (Finding(Reason.UNKNOWN, "quota", quote=word.message if word else None),)

    def _placement(self, plan: Plan, word: Word | None) -> tuple[Finding, ...]:
        if not self._has_topology and self.setup.flavors is not None:
            return ()
        said = word.message if word and word.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None
        # A check may be an autoscaler's, and then the Nodes come only after quota is reserved.
        if said or not self.queue.checks:
            for step in plan.steps:
                if all(self._has_no_nodes(flavor) for flavor in step.flavors):
                    flavor = step.flavors[0]
                    census = self.setup.nodes[flavor]
                    cause = "labels" if census.selected else "no_nodes"
                    names = (flavor, *census.missing)
                    return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, cause, names, said, counts=(census.selected,)),)
        if not said:
            return ()
        for flavor in (flavor for step in plan.steps for flavor in step.flavors if flavor in self.setup.nodes):
            census = self.setup.nodes[flavor]
            if census.missing:
                names, unusable = (flavor, *census.missing), census.selected - census.usable
                return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, "some_labels", names, said, counts=(unusable,)),)
        return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, FROM_MESSAGE, quote=said),)

    def _has_no_nodes(self, name: str) -> bool:
        flavor, census = self.layout.flavors.get(name), self.setup.nodes.get(name)
        return bool(flavor and flavor.topology and census and not census.usable)

    def fit(self, demand: Demand, word: Word | None) -> list[FitRow]:
        plan = self.plan(demand, word)
        if word and word.claims and (self._knows_more(demand, word) or self._lacks_figures(plan)):
            return rows_from_claims(word.claims, demand.totals)
        return [] if demand.unreadable else fit_rows(plan, self.figures)


def _holds(step: Step, room: Mapping[Pair, int]) -> bool:
    """The common case of one choice, which is asked too often for the general search."""
    for flavor in step.flavors:
        for resource, amount in step.needs:
            if amount > room.get((flavor, resource), 0):
                break
        else:
            return True
    return False


def _hopeless(plan: Plan) -> Iterator[Finding]:
    if plan.uncovered:
        yield Finding(Reason.RESOURCE_NOT_COVERED, names=tuple(dict.fromkeys(share[1] for share in plan.uncovered)))
    if any(not step.flavors for step in plan.steps):
        yield Finding(Reason.NO_MATCHING_FLAVOR)


def hearsay(home: Home, local_queue: str | None, word: Word | None) -> list[Finding]:
    """What can be told without the ClusterQueue: from the LocalQueue's condition and from Kueue's message."""
    route = home.routes.get(local_queue or "")
    if route and route.inactive and route.inactive.reason == "ClusterQueueDoesNotExist":
        return [Finding(Reason.CLUSTER_QUEUE_MISSING, FROM_MESSAGE, quote=route.inactive.message)]
    if route and route.inactive and route.inactive.reason == "ClusterQueueIsInactive":
        return [Finding(Reason.CLUSTER_QUEUE_INACTIVE, FROM_MESSAGE, quote=route.inactive.message)]
    found = []
    if word:
        # A LocalQueue that is in order shows that any word against the ClusterQueue is old.
        told = (Reason.NAMESPACE_NOT_ALLOWED, Reason.TOPOLOGY_PLACEMENT_FAILED, *(() if route else _QUEUE_REASONS))
        for reason in (word.obstacle if word.obstacle in told else None, quota_reason(word)):
            if reason:
                found.append(Finding(reason, FROM_MESSAGE, quote=word.message))
    cause = "clusterqueues" if route or home.all_routes_known else "localqueues"
    return found or [Finding(Reason.UNKNOWN, cause, quote=word.message if word else None)]
