"""For each problem of the set-up: what is wrong, and what to do."""

from collections.abc import Callable, Sequence

from ..diagnosis.admin.problems.codes import Problem, ProblemCode, QuotaFact
from ..model.api_schema import DECLARED_RELEASE, may_exist_in
from ..scope import ScopedState
from .commands import command
from .explanation import Words
from .health import kueue_not_working
from .units import counted, figure, flavor_names, listing, quantity, suggestion_note

_MOST_EXAMPLES = 3
_MOST_COHORTS_IN_CYCLE = 20
_INVALID_SPECS = {
    "limit_without_cohort": Words(
        "it limits borrowing or lending of {names}, and has no cohort", "Set cohortName, or remove the limit."
    ),
    "limit_without_parent": Words(
        "it limits borrowing or lending of {names}, and has no parent", "Set parentName, or remove the limit."
    ),
    "lends_too_much": Words("its lendingLimit for {names} is above its nominalQuota", "Lower the lendingLimit."),
    "repeated": Words("it lists {names} more than once", "List each once."),
    "resources_differ": Words(
        "the resources of {names} differ from its coveredResources", "List the same ones, in the same order."
    ),
    "check_flavors": Words("an admission check's onFlavors has {names}, which it does not offer", "Correct onFlavors."),
    "borrows_without_reclaim": Words(
        "it has a borrowWithinCohort policy, and reclaimWithinCohort is Never", "Set preemption.reclaimWithinCohort."
    ),
    "topology_without_labels": Words(
        "it names Topology {names}, and has no nodeLabels", "Add a label that all its Nodes have."
    ),
    "hostname_not_last": Words("{names} is not its lowest level", "Move that level to the end."),
}
_CHECK_CONFLICTS = {
    "several": Words("it has several MultiKueue checks", "Keep one."),
    "per_flavor": Words("its MultiKueue check applies to only some flavors", "Remove the check's onFlavors."),
    "provisioning": Words(
        "it has a ProvisioningRequest check beside its MultiKueue check", "Move that check to the workers."
    ),
}
_SETTINGS = {
    "fair_sharing": ("fairSharing.weight", "fairSharing"),
    "admission_fair_sharing": ("usage-based admissionMode", "admissionFairSharing"),
    "topology": ("topologyName", "the feature gate TopologyAwareScheduling"),
}
"""A queue's setting, and the section of Kueue's configuration that it needs."""


def word_problem(problem: Problem, scoped: ScopedState) -> Words:
    """Return a problem's summary and its action."""
    origin = problem.origin or problem
    if scoped.sees_all or origin.kind in ("LocalQueue", "Controller"):
        words = SENTENCES[origin.code](origin, scoped)
    else:
        # The names that may have been meant are those of other teams' objects, and of other Nodes' labels.
        summary, action = SENTENCES[origin.code](origin._replace(similar=()), scoped)
        words = Words(summary, f"An administrator must mend this. {action}")
    if problem.origin is None:
        return words
    effect = "cannot start Jobs as it should" if problem.severity == "error" else "may leave Jobs waiting"
    return Words(f"{_object(problem)} {effect}. {words.summary}", words.action)


def _object(problem: Problem) -> str:
    return f"{problem.kind} {problem.name}"


def _with_full_stop(text: str | None) -> str:
    text = text or "no cause is given"
    return text.rstrip(". ") + "."


def _quotas(problem: Problem, describe: Callable[[QuotaFact], str]) -> str:
    return listing([describe(fact) for fact in problem.quotas], most=_MOST_EXAMPLES)


def _in_flavor(fact: QuotaFact) -> str:
    return f"{quantity(fact.pair.resource, fact.amount)} in {flavor_names([fact.pair.flavor])}"


def _above_nodes(fact: QuotaFact) -> str:
    return f"{quantity(fact.pair.resource, fact.amount)} against {figure(fact.pair.resource, fact.bound)}"


def _above_lendable(fact: QuotaFact) -> str:
    return f"{_in_flavor(fact)} against {figure(fact.pair.resource, fact.bound)}"


def _missing(
    problem: Problem, kind: str, effect: str, similar: Sequence[str], otherwise: str = "correct the name"
) -> Words:
    """Word a reference to objects of one kind that do not exist."""
    several = len(problem.names) > 1
    noun = f"{kind}s" if several else kind
    verb = "do" if several else "does"
    return Words(
        f"{_object(problem)} names {noun} {listing(problem.names)}, which {verb} not exist, so {effect}.",
        f"Create the {noun}, or {otherwise}.{suggestion_note(similar, most=_MOST_EXAMPLES)}",
    )


def _unreadable(problem: Problem, _: ScopedState) -> Words:
    return Words(f"{_object(problem)} cannot be read: {_with_full_stop(problem.quote)}", "Correct the value.")


def _invalid_spec(problem: Problem, scoped: ScopedState) -> Words:
    if problem.refusal:
        fault = f"{problem.refusal.field} {problem.refusal.fault}"
        if problem.severity == "error":
            return Words(f"The API server would refuse {_object(problem)}: {fault}.", problem.refusal.action)
        if may_exist_in(scoped.view.release, problem.refusal):
            return Words(
                f"In {_object(problem)}, {fault} in Kueue {DECLARED_RELEASE}, the newest whose fields are known.",
                f"If Kueue {scoped.view.release} has it, leave it. Otherwise: {problem.refusal.action}",
            )
        return Words(
            f"{_object(problem)} was saved from a cluster, but in Kueue {DECLARED_RELEASE} {fault}.",
            f"{problem.refusal.action} If it has not been edited, its release of Kueue allows that.",
        )
    template, action = _INVALID_SPECS[problem.cause]
    fault = template.format(names=listing(problem.names))
    return Words(f"Kueue would refuse {_object(problem)}: {fault}.", action)


def _defined_twice(problem: Problem, scoped: ScopedState) -> Words:
    files = listing(problem.names) if scoped.sees_all else "the files"
    if problem.cause == "patch":
        return Words(
            f"{_object(problem)} is patched by {files}, and was checked without that.",
            f"Render each overlay, and check that: {command('kustomize', 'build', 'OVERLAY')}.",
        )
    return Words(
        f"{_object(problem)} is defined in different ways in {files}, and only the last was checked.",
        "Keep one definition. If they are for different clusters, check the files of each by themselves, rendered.",
    )


def _cluster_queue_missing(problem: Problem, scoped: ScopedState) -> Words:
    if not any(problem.names):
        return Words(
            f"{_object(problem)} names no ClusterQueue, so its Jobs never start.",
            "Create it again with spec.clusterQueue.",
        )
    visible = [name for name in problem.similar if scoped.sees_object("ClusterQueue", name)]
    # Its spec.clusterQueue cannot be changed.
    return _missing(problem, "ClusterQueue", "its Jobs never start", visible, otherwise="replace the LocalQueue")


def _namespace_not_allowed(problem: Problem, scoped: ScopedState) -> Words:
    # The selector may name other namespaces.
    selector = f" ({problem.quote})" if scoped.sees_all else ""
    return Words(
        f"The Jobs of {_object(problem)} never start, because ClusterQueue {listing(problem.names)} does not take Jobs "
        f"from namespace {problem.namespace}. Its namespaceSelector{selector} does not match that namespace.",
        "Have the namespace labelled or the selector widened, or delete the LocalQueue.",
    )


def _queue_stopped(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"{_object(problem)} is stopped and admits nothing: its stopPolicy is {listing(problem.names)}.",
        "To resume it, set stopPolicy to None.",
    )


def _no_namespace_selector(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"{_object(problem)} admits Jobs from no namespace, since it has no namespaceSelector.",
        "Set namespaceSelector; {} admits every namespace.",
    )


def _no_matching_namespace(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"{_object(problem)} admits Jobs from no namespace, since none matches its namespaceSelector "
        f"({problem.quote}).",
        "Label a namespace, or correct the selector.",
    )


def _flavor_missing(problem: Problem, _: ScopedState) -> Words:
    effect = "that quota cannot be used" if problem.kind == "Cohort" else "it admits nothing"
    return _missing(problem, "ResourceFlavor", effect, problem.similar)


def _admission_check_missing(problem: Problem, _: ScopedState) -> Words:
    return _missing(problem, "AdmissionCheck", "it admits nothing", problem.similar)


def _topology_missing(problem: Problem, _: ScopedState) -> Words:
    return _missing(problem, "Topology", "a ClusterQueue that places Pods in it admits nothing", problem.similar)


def _multikueue_config_missing(problem: Problem, _: ScopedState) -> Words:
    return _missing(problem, "MultiKueueConfig", "a ClusterQueue with this check admits nothing", problem.similar)


def _provisioning_config_missing(problem: Problem, _: ScopedState) -> Words:
    effect = "a ClusterQueue with this check admits nothing"
    if not problem.names:
        return Words(
            f"{_object(problem)} names no ProvisioningRequestConfig, so {effect}.",
            "Set its parameters to one: the apiGroup kueue.x-k8s.io, that kind, and its name.",
        )
    return _missing(problem, "ProvisioningRequestConfig", effect, problem.similar)


def _worker_cluster_missing(problem: Problem, _: ScopedState) -> Words:
    return _missing(problem, "MultiKueueCluster", "no Job is sent there", problem.similar)


def _worker_cluster_inactive(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"Kueue is not connected to {_object(problem)}: {_with_full_stop(problem.quote)}",
        "Check the worker and its kubeconfig, or take it out of its MultiKueueConfig.",
    )


def _admission_check_inactive(problem: Problem, _: ScopedState) -> Words:
    controller = f"its controller, {listing(problem.names)}," if any(problem.names) else "its controller"
    why = problem.quote or f"{controller} has not accepted it"
    return Words(
        f"{_object(problem)} is not active, so a ClusterQueue with it admits nothing: {_with_full_stop(why)}",
        "See that its controller runs, and that its parameters exist.",
    )


def _admission_checks_conflict(problem: Problem, _: ScopedState) -> Words:
    conflict, action = _CHECK_CONFLICTS[problem.cause]
    return Words(f"{_object(problem)} admits nothing, since {conflict}.", action)


def _cluster_queue_inactive(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"Kueue says that {_object(problem)} is not active: {_with_full_stop(problem.quote)}",
        "Mend what the message names.",
    )


def _cohort_cycle(problem: Problem, _: ScopedState) -> Words:
    cycle = " > ".join([*problem.names[:_MOST_COHORTS_IN_CYCLE], problem.name])
    return Words(
        f"No ClusterQueue below {_object(problem)} admits anything, since its parents form a cycle ({cycle}).",
        "Remove or correct one parentName.",
    )


def _lone_cohort(problem: Problem, _: ScopedState) -> Words:
    field = "parentName" if problem.kind == "Cohort" else "cohortName"
    return Words(
        f"{_object(problem)} can neither borrow nor lend quota, since it is the only member of cohort "
        f"{listing(problem.names)}.",
        f"Check its {field}.{suggestion_note(problem.similar, most=_MOST_EXAMPLES)}",
    )


def _no_quota(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"{_object(problem)} has no quota and can borrow none.",
        "Give it a nominalQuota, or a cohort that it can borrow from.",
    )


def _borrowing_limit_has_no_effect(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"{_object(problem)} can never borrow as much as its limit allows. It has a borrowingLimit above what others "
        f"can lend: {_quotas(problem, _above_lendable)}.",
        "Lower or remove the limit. If it should be able to borrow more, check its cohort and the flavors.",
    )


def _lending_limit_has_no_effect(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"{_object(problem)} offers quota that no other queue can borrow: it has a lendingLimit of "
        f"{_quotas(problem, _in_flavor)}.",
        "List the flavor and resource in the queues that should borrow, or remove the limit.",
    )


def _quota_unusable(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"{_object(problem)} has {_quotas(problem, _in_flavor)}, which no ClusterQueue can borrow.",
        "List the flavor and resource in its ClusterQueues, with a nominalQuota of 0.",
    )


def _quota_not_reclaimable(problem: Problem, _: ScopedState) -> Words:
    if problem.names:
        lenders = counted(len(problem.names), "ClusterQueue")
        lending = f"In {_object(problem)}, {lenders} ({listing(problem.names)}) may lend quota, and cannot take it back"
    else:
        lending = f"{_object(problem)} may lend quota, and cannot take it back: {_quotas(problem, _in_flavor)}"
    return Words(
        f"{lending}. Whatever is borrowed comes back only when the borrowers finish, as reclaimWithinCohort is Never.",
        "To guarantee the quota, set preemption.reclaimWithinCohort to Any, or a lendingLimit of 0.",
    )


def _setting_not_enabled(problem: Problem, _: ScopedState) -> Words:
    setting, section = _SETTINGS[problem.cause]
    return Words(
        f"The {setting} of {_object(problem)} has no effect, since Kueue's configuration does not enable {section}.",
        f"Enable {section} there and restart Kueue, or remove the setting.",
    )


def _topology_flavors_conflict(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"Some Jobs can never start in {_object(problem)}. It has {listing(problem.names)} in separate resource groups "
        "whose flavors all have a Topology, and Kueue cannot place a pod set that requests from more than one of them.",
        "Put those resources in one resource group.",
    )


def _flavor_has_no_nodes(problem: Problem, _: ScopedState) -> Words:
    action = "Correct its nodeLabels or add Nodes, unless an autoscaler will."
    if problem.similar:
        action += f" Nodes have {listing(problem.similar, most=_MOST_EXAMPLES)}."
    if not problem.names:
        return Words(f"{_object(problem)} has no Nodes, as there are none.", action)
    return Words(f"No Node has the labels of {_object(problem)} ({listing(problem.names)}).", action)


def _node_examples(problem: Problem, scoped: ScopedState) -> str:
    """Return ` (a, b and c)`. A tenant may not learn the Nodes' names."""
    return f" ({listing(problem.nodes, most=_MOST_EXAMPLES)})" if scoped.sees_all else ""


def _nodes_lack_topology_label(problem: Problem, scoped: ScopedState) -> Words:
    return Words(
        f"Kueue ignores {counted(len(problem.nodes), 'Node')} of {_object(problem)}{_node_examples(problem, scoped)}, "
        f"for lack of the topology label {listing(problem.names, last='or')}.",
        "Label the Nodes, or correct the Topology's levels.",
    )


def _quota_exceeds_nodes(problem: Problem, scoped: ScopedState) -> Words:
    quota = "more quota in this queue alone" if problem.cause == "one_queue" else "more quota"
    summary = f"{_object(problem)} has {quota} than its usable Nodes have: {_quotas(problem, _above_nodes)}."
    if problem.nodes:
        examples = f": {listing(problem.nodes, most=_MOST_EXAMPLES)}" if scoped.sees_all else ""
        summary += f" It has {counted(len(problem.nodes), 'unusable Node')}{examples}."
    return Words(summary, "Lower the quotas or add Nodes, unless an autoscaler will.")


def _quota_exceeds_shared_nodes(problem: Problem, _: ScopedState) -> Words:
    return Words(
        f"Flavors {listing(problem.names)} share the Nodes of {_object(problem)}, and together have more quota than "
        f"those have: {_quotas(problem, _above_nodes)}.",
        "Lower the quotas, or give the flavors nodeLabels that select different Nodes.",
    )


SENTENCES: dict[ProblemCode, Callable[[Problem, ScopedState], Words]] = {
    ProblemCode.ADMISSION_CHECK_INACTIVE: _admission_check_inactive,
    ProblemCode.ADMISSION_CHECK_MISSING: _admission_check_missing,
    ProblemCode.ADMISSION_CHECKS_CONFLICT: _admission_checks_conflict,
    ProblemCode.BORROWING_LIMIT_HAS_NO_EFFECT: _borrowing_limit_has_no_effect,
    ProblemCode.CLUSTER_QUEUE_INACTIVE: _cluster_queue_inactive,
    ProblemCode.CLUSTER_QUEUE_MISSING: _cluster_queue_missing,
    ProblemCode.COHORT_CYCLE: _cohort_cycle,
    ProblemCode.DEFINED_TWICE: _defined_twice,
    ProblemCode.FLAVOR_HAS_NO_NODES: _flavor_has_no_nodes,
    ProblemCode.FLAVOR_MISSING: _flavor_missing,
    ProblemCode.INVALID_SPEC: _invalid_spec,
    ProblemCode.KUEUE_NOT_WORKING: lambda _, scoped: kueue_not_working(scoped),
    ProblemCode.LENDING_LIMIT_HAS_NO_EFFECT: _lending_limit_has_no_effect,
    ProblemCode.LONE_COHORT: _lone_cohort,
    ProblemCode.MULTIKUEUE_CONFIG_MISSING: _multikueue_config_missing,
    ProblemCode.NAMESPACE_NOT_ALLOWED: _namespace_not_allowed,
    ProblemCode.NO_MATCHING_NAMESPACE: _no_matching_namespace,
    ProblemCode.NO_NAMESPACE_SELECTOR: _no_namespace_selector,
    ProblemCode.NO_QUOTA: _no_quota,
    ProblemCode.NODES_LACK_TOPOLOGY_LABEL: _nodes_lack_topology_label,
    ProblemCode.PROVISIONING_CONFIG_MISSING: _provisioning_config_missing,
    ProblemCode.QUEUE_STOPPED: _queue_stopped,
    ProblemCode.QUOTA_EXCEEDS_NODES: _quota_exceeds_nodes,
    ProblemCode.QUOTA_EXCEEDS_SHARED_NODES: _quota_exceeds_shared_nodes,
    ProblemCode.QUOTA_NOT_RECLAIMABLE: _quota_not_reclaimable,
    ProblemCode.QUOTA_UNUSABLE: _quota_unusable,
    ProblemCode.SETTING_NOT_ENABLED: _setting_not_enabled,
    ProblemCode.TOPOLOGY_FLAVORS_CONFLICT: _topology_flavors_conflict,
    ProblemCode.TOPOLOGY_MISSING: _topology_missing,
    ProblemCode.UNREADABLE: _unreadable,
    ProblemCode.WORKER_CLUSTER_INACTIVE: _worker_cluster_inactive,
    ProblemCode.WORKER_CLUSTER_MISSING: _worker_cluster_missing,
}
