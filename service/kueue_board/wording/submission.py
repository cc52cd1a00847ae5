"""Wording for a name that has no Workload, and for missing evidence."""

from typing import Any

from ..diagnosis.reasons.codes import Cause, Finding
from ..model import kinds
from ..model.core import PRIORITY_LABEL, QUEUE_LABEL
from .explanation import ScopedExplanation, Words
from .quota import place_in_line
from .units import counted, did_you_mean, listing


def not_found(job: ScopedExplanation, finding: Finding) -> Words:
    namespace, name, kind = job.subject.namespace, job.subject.name, job.subject.kind
    if finding.cause is Cause.NO_LOCAL_QUEUE_TO_TRY:
        summary = f"No LocalQueue is known in namespace {namespace}." if namespace else "No namespace was named."
        return Words(summary, "Give a namespace that has a LocalQueue, or ask an administrator for one.")
    if not name:
        return Words("No Job was named.", "Give its namespace and its name.")
    where = f" in namespace {namespace}" if namespace else ""
    summary = f"{f'No {kind}' if kind else 'Nothing'} named {name} is known{where}."
    summary += " Another kind has that name." if kind and name in finding.names else did_you_mean(name, finding.names)
    if finding.elsewhere:
        return Words(f"{summary} That name exists in {listing(finding.elsewhere)}.", "Ask again with that namespace.")
    if finding.cause is Cause.NAME_NOT_FOUND_WITHOUT_JOBS:
        summary += " Jobs cannot be read here, so it may exist without a Workload."
    elif unsaved := [each.title for each in (kinds.JOBS, kinds.PODS) if job.scoped.view.unsaved(each)]:
        summary += f" The files hold no {listing(unsaved, last='or')}, so it may be one of those."
    return Words(summary, "Check the name and the namespace. A finished Job may have been deleted.")


def ambiguous(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(f"{job.subject.name} exists in several namespaces: {listing(finding.names)}.", "Give its namespace.")


def not_queued(job: ScopedExplanation, finding: Finding) -> Words:
    name = finding.names[-1] if finding.names else ""
    routes = job.scoped.cluster.namespace(job.subject.namespace).context.local_queues
    queues = f" ({listing(sorted(routes), last='or')})" if routes else ""
    label = f"Submit it again with the label {QUEUE_LABEL} set to a LocalQueue{queues}."
    match finding.cause:
        case Cause.NO_QUEUE_LABEL:
            return Words("It is suspended and names no queue, so Kueue will never start it.", label)
        case Cause.RUNS_OUTSIDE_KUEUE:
            return Words(
                "It names no queue, so it runs outside Kueue, which is not holding it back.",
                f"If it is stuck, look at its Pods with kubectl describe. To queue it: {label[0].lower()}{label[1:]}",
            )
        case Cause.PARENT_NOT_QUEUED if finding.owner:
            owner = f"{finding.owner.kind} {finding.owner.name}"
            return Words(
                f"It belongs to {owner}, which has no Workload.",
                f"Check that {owner} has the label {QUEUE_LABEL}, and ask an administrator whether Kueue manages "
                f"the kind {finding.owner.kind}.",
            )
        case Cause.PRIORITY_CLASS_MISSING:
            classes = job.scoped.view.of(kinds.PRIORITY_CLASSES)
            return Words(
                f"It names the WorkloadPriorityClass {name}, which does not exist, so Kueue makes no Workload "
                f"for it.{did_you_mean(name, classes)}",
                f"Correct its label {PRIORITY_LABEL}, or ask an administrator to create the class.",
            )
        case Cause.PRIORITY_CLASS_MAY_BE_MISSING | Cause.POD_PRIORITY_CLASS_MAY_BE_MISSING:
            kind = (
                "PriorityClass" if finding.cause is Cause.POD_PRIORITY_CLASS_MAY_BE_MISSING else "WorkloadPriorityClass"
            )
            return Words(
                f"Kueue has made no Workload for it. It names the {kind} {name}; whether that exists cannot be seen "
                f"here.{job.said('The last warning', finding.quote)}",
                f"Check with kubectl get {kind.lower()} {name}. If it exists, ask an administrator for Kueue's log.",
            )
        case Cause.PREBUILT_WORKLOAD_MISSING:
            return Words(
                f"It waits for the prebuilt Workload {name}, which does not exist.",
                "Create that Workload, or submit the Job without kueue.x-k8s.io/prebuilt-workload-name.",
            )
        case Cause.INTEGRATION_DISABLED:
            return Words(
                f"Kueue makes no Workload for this {job.kind}: {name} is not among its integrations.",
                f"An administrator must add {name} to integrations.frameworks in Kueue's configuration and restart it.",
            )
        case Cause.INTEGRATION_MAY_BE_DISABLED | Cause.INTEGRATION_NOT_RUNNING:
            listed = finding.cause is Cause.INTEGRATION_NOT_RUNNING
            check = "" if listed else f"check that {name} is in integrations.frameworks of Kueue's configuration, "
            return Words(
                f"The {job.kind} exists and names a queue, but Kueue has made no Workload for it, nor for any other "
                f"{job.kind} here.{f' Its configuration lists {name}.' if listed else ''}{job.own_status}"
                f"{job.said('The last warning', finding.quote)}",
                f"An administrator should {check}read Kueue's log, and restart Kueue if it started before that "
                "integration or its CRD was there.",
            )
        case Cause.NAMESPACE_NOT_MANAGED:
            return Words(
                f"Kueue does not manage namespace {job.subject.namespace}, which its managedJobsNamespaceSelector "
                "leaves out, so it makes no Workload there.",
                "Submit it in a managed namespace, or ask an administrator to label this one or widen the selector.",
            )
        case Cause.WORKLOAD_NOT_IN_FILES:
            return Words(
                "The files hold no Workload for it, and its LocalQueue counts none as pending. Either Workloads were "
                "not saved, or Kueue has made none, as in a namespace that it does not manage.",
                f"Run kubectl get workloads -n {job.subject.namespace}. If it has none, ask an administrator whether "
                "Kueue is running and its managedJobsNamespaceSelector takes in this namespace.",
            )
        case Cause.GATED_PODS_WITHOUT_WORKLOAD:
            others = (
                f" It has {counted(job.subject.workloads, 'Workload')} for other Pods." if job.subject.workloads else ""
            )
            return Words(
                f"Kueue's scheduling gate holds its Pod {listing(finding.names)}, for which no Workload exists. "
                f"Quota is not the cause.{others}",
                f"Kueue should have made that Workload. An administrator should read Kueue's log for this {job.kind}.",
            )
        case Cause.POD_GROUP_INCOMPLETE:
            made, size = finding.pods
            return Words(
                f"Only {made} of the group's {size} Pods exist, and Kueue queues a group when it is whole.",
                f"Create the other {size - made}, or correct kueue.x-k8s.io/pod-group-total-count.",
            )
    return Words(
        f"It names a queue, but Kueue has made no Workload for it.{job.own_status}"
        f"{job.said('The last warning', finding.quote)}",
        "If this lasts more than a moment, ask an administrator whether Kueue is running and manages this namespace.",
    )


_MISSING = {
    Cause.WORKLOADS_UNREADABLE: "Workloads cannot be read, so its request and Kueue's message are not known.",
    Cause.LOCAL_QUEUES_UNREADABLE: "LocalQueues cannot be read, so its ClusterQueue is not known.",
    Cause.CLUSTER_QUEUES_UNREADABLE: "ClusterQueues cannot be read, so the quota is not known.",
    Cause.FLAVORS_UNREADABLE: "The quota would do, but ResourceFlavors cannot be read, "
    "so taints and labels are not known.",
    Cause.NAMESPACES_UNREADABLE: "Namespaces cannot be read, so whether the ClusterQueue admits this one is not known.",
    Cause.PRIORITY_CLASSES_UNREADABLE: "WorkloadPriorityClasses cannot be read, so its priority is not known.",
    Cause.QUOTA_UNREADABLE: "The free quota is not known: the Cohorts, "
    "or part of the cohort's figures, cannot be read.",
    Cause.ORDER_UNREADABLE: "The queue is StrictFIFO, and neither positions "
    "nor other namespaces' Workloads can be read.",
}
_UNREADABLE_KINDS: dict[Cause, kinds.Kind[Any]] = {
    Cause.WORKLOADS_UNREADABLE: kinds.WORKLOADS,
    Cause.LOCAL_QUEUES_UNREADABLE: kinds.LOCAL_QUEUES,
    Cause.CLUSTER_QUEUES_UNREADABLE: kinds.CLUSTER_QUEUES,
    Cause.FLAVORS_UNREADABLE: kinds.FLAVORS,
    Cause.NAMESPACES_UNREADABLE: kinds.NAMESPACES,
    Cause.PRIORITY_CLASSES_UNREADABLE: kinds.PRIORITY_CLASSES,
}


def _unsaved(job: ScopedExplanation, cause: Cause) -> kinds.Kind[Any] | None:
    """The kind that would settle it, where it is the files that lack it and no right is missing."""
    view = job.scoped.view
    candidates: list[kinds.Kind[Any]] = [kinds.COHORTS, kinds.WORKLOADS, kinds.LOCAL_QUEUES]
    if cause in _UNREADABLE_KINDS:
        candidates = [_UNREADABLE_KINDS[cause]]
    return next(filter(view.unsaved, candidates), None)


def _lacks_rights(job: ScopedExplanation) -> bool:
    view = job.scoped.view
    states = (each.state for by_namespace in view.source_statuses.values() for each in by_namespace.values())
    return not view.from_files or "forbidden" in states


def unknown(job: ScopedExplanation, finding: Finding) -> Words:
    if finding.cause is Cause.NAME_IN_SEVERAL_NAMESPACES:
        return ambiguous(job, finding)
    kueue = job.said("Kueue last said", finding.quote)
    if finding.cause is Cause.REQUEST_UNRESOLVED and job.findings[0].cause in (
        Cause.DEVICE_CLASS_NOT_MAPPED,
        Cause.DEVICE_CLAIMS_REFUSED,
        Cause.DEVICE_CLAIMS_UNRESOLVED,
    ):
        return Words("Its request cannot be counted until its device claims are.", "Mend the claims first.")
    if finding.cause in _MISSING:
        listed = job.subject.info is not None and job.info.position is not None
        if kind := _unsaved(job, finding.cause):
            lack = _MISSING[finding.cause].replace(f"{kind.title} cannot be read", f"the files hold no {kind.title}")
            if kind is kinds.WORKLOADS and job.subject.job:
                lack += " Either they were not saved, or Kueue made none, as in a namespace that it does not manage."
            return Words(
                f"{lack[0].upper()}{lack[1:]}{place_in_line(job) if listed else ''}{kueue}",
                f"Add the {kind.title} to the files: kubectl get {kind.plural}{' -A' if kind.namespaced else ''} -o "
                "yaml. kueue-board snapshot saves all that is needed.",
            )
        return Words(
            f"{_MISSING[finding.cause]}{place_in_line(job) if listed else ''}{kueue}",
            "The status table says what cannot be read. An administrator can grant the right, or may run a "
            "kueue-board service that has it."
            if _lacks_rights(job)
            else "Save the whole cluster with kueue-board snapshot, and ask again.",
        )
    ask = "Show Kueue's words to an administrator."
    match finding.cause:
        case Cause.QUANTITY_UNREADABLE:
            return Words(f"Its request for {listing(finding.names)} cannot be read.", "Correct the quantity.")
        case Cause.REQUEST_UNRESOLVED if not job.info.submitted:
            return Words(
                "It has device claims or resources that Kueue transforms. Only Kueue can count those, so whether it "
                "fits is not known.",
                "Submit it, and then ask why it waits.",
            )
        case Cause.REQUEST_UNRESOLVED:
            return Words(
                "Kueue has not yet counted its request, which has device claims or resources that Kueue transforms, "
                f"so whether it fits is not known.{kueue}",
                "Ask again when Kueue has tried it. If that does not happen, ask an administrator.",
            )
        case Cause.USAGE_ORDER_UNKNOWN:
            return Words(
                f"{job.queue_name} is StrictFIFO under admission fair sharing. Whether it goes before the Workloads of "
                "other LocalQueues depends on their usage, which is not known.",
                "Its position shows once Kueue lists it.",
            )
        case Cause.DEFAULT_PRIORITY_CLASS_UNKNOWN:
            return Words(
                "It depends on whether Kueue gives it the WorkloadPriorityClass named default, as it does with the "
                "feature gate WorkloadPriorityClassDefaulting.",
                "Name its priority class.",
            )
        case Cause.TOO_MANY_FLAVOR_CHOICES:
            return Words(f"It has too many choices of flavor to try.{kueue}", "Go by Kueue's message.")
        case Cause.FLAVOR_CHOICE_DOES_NOT_FIT:
            return Words(
                "All of its queue's quota is free and could hold it, but Kueue picks flavors one pod set at a time, "
                f"and its picks do not fit.{kueue}",
                "Put the largest pod sets first, or give each a node selector for its flavor.",
            )
        case Cause.QUEUES_AS_VARIANTS:
            return Words("It queues as one variant for each flavor.", "Ask about the Job, or about a variant.")
        case Cause.NOT_REQUEUED:
            return Words(f"Kueue has not put it back in the queue.{kueue}", ask)
    return Words(f"Nothing known stands in its way, but Kueue's message is not understood.{kueue}", ask)
