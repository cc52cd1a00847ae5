"""Sentences for what Kueue's webhooks refuse."""

from ..diagnosis.reasons.codes import Cause, Finding
from ..diagnosis.reasons.webhooks import Refusal
from ..model.job_fields import ELASTIC, GROUP_NAME, GROUP_SIZE, MAX_EXEC_TIME, MIN_PARALLELISM, SYNCED_COMPLETIONS
from ..model.pod_set import SLICE_CONSTRAINTS, SLICE_SIZE, SLICE_TOPOLOGY
from .explanation import ScopedExplanation, Words
from .phrases import NEVER, Sentence

_MAKE_ELASTIC = f'give it the annotation {ELASTIC}: "true"'
_REFUSALS: dict[str, Words] = {
    Refusal.TOO_MANY_POD_SETS: Words(
        "it has {0} pod sets, and a Workload may have {1}",
        "Merge the replicated Jobs or groups whose Pods are alike, or split it into several Jobs.",
    ),
    Refusal.MIN_COUNT_OUT_OF_RANGE: Words(
        "the minCount of pod set {0} must be from {1} to its count, {2}", "Correct minCount, or take it out."
    ),
    Refusal.SEVERAL_MIN_COUNTS: Words("only one pod set may have a minCount", "Take minCount out of the others."),
    Refusal.MAX_EXEC_TIME: Words(
        f"the label {MAX_EXEC_TIME} must be a whole number above 0", 'Give the time in seconds, such as "3600".'
    ),
    Refusal.MIN_PARALLELISM: Words(
        f"the annotation {MIN_PARALLELISM} must be a whole number above 0 and below its count of Pods, {{0}}",
        "Correct the annotation, or take it out.",
    ),
    Refusal.SYNCED_COMPLETIONS: Words(
        f'the annotation {SYNCED_COMPLETIONS} takes "true" or "false", and "true" only on an Indexed Job whose '
        "completions equal its parallelism",
        "Set completionMode: Indexed and make the two equal, or take the annotation out.",
    ),
    Refusal.GROUP_SIZE_WITHOUT_GROUP: Words(
        f"it has the annotation {GROUP_SIZE} and is in no group",
        f"Add the label {GROUP_NAME}, or take the annotation out.",
    ),
    Refusal.KIND_NOT_ELASTIC: Words("a {0} cannot be an elastic Job", f"Take out the annotation {ELASTIC}."),
    Refusal.ELASTIC_AND_PARTIAL: Words(
        "an elastic Job cannot be admitted in part", f"Take out either {ELASTIC} or {MIN_PARALLELISM}."
    ),
    Refusal.ELASTIC_AND_TOPOLOGY: Words(
        "an elastic Job cannot require or prefer a topology level",
        f"Take out either {ELASTIC} or the topology annotation.",
    ),
    Refusal.RAY_CLUSTER_KEPT: Words(
        "a RayJob must delete its cluster when it ends", "Set spec.shutdownAfterJobFinishes: true."
    ),
    Refusal.RAY_AUTOSCALING: Words(
        "it has enableInTreeAutoscaling, which only an elastic Job may use",
        f"Turn autoscaling off, or {_MAKE_ELASTIC}.",
    ),
    Refusal.RAY_AUTOSCALING_UNSUPPORTED: Words(
        "it has enableInTreeAutoscaling, and this Kueue has no elastic Jobs of that kind",
        "Turn autoscaling off, or ask an administrator for a Kueue with the feature ElasticJobsViaWorkloadSlices.",
    ),
    Refusal.RAY_GROUP_NAMED_HEAD: Words("a worker group may not be named head", "Give the group another groupName."),
    Refusal.RAY_UPGRADE: Words(
        "a RayService that upgrades without downtime must be an elastic Job",
        f"Set spec.upgradeStrategy.type: None, or {_MAKE_ELASTIC}.",
    ),
    Refusal.SEVERAL_TOPOLOGY_MODES: Words("pod set {0} has both {1} and {2}", "Keep one topology annotation."),
    Refusal.TOPOLOGY_VALUE: Words(
        "the value of {1} on pod set {0} is not valid",
        'Give a level as the key of a Node label. The unconstrained annotation takes "true".',
    ),
    Refusal.HALF_A_SLICE: Words(
        f"pod set {{0}} has only one of {SLICE_TOPOLOGY} and {SLICE_SIZE}", "Give both annotations, or neither."
    ),
    Refusal.SLICE_SIZE: Words(
        "the slice size of pod set {0} must be from 1 to its count of Pods, {1}", f"Correct {SLICE_SIZE}."
    ),
    Refusal.SLICE_LAYERS: Words(
        "pod set {0} must have one to three layers of slices on different levels, each size dividing the one before "
        "and none above its count of Pods, and no other slice annotation",
        f"Correct {SLICE_CONSTRAINTS}.",
    ),
    Refusal.SLICE_LAYERS_UNSUPPORTED: Words(
        f"pod set {{0}} has {SLICE_CONSTRAINTS}, and the feature gate TASMultiLayerTopology is off",
        f"Use {SLICE_TOPOLOGY} and {SLICE_SIZE}, or ask an administrator to turn the gate on.",
    ),
    Refusal.GROUP_WITH_SLICES: Words(
        "pod set {0} is in a pod set group and also has slices", "Take out either the group or the slices."
    ),
    Refusal.GROUP_WITHOUT_LEVEL: Words(
        "pod set {0} is in a pod set group, but requires or prefers no topology level",
        "Give the group's pod sets the same required or preferred level.",
    ),
    Refusal.GROUP_NOT_A_PAIR: Words(
        "the pod set group {0} must be of two pod sets that ask for the same level, one of them a single Pod",
        "Correct the group, or take its annotation out.",
    ),
}
"""Each summary completes "Kueue refuses it, since ...", with the finding's names in its numbered places."""


def _words(finding: Finding) -> Words:
    words = _REFUSALS[finding.stated]
    return Words(words.summary.format(*finding.names), words.action)


def _webhook_refuses(_: ScopedExplanation, finding: Finding) -> Words:
    words = _words(finding)
    return Words(f"{NEVER} Kueue refuses it, since {words.summary}.", words.action)


def _webhook_may_refuse(job: ScopedExplanation, finding: Finding) -> Words:
    words = _words(finding)
    return Words(
        f"Kueue may refuse it. Some of the releases {job.scoped.view.release} refuse it, since {words.summary}. "
        "Which of them runs is not known.",
        f"{words.action} Or give Kueue's release with --kueue-version, and ask again.",
    )


SENTENCES: dict[Cause, Sentence] = {
    Cause.WEBHOOK_REFUSES: _webhook_refuses,
    Cause.WEBHOOK_MAY_REFUSE: _webhook_may_refuse,
}
