"""For each problem of the set-up: what is wrong, and what to do."""

from collections.abc import Callable, Iterable
from typing import assert_never

from ..diagnosis.admin.problems.codes import Problem, ProblemCode, QuotaFact
from ..scope import ScopedState
from .units import counted, figure, flavor_names, listing, quantity

_INVALID = {
    "limit_without_cohort": (
        "it limits borrowing or lending of {}, and has no cohort",
        "Set cohortName, or remove the limit.",
    ),
    "limit_without_parent": (
        "it limits borrowing or lending of {}, and has no parent",
        "Set parentName, or remove the limit.",
    ),
    "lends_too_much": ("its lendingLimit for {} is above its nominalQuota", "Lower the lendingLimit."),
    "repeated": ("it lists {} more than once", "List each once."),
    "resources_differ": (
        "the resources of {} differ from its coveredResources",
        "List the same ones, in the same order.",
    ),
    "check_flavors": ("an admission check's onFlavors has {}, which it does not offer", "Correct onFlavors."),
    "borrows_without_reclaim": (
        "it has a borrowWithinCohort policy, and reclaimWithinCohort is Never",
        "Set preemption.reclaimWithinCohort.",
    ),
    "topology_without_labels": ("it names Topology {}, and has no nodeLabels", "Add a label that all its Nodes have."),
    "hostname_not_last": ("{} is not its lowest level", "Move that level to the end."),
}
_CONFLICTS = {
    "several": ("it has several MultiKueue checks", "Keep one."),
    "per_flavor": ("its MultiKueue check applies to only some flavors", "Remove the check's onFlavors."),
    "provisioning": (
        "it has a ProvisioningRequest check beside its MultiKueue check",
        "Move that check to the workers.",
    ),
}
_SETTINGS = {
    "fair_sharing": ("fairSharing.weight", "fairSharing"),
    "admission_fair_sharing": ("usage-based admissionMode", "admissionFairSharing"),
}


def _each(facts: Iterable[QuotaFact], word: Callable[[QuotaFact], str]) -> str:
    return listing(map(word, facts), most=3)


def _in_flavor(fact: QuotaFact) -> str:
    return f"{quantity(fact.pair.resource, fact.amount)} in {flavor_names([fact.pair.flavor])}"


def _above_nodes(fact: QuotaFact) -> str:
    return f"{quantity(fact.pair.resource, fact.amount)} against {figure(fact.pair.resource, fact.bound)}"


def _above_lendable(fact: QuotaFact) -> str:
    return f"{_in_flavor(fact)} against {figure(fact.pair.resource, fact.bound)}"


def _sentence(text: str | None) -> str:
    return f"{(text or 'no cause is given').rstrip('. ')}."


def _missing(
    problem: Problem, kind: str, effect: str, similar: Iterable[str], otherwise: str = "correct the name"
) -> tuple[str, str]:
    several, meant = len(problem.names) > 1, listing(similar, most=3, last="or")
    return (
        f"{problem.kind} {problem.name} names {kind}{'s' * several} {listing(problem.names)}, "
        f"which {'do' if several else 'does'} not exist, so {effect}.",
        f"Create the {kind}{'s' * several}, or {otherwise}.{f' Did you mean {meant}?' if meant else ''}",
    )


def word_problem(problem: Problem, scoped: ScopedState) -> tuple[str, str]:
    """Its summary and its action."""
    it, names, similar = f"{problem.kind} {problem.name}", listing(problem.names), problem.similar
    match problem.code:
        case ProblemCode.UNREADABLE:
            return f"{it} cannot be read: {_sentence(problem.quote)}", "Correct the value."
        case ProblemCode.INVALID_SPEC:
            cause, action = _INVALID[problem.cause]
            return f"Kueue would refuse {it}: {cause.format(names)}.", action
        case ProblemCode.CLUSTER_QUEUE_MISSING:
            if not names:
                return (
                    f"{it} names no ClusterQueue, so its Jobs never start.",
                    "Create it again with spec.clusterQueue.",
                )
            visible = (name for name in similar if scoped.sees_object("ClusterQueue", name))
            # Its spec.clusterQueue cannot be changed.
            return _missing(problem, "ClusterQueue", "its Jobs never start", visible, "replace the LocalQueue")
        case ProblemCode.NAMESPACE_NOT_ALLOWED:
            # The selector may name other namespaces.
            selector = f" ({problem.quote})" if scoped.sees_all else ""
            return (
                f"{it} leads to ClusterQueue {names}, whose namespaceSelector{selector} does not match namespace "
                f"{problem.namespace}, so its Jobs never start.",
                "Have the namespace labelled or the selector widened, or delete the LocalQueue.",
            )
        case ProblemCode.QUEUE_STOPPED:
            return f"{it} admits nothing, since its stopPolicy is {names}.", "To resume it, set stopPolicy to None."
        case ProblemCode.NO_NAMESPACE_SELECTOR:
            return (
                f"{it} has no namespaceSelector, so it admits Jobs from no namespace.",
                "Set namespaceSelector; {} admits every namespace.",
            )
        case ProblemCode.NO_MATCHING_NAMESPACE:
            return (
                f"No namespace matches the namespaceSelector of {it} ({problem.quote}).",
                "Label a namespace, or correct the selector.",
            )
        case ProblemCode.FLAVOR_MISSING:
            effect = "that quota cannot be used" if problem.kind == "Cohort" else "it admits nothing"
            return _missing(problem, "ResourceFlavor", effect, similar)
        case ProblemCode.ADMISSION_CHECK_MISSING:
            return _missing(problem, "AdmissionCheck", "it admits nothing", similar)
        case ProblemCode.TOPOLOGY_MISSING:
            return _missing(problem, "Topology", "a ClusterQueue that places Pods in it admits nothing", similar)
        case ProblemCode.MULTIKUEUE_CONFIG_MISSING:
            return _missing(problem, "MultiKueueConfig", "a ClusterQueue with this check admits nothing", similar)
        case ProblemCode.WORKER_CLUSTER_MISSING:
            return _missing(problem, "MultiKueueCluster", "no Job is sent there", similar)
        case ProblemCode.WORKER_CLUSTER_INACTIVE:
            return (
                f"Kueue is not connected to {it}: {_sentence(problem.quote)}",
                "Check the worker and its kubeconfig, or take it out of its MultiKueueConfig.",
            )
        case ProblemCode.ADMISSION_CHECK_INACTIVE:
            cause = _sentence(problem.quote or f"its controller{f', {names},' if names else ''} has not accepted it")
            return (
                f"{it} is not active, so a ClusterQueue with it admits nothing: {cause}",
                "See that its controller runs, and that its parameters exist.",
            )
        case ProblemCode.ADMISSION_CHECKS_CONFLICT:
            cause, action = _CONFLICTS[problem.cause]
            return f"{it} admits nothing, since {cause}.", action
        case ProblemCode.CLUSTER_QUEUE_INACTIVE:
            return f"Kueue says that {it} is not active: {_sentence(problem.quote)}", "Mend what the message names."
        case ProblemCode.COHORT_CYCLE:
            circle = " > ".join((*problem.names[:20], problem.name))
            return (
                f"The parents of {it} form a cycle ({circle}), so no ClusterQueue below it admits anything.",
                "Remove or correct one parentName.",
            )
        case ProblemCode.LONE_COHORT:
            field = "parentName" if problem.kind == "Cohort" else "cohortName"
            return (
                f"{it} is the only member of cohort {names}, so it neither borrows nor lends.",
                f"Check its {field}. Did you mean {listing(similar, most=3, last='or')}?",
            )
        case ProblemCode.NO_QUOTA:
            return f"{it} has no quota and can borrow none.", "Give it a nominalQuota, or a cohort that lends."
        case ProblemCode.BORROWING_LIMIT_HAS_NO_EFFECT:
            return (
                f"{it} has a borrowingLimit above what others can lend: {_each(problem.quotas, _above_lendable)}.",
                "Lower or remove the limit. If it should be able to borrow more, check its cohort and the flavors.",
            )
        case ProblemCode.LENDING_LIMIT_HAS_NO_EFFECT:
            return (
                f"{it} has a lendingLimit of {_each(problem.quotas, _in_flavor)}, which no other queue can borrow.",
                "List the flavor and resource in the queues that should borrow, or remove the limit.",
            )
        case ProblemCode.QUOTA_UNUSABLE:
            return (
                f"{it} has {_each(problem.quotas, _in_flavor)}, which no ClusterQueue can borrow.",
                "List the flavor and resource in its ClusterQueues, with a nominalQuota of 0.",
            )
        case ProblemCode.QUOTA_NOT_RECLAIMABLE:
            lends = (
                f"In {it}, {counted(len(problem.names), 'ClusterQueue')} ({names}) lend quota"
                if problem.names
                else f"{it} lends {_each(problem.quotas, _in_flavor)}"
            )
            return (
                f"{lends}. As reclaimWithinCohort is Never, lent quota comes back only when the borrowers finish.",
                "To guarantee the quota, set preemption.reclaimWithinCohort to Any, or a lendingLimit of 0.",
            )
        case ProblemCode.SETTING_NOT_ENABLED:
            setting, section = _SETTINGS[problem.cause]
            return (
                f"The {setting} of {it} has no effect, since Kueue's configuration does not enable {section}.",
                f"Enable {section} there and restart Kueue, or remove the setting.",
            )
        case ProblemCode.FLAVOR_HAS_NO_NODES:
            return (
                f"No Node has the labels of {it} ({names})." if names else f"{it} has no Nodes, as there are none.",
                "Correct its nodeLabels or add Nodes, unless an autoscaler will."
                + (f" Nodes have {listing(similar, most=3)}." if similar else ""),
            )
        case ProblemCode.NODES_LACK_TOPOLOGY_LABEL:
            return (
                f"Kueue ignores {counted(len(problem.nodes), 'Node')} of {it} ({listing(problem.nodes, most=3)}), "
                f"for want of the topology label {listing(problem.names, last='or')}.",
                "Label the Nodes, or correct the Topology's levels.",
            )
        case ProblemCode.QUOTA_EXCEEDS_NODES:
            unusable = f" It has {counted(len(problem.nodes), 'unusable Node')}: {listing(problem.nodes, most=3)}."
            return (
                f"{it} has more quota than its usable Nodes have: {_each(problem.quotas, _above_nodes)}."
                + (unusable if problem.nodes else ""),
                "Lower the quotas or add Nodes, unless an autoscaler will.",
            )
        case ProblemCode.QUOTA_EXCEEDS_SHARED_NODES:
            return (
                f"Flavors {names} share the Nodes of {it}, and together have more quota than those have: "
                f"{_each(problem.quotas, _above_nodes)}.",
                "Lower the quotas, or give the flavors nodeLabels that select different Nodes.",
            )
    assert_never(problem.code)
