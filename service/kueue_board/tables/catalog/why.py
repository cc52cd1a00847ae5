"""`why`, `why-steps`, `fit` and `blockers`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Unpack, get_args

from ...diagnosis.cache.namespace import NamespaceState, Subject
from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import STEPS, Cause, Reason, Tone
from ...diagnosis.reasons.fit import FitRow
from ...diagnosis.reasons.job import name_in_several, name_not_found, workloads_unreadable
from ...diagnosis.why.blockers import holders
from ...diagnosis.why.subject import of_workload, resolve
from ...forecast import Basis, Estimate
from ...model import kinds
from ...model.kubectl_names import split_kind
from ...model.quantity import base_units
from ...model.queues import FlavorResource
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.quota import rejection_text
from ...wording.trail import TrailStep, trail
from ...wording.units import near_names
from ..declare import REASON_TONES, Column, Columns, Display, Item, Link, Parameter, Query, Table
from .estimates import estimate_columns
from .verdict import FIGURES, SUBJECT, VERDICT, amount_column, from_workload
from .workloads import NEEDS, USES, WORKLOADS

PARAMETERS = (
    Parameter("namespace", "The Job's namespace. Without it, the name must be unique.", is_list=True),
    Parameter("job", "The name that was submitted, or that of a child Job or Pod. It may be `job.batch/NAME`."),
    Parameter("workload", "A Workload's name, in place of `job`."),
    Parameter("job_kind", "Settles a clash of names, such as a Job and a JobSet."),
)


def find_explanation(scoped: ScopedState, query: Query) -> ScopedExplanation:
    cluster, arguments, asked = scoped.cluster, query.arguments, query.named("namespace")
    kind, name = split_kind(arguments.get("workload") or arguments.get("job", ""))
    kind = arguments.get("job_kind") or kind
    namespace = arguments.get("namespace", "")
    states = [cluster.namespaces[each] for each in scoped.namespaces(asked)] if name else []

    def look_in(state: NamespaceState) -> Subject | None:
        return of_workload(cluster, state, name) if "workload" in arguments else resolve(cluster, state, name, kind)

    found = [subject for subject in map(look_in, states) if subject]
    if len(found) == 1:
        subject = found[0]
        findings = cluster.findings(subject.info) if subject.info else tuple(filter(None, [subject.finding]))
        return ScopedExplanation(cluster, subject, findings, scoped)
    visible = list(
        filter(scoped.sees, asked or scoped.scope.namespaces or scoped.view.source_statuses[kinds.WORKLOADS])
    )
    unreadable = next(filter(None, (workloads_unreadable(scoped.view, each) for each in visible if name)), None)
    if found:
        finding = name_in_several(subject.namespace for subject in found)
    elif unreadable:
        finding = unreadable
    else:
        names = [info.workload.job or info.workload.name for state in states for info in state.infos.values()]
        names += [job for state in states for job in state.inputs.jobs]
        names += [owner.name for state in states for owner in state.owners.values()]
        others = (each for each in scoped.namespaces() if name and asked and each not in asked)
        finding = name_not_found(
            scoped.view, visible, names, (each for each in others if look_in(cluster.namespaces[each]))
        )
    return ScopedExplanation(cluster, Subject(namespace, name or None, kind), (finding,), scoped)


def explanation_is_visible(job: ScopedExplanation, scoped: ScopedState) -> bool:
    return scoped.sees(job.subject.namespace) or (job.subject.info is None and job.subject.finding is None)


def _about_a_job(
    name: str,
    description: str,
    columns: tuple[Column[Item], ...],
    expand: Callable[[ScopedExplanation], Iterator[Item] | list[Item]],
    explanation_of: Callable[[Item], ScopedExplanation],
    brief: str,
) -> Table[Item]:
    return Table(
        name,
        description,
        (*(column.through(explanation_of) for column in SUBJECT), *columns),
        lambda scoped, query: expand(find_explanation(scoped, query)),
        NEEDS,
        USES,
        lambda item, scoped: explanation_is_visible(explanation_of(item), scoped),
        PARAMETERS,
        brief=brief,
    )


def _estimates(jobs: Sequence[ScopedExplanation], scoped: ScopedState) -> list[Estimate]:
    none = Estimate(Basis.NOT_WAITING)
    return [scoped.forecast.estimate(scoped.cluster, job.info) if job.subject.info else none for job in jobs]


def _did_you_mean(job: ScopedExplanation, _: ScopedState) -> str | None:
    if job.reason is not Reason.NOT_FOUND or not job.subject.name:
        return None
    return ", ".join(near_names(job.subject.name, job.findings[0].names)) or None


class Fit(NamedTuple):
    job: ScopedExplanation
    row: FitRow


def _fit_verdict(fit: Fit, _: ScopedState) -> str:
    row = fit.row
    if row.flavor is None:
        return "not_covered"
    if row.rejection:
        return "excluded"
    return "too_large" if row.exceeds else "unknown" if row.shortfall is None else "short" if row.shortfall else "fits"


class Blocker(NamedTuple):
    job: ScopedExplanation
    relation: str
    info: WorkloadInfo | None
    """None stands for all those of other namespaces."""
    workloads: int
    flavor: str | None = None
    resource: str | None = None
    amount: int | None = None


def _found_in(job: ScopedExplanation, _: ScopedState) -> str | None:
    finding = job.findings[0]
    return ", ".join(finding.names if finding.cause is Cause.NAME_IN_SEVERAL_NAMESPACES else finding.elsewhere) or None


def _blockers(job: ScopedExplanation) -> Iterator[Blocker]:
    if job.subject.info is None or job.info.after_quota or not job.info.cluster_queue:
        return
    scoped = job.scoped
    others: Counter[FlavorResource] = Counter()
    amounts: Counter[FlavorResource] = Counter()
    for info, pair, amount in holders(job):
        if scoped.sees(info.workload.namespace):
            yield Blocker(job, "holding", info, 1, *pair, amount)
        else:
            others[pair] += 1
            amounts[pair] += amount
    yield from (Blocker(job, "holding", None, number, *pair, amounts[pair]) for pair, number in others.items())
    own = [info for info in job.ahead if scoped.sees(info.workload.namespace)]
    yield from (Blocker(job, "ahead", info, 1) for info in own)
    if hidden := len(job.ahead) - len(own):
        yield Blocker(job, "ahead", None, hidden)


def _of_blocker(name: str, renamed: str | None = None, **display: Unpack[Display]) -> Column[Blocker]:
    column: Column[Blocker] = WORKLOADS.by_name[name].through(lambda blocker: blocker.info)
    return column.renamed(renamed, **display) if renamed else column


_STATE_TONES: dict[str, Tone] = {tone: tone for tone in get_args(Tone)}
_FIT_TONES: dict[str, Tone] = {
    "fits": "ok", "short": "waiting", "too_large": "blocked", "not_covered": "blocked", "excluded": "unknown",
    "unknown": "unknown",
}  # fmt: skip
_why, _step, _fit, _blocker = Columns[ScopedExplanation](), Columns[TrailStep](), Columns[Fit](), Columns[Blocker]()
TABLES = (
    _about_a_job(
        "why",
        "One row: why a Job waits, what to do about it, and when it may start.",
        (
            *VERDICT,
            _why.time("reason_since", WORKLOADS.by_name["reason_since"].description, lambda job, _: job.since),
            *from_workload("worker_cluster"),
            *from_workload("status", "position_in_cluster_queue", "position_in_local_queue", "wait_seconds"),
            *from_workload("evicted_reason", "preempted_by", "preempted_by_namespace", "preempted_at"),
            *from_workload("preemption_cause", "kueue_reason", "message"),
            *estimate_columns(_estimates),
            _why.text("did_you_mean", "For a name that is not found: similar ones, joined with commas.", _did_you_mean),
            _why.text(
                "found_in",
                "For a name that is not found, or not unique: the namespaces that have it, joined with commas.",
                _found_in,
                link=Link("namespace", many=True),
            ),
        ),
        lambda job: [job],
        lambda job: job,
        "namespace,job,stage,reason,summary",
    ),
    _about_a_job(
        "why-steps",
        "The trail from a Job to its Pods, in order, with every obstacle and not only the first.",
        (
            _step.number("order", "Its place in the trail, from 1.", lambda s, _: s.order),
            _step.text("step", f"One of {', '.join(f'`{step}`' for step in STEPS)}.", lambda s, _: s.step),
            _step.text("state", "`ok`, `blocked`, `waiting` or `unknown`.", lambda s, _: s.state, tones=_STATE_TONES),
            _step.text(
                "reason", "The first reason that holds at this step.", lambda s, _: s.reason, tones=REASON_TONES
            ),
            _step.text("detail", "What was found there.", lambda s, _: s.detail),
        ),
        trail,
        lambda step: step.job,
        "step,state,reason,detail",
    ),
    _about_a_job(
        "fit",
        "A waiting Job's request against its queue: one row for each pod set, flavor and resource.",
        (
            _fit.name("pod_set", "The pod set.", lambda f, _: f.row.pod_set),
            _fit.name("flavor", "The flavor; null for a resource that the queue lacks.", lambda f, _: f.row.flavor),
            _fit.text("resource", "The resource.", lambda f, _: f.row.resource),
            *(
                column.through(lambda fit: fit.row)
                for column in (
                    amount_column("pod_set_requested", "This pod set's own part.", lambda r: r.own),
                    *FIGURES,
                )
            ),
            _fit.flag(
                "fits",
                "It could have this resource in this flavor now.",
                lambda f, scoped: None if (verdict := _fit_verdict(f, scoped)) == "unknown" else verdict == "fits",
            ),
            _fit.text(
                "verdict",
                "`fits`, `short`, `too_large`, `excluded`, `not_covered` or `unknown`.",
                _fit_verdict,
                tones=_FIT_TONES,
            ),
            _fit.text(
                "detail",
                "Why the flavor is excluded.",
                lambda f, _: f"{f.row.flavor} {rejection_text(f.row.rejection)}" if f.row.rejection else None,
            ),
            _fit.flag("chosen", "This is the flavor that `why` describes.", lambda f, _: f.row.chosen),
        ),
        lambda job: [Fit(job, row) for row in job.fit],
        lambda fit: fit.job,
        "pod_set,flavor,resource,verdict,pod_set_requested,requested,available,shortfall,max_available,detail",
    ),
    _about_a_job(
        "blockers",
        "The Jobs that hold the quota or the Nodes that a Job needs, and those ahead of it.",
        (
            _blocker.name(
                "blocker",
                "The other Job; null for those of other namespaces, which share one row.",
                lambda b, scoped: scoped.job_name(b.info.workload) if b.info else None,
                link=Link("job", "blocker_namespace", "blocker_workload"),
            ),
            _blocker.text(
                "relation",
                "`holding` or `ahead`.",
                lambda b, _: b.relation,
                tones={"holding": "ok", "ahead": "waiting"},
            ),
            _blocker.number("count", "How many Workloads the row stands for.", lambda b, _: b.workloads),
            _of_blocker("namespace", "blocker_namespace"),
            _of_blocker("name", "blocker_workload", link=Link("workload", "blocker_namespace")),
            _of_blocker("reason", "blocker_reason"),
            *map(_of_blocker, ("cluster_queue", "user", "priority", "position_in_cluster_queue", "run_seconds")),
            _blocker.name("flavor", "The flavor that it holds.", lambda b, _: b.flavor),
            _blocker.text("resource", "The resource that it holds.", lambda b, _: b.resource),
            _blocker.number(
                "held", "How much of it.", lambda b, _: base_units(b.resource or "", b.amount), "base units"
            ),
        ),
        _blockers,
        lambda blocker: blocker.job,
        "blocker,blocker_namespace,relation,count,cluster_queue,priority,position_in_cluster_queue,flavor,resource,held",
    ),
)
