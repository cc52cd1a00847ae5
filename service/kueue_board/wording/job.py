"""The Job step: sentences for a name that is not found, and for something submitted that has no Workload."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..model import kinds
from ..model.core import PRIORITY_LABEL, QUEUE_LABEL
from .commands import command, without_backticks
from .explanation import ScopedExplanation, Words
from .phrases import NOTHING_TO_DO, Sentence, choices
from .units import counted, did_you_mean, listing, near_names, suggestion_note
from .unreadable import kind_unreadable

_NOT_QUEUED = "It has not entered a queue."


def _name_not_found(job: ScopedExplanation, finding: Finding) -> Words:
    unsaved = [kind.title for kind in (kinds.JOBS, kinds.PODS) if job.scoped.view.unsaved(kind)]
    caveat = f" The files hold no {listing(unsaved, last='or')}, so it may be one of those." if unsaved else ""
    return _not_found(job, finding, caveat)


def _name_not_found_without_jobs(job: ScopedExplanation, finding: Finding) -> Words:
    return _not_found(job, finding, caveat=" Jobs cannot be read here, so it may exist without a Workload.")


def near_jobs(name: str, finding: Finding) -> list[str]:
    """Return the Jobs that an unknown name may stand for, the unfinished first.

    A misspelt name keeps its closest match, even if that has finished. A part of a name has no closest one.
    """
    near = near_names(name, finding.names)
    if all(job in finding.unfinished for job in near):
        return near
    suggestions = list(dict.fromkeys(near_names(name, finding.unfinished) + near))[: len(near)]
    if near[0] not in suggestions and name.lower() not in near[0]:
        suggestions[-1] = near[0]
    return suggestions


def _not_found(job: ScopedExplanation, finding: Finding, caveat: str) -> Words:
    """Word an unknown name. The caveat says why it may exist even so, and is left out if another namespace has it."""
    subject = job.subject
    if not subject.name:
        return Words("No Job was named.", "Give its namespace and its name.")

    nothing = f"No {subject.kind}" if subject.kind else "Nothing"
    where = f" in namespace {subject.namespace}" if subject.namespace else ""
    if not (where or job.scoped.sees_all):
        where = " in your namespaces"
    summary = f"{nothing} named {subject.name} is known{where}."
    if subject.kind and subject.name in finding.names:
        summary += " Another kind has that name."
    else:
        summary += suggestion_note(near_jobs(subject.name, finding))

    if finding.elsewhere:
        return Words(f"{summary} That name exists in {listing(finding.elsewhere)}.", "Ask again with that namespace.")
    return Words(summary + caveat, "Check the name and the namespace. A finished Job may have been deleted.")


def _finished_and_deleted(job: ScopedExplanation, finding: Finding) -> Words:
    outcome = f" ({finding.stated})" if finding.stated else ""
    summary = f"It has finished{outcome}, and has since been deleted." + job.said("Its controller", finding.quote)
    if finding.stated in ("Succeeded", "Complete", "CompletionsReached"):
        return Words(summary, NOTHING_TO_DO)
    return Words(summary, "It will not run again. If it failed, find out why and submit it again.")


def _deleted_unfinished(job: ScopedExplanation, _: Finding) -> Words:
    summary = f"{job.kind} {job.subject.name} was deleted before it had finished."
    return Words(summary, "Submit it again if it is still wanted. The timeline shows what happened to it.")


def _deleted_unwatched(job: ScopedExplanation, _: Finding) -> Words:
    summary = f"{job.kind} {job.subject.name} was deleted while nothing was being recorded, so how it ended is unknown."
    return Words(summary, "The timeline shows what happened to it until then.")


def _no_local_queue_to_try(job: ScopedExplanation, _: Finding) -> Words:
    namespace = job.subject.namespace
    summary = f"No LocalQueue is known in namespace {namespace}." if namespace else "No namespace was named."
    return Words(summary, "Give a namespace that has a LocalQueue, or ask an administrator for one.")


def _name_in_several_namespaces(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(f"{job.subject.name} exists in several namespaces: {listing(finding.names)}.", "Give its namespace.")


def _no_workload_yet(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"{_NOT_QUEUED} It names one, but Kueue has made no Workload for it."
        f"{job.own_status}{_warning_note(job, finding)}",
        "If this lasts more than a moment, ask an administrator whether Kueue is running and manages this namespace.",
    )


def _warning_note(job: ScopedExplanation, finding: Finding) -> str:
    return job.said("The last warning", finding.quote)


def _no_queue_label(job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        "It is suspended and names no queue, so Kueue will never start it.",
        f"Submit it again with {_queue_label(job)}.",
    )


def _runs_outside_kueue(job: ScopedExplanation, _: Finding) -> Words:
    describe = command("kubectl", "describe", "pods", "-n", job.subject.namespace)
    return Words(
        "It names no queue, so it runs outside Kueue, which is not holding it back.",
        f"If it is stuck, look at its Pods: {describe}. To queue it, submit it again with {_queue_label(job)}.",
    )


def _queue_label(job: ScopedExplanation) -> str:
    local_queues = job.scoped.cluster.namespace(job.subject.namespace).context.local_queues
    return f"the label {QUEUE_LABEL} set to a LocalQueue{choices(local_queues)}"


def _parent_not_queued(_: ScopedExplanation, finding: Finding) -> Words:
    parent = finding.owner
    assert parent is not None
    kind = without_backticks(parent.kind)
    name = without_backticks(parent.name)
    return Words(
        f"{_NOT_QUEUED} It belongs to {kind} {name}, which has no Workload.",
        f"Check that {kind} {name} has the label {QUEUE_LABEL}, and ask an administrator whether Kueue manages the "
        f"kind {kind}.",
    )


def _priority_class_missing(job: ScopedExplanation, finding: Finding) -> Words:
    (name,) = finding.names
    suggestion = did_you_mean(name, job.scoped.view.of(kinds.PRIORITY_CLASSES))
    return Words(
        f"It cannot enter a queue, because its priority class {name} does not exist.{suggestion} Kueue makes no "
        "Workload for it without that WorkloadPriorityClass.",
        f"Correct its label {PRIORITY_LABEL}, or ask an administrator to create the class.",
    )


def _priority_class_may_be_missing(job: ScopedExplanation, finding: Finding) -> Words:
    return _class_may_be_missing(job, finding, kind="WorkloadPriorityClass")


def _pod_priority_class_may_be_missing(job: ScopedExplanation, finding: Finding) -> Words:
    return _class_may_be_missing(job, finding, kind="PriorityClass")


def _class_may_be_missing(job: ScopedExplanation, finding: Finding, kind: str) -> Words:
    (name,) = finding.names
    get_class = command("kubectl", "get", kind.lower(), name)
    return Words(
        f"{_NOT_QUEUED} Kueue has made no Workload for it. It names the {kind} {name}; whether that exists cannot be "
        f"seen here.{_warning_note(job, finding)}",
        f"Check that the class exists: {get_class}. If it does, ask an administrator for Kueue's log.",
    )


def _prebuilt_workload_missing(_: ScopedExplanation, finding: Finding) -> Words:
    (name,) = finding.names
    return Words(
        f"{_NOT_QUEUED} It waits for the prebuilt Workload {name}, which does not exist.",
        "Create that Workload, or submit the Job without kueue.x-k8s.io/prebuilt-workload-name.",
    )


def _integration_disabled(job: ScopedExplanation, finding: Finding) -> Words:
    (framework,) = finding.names
    return Words(
        f"It cannot enter a queue, because Kueue is not set up for this kind of Job. Kueue makes no Workload for this "
        f"{job.kind}: {framework} is not among its integrations.",
        f"An administrator must add {framework} to integrations.frameworks in Kueue's configuration and restart it.",
    )


_RESTART_KUEUE = "read Kueue's log, and restart Kueue if it started before that integration or its CRD was there"


def _integration_may_be_disabled(job: ScopedExplanation, finding: Finding) -> Words:
    (framework,) = finding.names
    return Words(
        f"{_no_workload_for_kind(job)}{job.own_status}{_warning_note(job, finding)}",
        f"An administrator should check that {framework} is in integrations.frameworks of Kueue's configuration, "
        f"{_RESTART_KUEUE}.",
    )


def _integration_not_running(job: ScopedExplanation, finding: Finding) -> Words:
    (framework,) = finding.names
    return Words(
        f"{_no_workload_for_kind(job)} Its configuration lists {framework}."
        f"{job.own_status}{_warning_note(job, finding)}",
        f"An administrator should {_RESTART_KUEUE}.",
    )


def _no_workload_for_kind(job: ScopedExplanation) -> str:
    return (
        f"{_NOT_QUEUED} The {job.kind} exists and names a queue, but Kueue has made no Workload for it, nor for any "
        f"other {job.kind} here."
    )


def _namespace_not_managed(job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        f"It cannot enter a queue, because Kueue does not manage namespace {job.subject.namespace}. Kueue's "
        "managedJobsNamespaceSelector leaves that out, so it makes no Workload there.",
        "Submit it in a managed namespace, or ask an administrator to label this one or widen the selector.",
    )


def _workload_not_in_files(job: ScopedExplanation, _: Finding) -> Words:
    get_workloads = command("kubectl", "get", "workloads", "-n", job.subject.namespace)
    return Words(
        "The files do not show it in any queue. They hold no Workload for it, and its LocalQueue counts none as "
        "pending. Either Workloads were not saved, or Kueue has made none, as in a namespace that it does not manage.",
        f"Look for its Workload in the cluster: {get_workloads}. If it has none, ask an administrator whether Kueue "
        "is running and its managedJobsNamespaceSelector takes in this namespace.",
    )


def _gated_pods(finding: Finding) -> str:
    return (
        "A Pod of it is held back and is in no queue. "
        f"Kueue's scheduling gate holds its Pod {listing(finding.names)}, for which no Workload exists."
    )


def _gated_pods_without_workload(job: ScopedExplanation, finding: Finding) -> Words:
    summary = f"{_gated_pods(finding)} Quota is not the cause."
    if job.subject.workloads:
        summary += f" It has {counted(job.subject.workloads, 'Workload')} for other Pods."
    return Words(
        summary, f"Kueue should have made that Workload. An administrator should read Kueue's log for this {job.kind}."
    )


def _gated_pods_lack_queue_label(job: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"{_gated_pods(finding)} Without the label {QUEUE_LABEL} a Pod keeps that gate. Quota is not the cause.",
        f"Put that label in the {job.kind}'s Pod template. If Kueue should have added it, an administrator should read "
        "Kueue's log.",
    )


def _pod_group_incomplete(_: ScopedExplanation, finding: Finding) -> Words:
    created, size = finding.pods
    return Words(
        f"Only {created} of the group's {size} Pods exist, and Kueue queues a group when it is whole.",
        f"Create the {counted(size - created, 'missing Pod')}, or correct kueue.x-k8s.io/pod-group-total-count.",
    )


def _workloads_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    return kind_unreadable(
        job,
        finding,
        kinds.WORKLOADS,
        if_unreadable="Workloads cannot be read, so its request and Kueue's message are not known.",
        if_unsaved="The files hold no Workloads, so its request and Kueue's message are not known.",
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.NAME_NOT_FOUND: _name_not_found,
    Cause.NAME_NOT_FOUND_WITHOUT_JOBS: _name_not_found_without_jobs,
    Cause.FINISHED_AND_DELETED: _finished_and_deleted,
    Cause.DELETED_UNFINISHED: _deleted_unfinished,
    Cause.DELETED_UNWATCHED: _deleted_unwatched,
    Cause.NO_LOCAL_QUEUE_TO_TRY: _no_local_queue_to_try,
    Cause.NAME_IN_SEVERAL_NAMESPACES: _name_in_several_namespaces,
    Cause.NO_WORKLOAD_YET: _no_workload_yet,
    Cause.NO_QUEUE_LABEL: _no_queue_label,
    Cause.RUNS_OUTSIDE_KUEUE: _runs_outside_kueue,
    Cause.PARENT_NOT_QUEUED: _parent_not_queued,
    Cause.PRIORITY_CLASS_MISSING: _priority_class_missing,
    Cause.PRIORITY_CLASS_MAY_BE_MISSING: _priority_class_may_be_missing,
    Cause.POD_PRIORITY_CLASS_MAY_BE_MISSING: _pod_priority_class_may_be_missing,
    Cause.PREBUILT_WORKLOAD_MISSING: _prebuilt_workload_missing,
    Cause.INTEGRATION_DISABLED: _integration_disabled,
    Cause.INTEGRATION_MAY_BE_DISABLED: _integration_may_be_disabled,
    Cause.INTEGRATION_NOT_RUNNING: _integration_not_running,
    Cause.NAMESPACE_NOT_MANAGED: _namespace_not_managed,
    Cause.WORKLOAD_NOT_IN_FILES: _workload_not_in_files,
    Cause.GATED_PODS_WITHOUT_WORKLOAD: _gated_pods_without_workload,
    Cause.GATED_PODS_LACK_QUEUE_LABEL: _gated_pods_lack_queue_label,
    Cause.POD_GROUP_INCOMPLETE: _pod_group_incomplete,
    Cause.WORKLOADS_UNREADABLE: _workloads_unreadable,
}
