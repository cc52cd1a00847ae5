"""Sentences for a submission whose PriorityClass, RuntimeClass or request stands in its way."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..model import kinds
from .explanation import ScopedExplanation, Words
from .phrases import NEVER, Sentence
from .units import did_you_mean, listing
from .unreadable import kind_unreadable


def _suggestion(job: ScopedExplanation, name: str, kind: kinds.Kind[kinds.Record]) -> str:
    """Return the nearest name of that kind. Tenants do not learn which classes exist."""
    return did_you_mean(name, job.scoped.view.of(kind)) if job.scoped.sees_all else ""


def _pod_priority_class_missing(job: ScopedExplanation, finding: Finding) -> Words:
    (name,) = finding.names
    return Words(
        f"Its Pods name the PriorityClass {name}, which does not exist, so it cannot run."
        f"{_suggestion(job, name, kinds.POD_PRIORITY_CLASSES)}",
        "Correct priorityClassName, or ask an administrator to create the class.",
    )


def _pod_priority_classes_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    (name,) = finding.names
    return kind_unreadable(
        job,
        finding,
        kinds.POD_PRIORITY_CLASSES,
        if_unreadable=f"PriorityClasses cannot be read, so the priority that {name} gives it is not known.",
        if_unsaved=f"The files hold no PriorityClasses, so the priority that {name} gives it is not known.",
    )


def _runtime_class_missing(job: ScopedExplanation, finding: Finding) -> Words:
    (name,) = finding.names
    return Words(
        f"{NEVER} Kubernetes refuses its Pods, since the RuntimeClass {name} does not exist."
        f"{_suggestion(job, name, kinds.RUNTIME_CLASSES)}",
        "Correct runtimeClassName, or ask an administrator to create the class.",
    )


def _runtime_class_conflict(_: ScopedExplanation, finding: Finding) -> Words:
    (name,) = finding.names
    if finding.flavor:
        return Words(
            f"Kueue would admit it on the flavor {finding.flavor}, and Kubernetes would then refuse its Pods: the "
            f"RuntimeClass {name} selects other Nodes than that flavor.",
            "Give its Pods the node selector of the RuntimeClass, so that Kueue passes over that flavor.",
        )
    return Words(
        f"{NEVER} Kubernetes refuses its Pods, since their node selector contradicts that of the RuntimeClass {name}.",
        "Correct the node selector, or use another RuntimeClass.",
    )


def _request_depends_on_release(job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        f"The answer depends on which release of Kueue {job.scoped.view.release} runs, since they count its request "
        "differently: by a container's limit or a LimitRange's default, or by a Pod's request or its containers'.",
        "Give each container its requests, or give Kueue's release with --kueue-version.",
    )


def _fractional_request(_: ScopedExplanation, finding: Finding) -> Words:
    return Words(
        f"{NEVER} Kubernetes takes only whole numbers of {listing(finding.names)}.",
        "Ask for a whole number. Where devices are shared, each share is a resource that is counted whole.",
    )


def _priority_classes_unreadable(job: ScopedExplanation, finding: Finding) -> Words:
    return kind_unreadable(
        job,
        finding,
        kinds.PRIORITY_CLASSES,
        if_unreadable="WorkloadPriorityClasses cannot be read, so its priority is not known.",
        if_unsaved="The files hold no WorkloadPriorityClasses, so its priority is not known.",
    )


def _default_priority_class_unknown(_job: ScopedExplanation, _: Finding) -> Words:
    return Words(
        "The answer depends on its priority, which is not known. Kueue may give it the WorkloadPriorityClass named "
        "default, as it does with the feature gate WorkloadPriorityClassDefaulting.",
        "Name its priority class.",
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.POD_PRIORITY_CLASS_MISSING: _pod_priority_class_missing,
    Cause.POD_PRIORITY_CLASSES_UNREADABLE: _pod_priority_classes_unreadable,
    Cause.RUNTIME_CLASS_MISSING: _runtime_class_missing,
    Cause.RUNTIME_CLASS_CONFLICT: _runtime_class_conflict,
    Cause.REQUEST_DEPENDS_ON_RELEASE: _request_depends_on_release,
    Cause.FRACTIONAL_REQUEST: _fractional_request,
    Cause.PRIORITY_CLASSES_UNREADABLE: _priority_classes_unreadable,
    Cause.DEFAULT_PRIORITY_CLASS_UNKNOWN: _default_priority_class_unknown,
}
