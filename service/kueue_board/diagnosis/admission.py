"""Whether a request can be admitted by one ClusterQueue as it stands, leaving the order of the line aside."""

from collections.abc import Iterator, Mapping

from ..model.queues import ClusterQueue, FlavorResource
from ..model.requests import Demand
from ..scheduler.flavors import FlavorOptions, FlavorStep, flavor_options, layout_of
from ..scheduler.quota import QuotaStatus
from .fit import FitRow, any_choice, assign, fit_rows, rows_from_complaints
from .messages import KueueMessage, quota_reason
from .reasons import FROM_MESSAGE, Finding, Reason
from .setup import Setup, admits_namespace, queue_faults
from .workload_info import NamespaceContext

_QUEUE_REASONS = (Reason.CLUSTER_QUEUE_MISSING, Reason.CLUSTER_QUEUE_STOPPED, Reason.CLUSTER_QUEUE_INACTIVE)
_SHORT = (Finding(Reason.WAITING_FOR_QUOTA),)


class QueueDiagnosis:
    """For a ClusterQueue that can be read."""

    def __init__(
        self, queue: ClusterQueue, figures: Mapping[FlavorResource, QuotaStatus], setup: Setup, cyclic: bool
    ) -> None:
        self.queue, self.figures, self.setup = queue, figures, setup
        self.layout = layout_of(queue, setup.flavors or {}, setup.topologies or {})
        self.faults = queue_faults(queue, setup, cyclic)
        self._unknown = {pair for pair, each in figures.items() if each.available is None}
        self._available = {pair: each.available or 0 for pair, each in figures.items()}
        self._ceiling = {pair: each.ceiling or 0 for pair, each in figures.items()}
        self._has_topology = any(flavor.topology for flavor in self.layout.flavors.values())

    def options(self, demand: Demand, kueue_message: KueueMessage | None = None) -> FlavorOptions:
        return flavor_options(demand, self.layout, kueue_message.refusals if kueue_message else ())

    def fits(self, options: FlavorOptions) -> bool:
        """Whether Kueue would find it flavors now."""
        if len(options.steps) != 1:
            return assign(options, self._free, self._own_free if self.queue.avoids_borrowing else None) is not None
        return _holds(options.steps[0], self._available)

    def _free(self, pair: FlavorResource) -> int:
        return self._available.get(pair, 0)

    def _own_free(self, pair: FlavorResource) -> int:
        known = self.figures.get(pair)
        return (known.nominal or 0) - (known.reserved or 0) if known else 0

    def _most(self, pair: FlavorResource) -> int:
        return self._ceiling.get(pair, 0)

    def admits(self, context: NamespaceContext, kueue_message: KueueMessage | None) -> bool | None:
        allowed = admits_namespace(self.queue, context)
        if allowed is None and kueue_message:
            # The scheduler looks at the namespace before it looks at flavors.
            return (
                False
                if kueue_message.obstacle is Reason.NAMESPACE_NOT_ALLOWED
                else True
                if kueue_message.about_shape
                else None
            )
        return allowed

    def findings(
        self, context: NamespaceContext, demand: Demand | None, kueue_message: KueueMessage | None
    ) -> list[Finding]:
        found = list(self.faults)
        allowed = self.admits(context, kueue_message)
        if allowed is False:
            selector = self.queue.namespace_selector
            cause = "no_selector" if selector is None else "selector"
            found.append(Finding(Reason.NAMESPACE_NOT_ALLOWED, cause, tuple(map(str, selector or ()))))
        elif allowed is None:
            found.append(Finding(Reason.UNKNOWN, "namespaces"))
        if demand is not None:
            found += self._quota_findings(demand, kueue_message)
        return found

    def _quota_findings(self, demand: Demand, kueue_message: KueueMessage | None) -> tuple[Finding, ...]:
        if demand.unreadable:
            return (Finding(Reason.UNKNOWN, "quantity", tuple(sorted(demand.unreadable))),)
        options = self.options(demand, kueue_message)
        if hopeless := tuple(_hopeless(options)):
            return hopeless
        if kueue_message and self._knows_more(demand, kueue_message) and (said := quota_reason(kueue_message)):
            return (Finding(said, FROM_MESSAGE, quote=kueue_message.message),)
        if self._unknown and self._lacks_figures(options):
            return self._without_figures(options, kueue_message)
        placement = self._placement(options, kueue_message)
        if not self.fits(options):
            ever = (
                _holds(options.steps[0], self._ceiling) if len(options.steps) == 1 else any_choice(options, self._most)
            )
            return _SHORT + placement if ever else (Finding(Reason.EXCEEDS_MAX_QUOTA),)
        if placement:
            return placement
        if demand.unresolved:
            return (Finding(Reason.UNKNOWN, "unresolved", quote=kueue_message.message if kueue_message else None),)
        return (Finding(Reason.UNKNOWN, "resourceflavors"),) if self.setup.flavors is None else ()

    def _lacks_figures(self, options: FlavorOptions) -> bool:
        pairs = ((flavor, name) for step in options.steps for flavor in step.flavors for name, _ in step.needs)
        return not self._unknown.isdisjoint(pairs)

    def _knows_more(self, demand: Demand, kueue_message: KueueMessage) -> bool:
        """Whether Kueue is short, in every flavor, of a resource that only its configuration can have added."""
        if demand.source != "estimate" or kueue_message.outdated:
            return False
        for complaint in kueue_message.complaints:
            if complaint.resource and complaint.resource != "pods" and complaint.resource not in demand.totals:
                offered = {
                    f for group in self.queue.groups if complaint.resource in group.resources for f in group.flavors
                }
                if offered <= {each.flavor for each in kueue_message.complaints}:
                    return True
        return False

    def _without_figures(self, options: FlavorOptions, kueue_message: KueueMessage | None) -> tuple[Finding, ...]:
        if kueue_message:
            said = quota_reason(kueue_message) or (
                kueue_message.obstacle if kueue_message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED else None
            )
            named = {complaint.flavor for complaint in kueue_message.complaints}
            # A message may leave flavors out, and then it does not prove "never".
            whole = any(named.issuperset(step.flavors) for step in options.steps)
            if said and (whole or said in (Reason.WAITING_FOR_QUOTA, Reason.TOPOLOGY_PLACEMENT_FAILED)):
                return (Finding(said, FROM_MESSAGE, quote=kueue_message.message),)
        return (Finding(Reason.UNKNOWN, "quota", quote=kueue_message.message if kueue_message else None),)

    def _placement(self, options: FlavorOptions, kueue_message: KueueMessage | None) -> tuple[Finding, ...]:
        if not self._has_topology and self.setup.flavors is not None:
            return ()
        said = (
            kueue_message.message
            if kueue_message and kueue_message.obstacle is Reason.TOPOLOGY_PLACEMENT_FAILED
            else None
        )
        # A check may be an autoscaler's, and then the Nodes come only after quota is reserved.
        if said or not self.queue.checks:
            for step in options.steps:
                if all(self._has_no_nodes(flavor) for flavor in step.flavors):
                    flavor = step.flavors[0]
                    node_count = self.setup.nodes[flavor]
                    cause = "labels" if node_count.selected else "no_nodes"
                    names = (flavor, *node_count.missing)
                    return (
                        Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, cause, names, said, counts=(node_count.selected,)),
                    )
        if not said:
            return ()
        for flavor in (flavor for step in options.steps for flavor in step.flavors if flavor in self.setup.nodes):
            node_count = self.setup.nodes[flavor]
            if node_count.missing:
                names, unusable = (flavor, *node_count.missing), node_count.selected - node_count.usable
                return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, "some_labels", names, said, counts=(unusable,)),)
        return (Finding(Reason.TOPOLOGY_PLACEMENT_FAILED, FROM_MESSAGE, quote=said),)

    def _has_no_nodes(self, name: str) -> bool:
        flavor, node_count = self.layout.flavors.get(name), self.setup.nodes.get(name)
        return bool(flavor and flavor.topology and node_count and not node_count.usable)

    def fit(self, demand: Demand, kueue_message: KueueMessage | None) -> list[FitRow]:
        options = self.options(demand, kueue_message)
        if (
            kueue_message
            and kueue_message.complaints
            and (self._knows_more(demand, kueue_message) or self._lacks_figures(options))
        ):
            return rows_from_complaints(kueue_message.complaints, demand.totals)
        return [] if demand.unreadable else fit_rows(options, self.figures)


def _holds(step: FlavorStep, room: Mapping[FlavorResource, int]) -> bool:
    """The common case of one choice, which is asked too often for the general search."""
    for flavor in step.flavors:
        for resource, amount in step.needs:
            if amount > room.get(FlavorResource(flavor, resource), 0):
                break
        else:
            return True
    return False


def _hopeless(options: FlavorOptions) -> Iterator[Finding]:
    if options.uncovered:
        yield Finding(Reason.RESOURCE_NOT_COVERED, names=tuple(dict.fromkeys(share[1] for share in options.uncovered)))
    if any(not step.flavors for step in options.steps):
        yield Finding(Reason.NO_MATCHING_FLAVOR)


def from_message_only(
    context: NamespaceContext, local_queue: str | None, kueue_message: KueueMessage | None
) -> list[Finding]:
    """What can be told without the ClusterQueue: from the LocalQueue's condition and from Kueue's message."""
    route = context.routes.get(local_queue or "")
    if route and route.inactive and route.inactive.reason == "ClusterQueueDoesNotExist":
        return [Finding(Reason.CLUSTER_QUEUE_MISSING, FROM_MESSAGE, quote=route.inactive.message)]
    if route and route.inactive and route.inactive.reason == "ClusterQueueIsInactive":
        return [Finding(Reason.CLUSTER_QUEUE_INACTIVE, FROM_MESSAGE, quote=route.inactive.message)]
    found = []
    if kueue_message:
        # A LocalQueue that is in order shows that any word against the ClusterQueue is old.
        told = (Reason.NAMESPACE_NOT_ALLOWED, Reason.TOPOLOGY_PLACEMENT_FAILED, *(() if route else _QUEUE_REASONS))
        for reason in (kueue_message.obstacle if kueue_message.obstacle in told else None, quota_reason(kueue_message)):
            if reason:
                found.append(Finding(reason, FROM_MESSAGE, quote=kueue_message.message))
    cause = "clusterqueues" if route or context.all_routes_known else "localqueues"
    return found or [Finding(Reason.UNKNOWN, cause, quote=kueue_message.message if kueue_message else None)]
