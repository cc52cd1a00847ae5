"""`why`, `why-steps`, `fit` and `blockers`: four views of one Job's explanation, which they share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Unpack, get_args

from ...diagnosis.cache.workload import WorkloadInfo
from ...diagnosis.reasons.codes import STEPS, Cause, Reason, Tone
from ...diagnosis.reasons.fit import FitRow
from ...diagnosis.why.bearing import needless_kinds
from ...diagnosis.why.blockers import Location, Locator, holders
from ...diagnosis.why.option_search import search_options
from ...diagnosis.why.preparation import prepare
from ...diagnosis.why.progress import has_succeeded, is_running
from ...diagnosis.why.stuck import subject_is_stuck
from ...diagnosis.why.subject import Question, SearchedNamespaces, find_subject
from ...forecast import Basis, Estimate
from ...model import kinds
from ...model.kubectl_names import split_kind
from ...model.quantity import base_units
from ...model.queues import FlavorResource
from ...model.steps import Steps, collect
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.job import near_jobs
from ...wording.quota import rejection_text
from ...wording.trail import TrailStep, trail
from ..declare import (
    REASON_DISPLAY,
    Column,
    Columns,
    Display,
    InSteps,
    Item,
    Link,
    Parameter,
    Query,
    Selection,
    Table,
    joined,
)
from ..deleted_jobs import find_deleted
from ..past import namespaces_asked
from . import safety
from .estimates import estimate_columns
from .verdict import ACTION, FIGURES, SUBJECT, VERDICT, amount_column, from_workload, needs_options
from .workloads import NEEDS, USES, WORKLOADS

PARAMETERS = (
    Parameter("namespace", "The Job's namespace. Without it, the name must be unique.", is_list=True),
    Parameter("job", "The name that was submitted, or that of a child Job or Pod. It may be `job.batch/NAME`."),
    Parameter("workload", "A Workload's name, in place of `job`."),
    Parameter("job_kind", "Settles a clash of names, such as a Job and a JobSet."),
)


def find_explanation(scoped: ScopedState, query: Query) -> Steps[ScopedExplanation]:
    """Return the explanation of the Job that a query names. It is made once for each state and scope."""
    arguments = query.arguments
    kind_in_name, name = split_kind(arguments.get("workload") or arguments.get("job", ""))
    question = Question(
        name=name,
        kind=arguments.get("job_kind") or kind_in_name,
        names_a_workload="workload" in arguments,
        namespace=arguments.get("namespace", ""),
    )

    def explain() -> Steps[ScopedExplanation]:
        namespaces = _namespaces_to_search(scoped, query.named("namespace"))
        subject, findings = find_subject(scoped.cluster, question, namespaces)
        yield
        if name and any(finding.reason is Reason.NOT_FOUND for finding in findings):
            deleted = yield from find_deleted(scoped, question, namespaces_asked(scoped, query))
            subject, findings = deleted or (subject, findings)
        job = ScopedExplanation(scoped.cluster, subject, findings, scoped)
        yield from prepare(job)
        yield from safety.read_similar_runs([job])
        return job

    return scoped.memo.get(("explanation", scoped.scope, question), explain)


def _namespaces_to_search(scoped: ScopedState, asked: frozenset[str] | None) -> SearchedNamespaces:
    """Return where to look for a name, among the namespaces that the caller may see."""
    watched = scoped.view.source_statuses[kinds.WORKLOADS]
    in_question = asked or scoped.scope.namespaces or watched
    return SearchedNamespaces(
        asked=scoped.namespaces(asked),
        must_be_read=[namespace for namespace in in_question if scoped.sees(namespace)],
        others=[namespace for namespace in scoped.namespaces() if asked and namespace not in asked],
    )


def explanation_is_visible(job: ScopedExplanation, scoped: ScopedState) -> bool:
    """Return whether a tenant may see it. That a name was not found tells nothing of any namespace."""
    not_found = job.subject.info is None and job.subject.finding is None
    return not_found or scoped.sees(job.subject.namespace)


def _table_about_a_job(
    name: str,
    description: str,
    columns: tuple[Column[Item], ...],
    items_of: Callable[[ScopedExplanation], Iterable[Item]],
    explanation_of: Callable[[Item], ScopedExplanation],
    brief: str,
) -> Table[Item]:
    """Return a table whose items are made from the explanation of the Job that its parameters name."""

    def select(scoped: ScopedState, query: Query) -> Steps[Selection[Item]]:
        job = yield from find_explanation(scoped, query)
        if needs_options(query):
            yield from search_options([job])
        items = yield from collect(items_of(job))
        return Selection(items, needless=needless_kinds(job))

    subject_columns = [column.through(explanation_of) for column in SUBJECT]
    return Table(
        name=name,
        description=description,
        columns=(*subject_columns, *columns),
        items=InSteps(select),
        needs=NEEDS,
        uses=USES,
        visible=lambda item, scoped: explanation_is_visible(explanation_of(item), scoped),
        parameters=PARAMETERS,
        brief=brief,
        predicts=True,
        tenant_note=None,
        reads_columns=ACTION in columns,
    )


# why


def _estimate(job: ScopedExplanation, scoped: ScopedState) -> Estimate:
    if job.subject.info is None:
        return Estimate(Basis.NOT_WAITING)
    if job.lacks_nodes and not job.never_starts:
        return Estimate(Basis.NO_NODES)
    if job.disagreement:
        return Estimate(Basis.DISPUTED)
    return scoped.forecast.estimate(scoped.cluster, job.info)


def _estimates(jobs: Sequence[ScopedExplanation], scoped: ScopedState) -> list[Estimate]:
    return [_estimate(job, scoped) for job in jobs]


def _did_you_mean(job: ScopedExplanation, _: ScopedState) -> str | None:
    if job.reason is not Reason.NOT_FOUND or not job.subject.name:
        return None
    return ", ".join(near_jobs(job.subject.name, job.findings[0])) or None


def _found_in(job: ScopedExplanation, _: ScopedState) -> str | None:
    finding = job.findings[0]
    namespaces = finding.names if finding.cause is Cause.NAME_IN_SEVERAL_NAMESPACES else finding.elsewhere
    return ", ".join(namespaces) or None


_why = Columns[ScopedExplanation]()
_WHY = _table_about_a_job(
    name="why",
    description="One row: why a Job waits, what to do about it, and when it may start.",
    columns=(
        *VERDICT,
        _why.flag(
            "stuck", WORKLOADS.by_name["stuck"].description, lambda job, _: subject_is_stuck(job.cluster, job.subject)
        ),
        _why.flag(
            "running",
            "Its Pods run, by what they or their Job report; null if nothing tells.",
            lambda job, _: is_running(job),
        ),
        _why.flag("succeeded", "It finished well; null until it has finished.", lambda job, _: has_succeeded(job)),
        _why.time("reason_since", WORKLOADS.by_name["reason_since"].description, lambda job, _: job.since),
        *from_workload("worker_cluster"),
        *from_workload("status", "position_in_cluster_queue", "position_in_local_queue", "wait_seconds"),
        *from_workload("evicted_reason", "preempted_by", "preempted_by_namespace", "preempted_at"),
        *from_workload("preemption_cause", "kueue_reason", "message"),
        *safety.JOB_COLUMNS,
        *safety.RUNNING_JOB_COLUMNS,
        *estimate_columns(_estimates),
        _why.text(
            "did_you_mean",
            "For a name that is not found: similar ones, joined with commas.",
            _did_you_mean,
            is_list=True,
        ),
        _why.text(
            "found_in",
            "For a name that is not found, or not unique: the namespaces that have it, joined with commas.",
            _found_in,
            link=Link("namesake", many=True),
        ),
    ),
    items_of=lambda job: [job],
    explanation_of=lambda job: job,
    brief="namespace,job,stage,reason,summary",
)


# why-steps

_STEP_NAMES = ", ".join(f"`{step}`" for step in STEPS)
_STATE_TONES: dict[str, Tone] = {tone: tone for tone in get_args(Tone)}
_step = Columns[TrailStep]()
_WHY_STEPS = _table_about_a_job(
    name="why-steps",
    description="The trail from a Job to its Pods, in order, with every obstacle and not only the first.",
    columns=(
        _step.number("order", "Its place in the trail, from 1.", lambda step, _: step.order),
        _step.text("step", f"One of {_STEP_NAMES}.", lambda step, _: step.step),
        _step.text("state", "`ok`, `blocked`, `waiting` or `unknown`.", lambda step, _: step.state, tones=_STATE_TONES),
        _step.text(
            "reason", "The first reason that holds at this step.", lambda step, _: step.reason, **REASON_DISPLAY
        ),
        _step.text("detail", "What was found there.", lambda step, _: step.detail, prose=True),
    ),
    items_of=trail,
    explanation_of=lambda step: step.job,
    brief="step,state,reason,detail",
)


# fit


class Fit(NamedTuple):
    """A row of `fit`."""

    job: ScopedExplanation
    row: FitRow


def _fit_verdict(fit: Fit, _: ScopedState) -> str:
    row = fit.row
    if row.flavor is None:
        return "not_covered"
    if row.rejection:
        return "excluded"
    if row.exceeds:
        return "too_large"
    if row.shortfall is None:
        return "unknown"
    return "short" if row.shortfall else "fits"


def _fits(fit: Fit, scoped: ScopedState) -> bool | None:
    verdict = _fit_verdict(fit, scoped)
    return None if verdict == "unknown" else verdict == "fits"


def _exclusion(fit: Fit, _: ScopedState) -> str | None:
    if not fit.row.rejection:
        return None
    return f"{fit.row.flavor} {rejection_text(fit.row.rejection)}"


_FIT_TONES: dict[str, Tone] = {
    "fits": "ok",
    "short": "waiting",
    "too_large": "blocked",
    "not_covered": "blocked",
    "excluded": "unknown",
    "unknown": "unknown",
}
_FIT_AMOUNTS = (amount_column("pod_set_requested", "This pod set's own part.", lambda row: row.own), *FIGURES)
_fit = Columns[Fit]()
_FIT = _table_about_a_job(
    name="fit",
    description="A waiting Job's request against its queue: one row for each pod set, flavor and resource.",
    columns=(
        _fit.name("pod_set", "The pod set.", lambda fit, _: fit.row.pod_set),
        _fit.name(
            "flavor",
            "The flavor; null for a resource that the queue lacks.",
            lambda fit, _: fit.row.flavor,
            link=Link("flavor"),
        ),
        _fit.text("resource", "The resource.", lambda fit, _: fit.row.resource),
        *(column.through(lambda fit: fit.row) for column in _FIT_AMOUNTS),
        _fit.flag("fits", "It could have this resource in this flavor now.", _fits),
        _fit.text(
            "verdict",
            "`fits`, `short`, `too_large`, `excluded`, `not_covered` or `unknown`.",
            _fit_verdict,
            tones=_FIT_TONES,
        ),
        _fit.text("detail", "Why the flavor is excluded.", _exclusion, prose=True),
        _fit.flag("chosen", "This is the flavor that `why` describes.", lambda fit, _: fit.row.chosen),
    ),
    items_of=lambda job: [Fit(job, row) for row in job.fit],
    explanation_of=lambda fit: fit.job,
    brief="pod_set,flavor,resource,verdict,pod_set_requested,requested,available,shortfall,max_available,detail",
)


# blockers


class Blocker(NamedTuple):
    """A row of `blockers`."""

    job: ScopedExplanation
    relation: str
    info: WorkloadInfo | None
    """None stands for all those of other namespaces."""
    workloads: int
    flavor: str | None = None
    resource: str | None = None
    amount: int | None = None
    location: Location | None = None


def _blockers(job: ScopedExplanation) -> Iterator[Blocker]:
    """Yield the rows with what decides first: behind the head of a StrictFIFO queue, that is the head."""
    if not (job.waits_for_quota and job.info.cluster_queue):
        return
    if job.reason is Reason.BLOCKED_BY_HEAD:
        yield from _ahead(job)
        yield from _holding(job)
    else:
        yield from _holding(job)
        yield from _ahead(job)


def _holding(job: ScopedExplanation) -> Iterator[Blocker]:
    """Yield, for each flavor and resource, a row for each holder that the caller may see and one for the others."""
    hidden_workloads: Counter[FlavorResource] = Counter()
    hidden_amounts: Counter[FlavorResource] = Counter()
    locator = Locator(job) if job.scoped.sees_all else None
    for holder in holders(job):
        info, pair, amount = holder
        if job.scoped.sees(info.workload.namespace):
            location = locator.locate(holder) if locator else None
            yield Blocker(job, "holding", info, 1, pair.flavor, pair.resource, amount, location)
        else:
            hidden_workloads[pair] += 1
            hidden_amounts[pair] += amount
    for pair, amount in hidden_amounts.items():
        yield Blocker(job, "holding", None, hidden_workloads[pair], pair.flavor, pair.resource, amount)


def _ahead(job: ScopedExplanation) -> Iterator[Blocker]:
    """Yield a row for each Workload ahead that the caller may see, and one for all the others."""
    hidden_workloads = sum(not job.scoped.sees(info.workload.namespace) for info in job.ahead)
    hidden = [Blocker(job, "ahead", None, hidden_workloads)] if hidden_workloads else []
    head = job.findings[0].other if job.reason is Reason.BLOCKED_BY_HEAD else None
    head_is_hidden = head is not None and not job.scoped.sees(head.namespace)
    if head_is_hidden:
        yield from hidden
    for info in job.ahead:
        if job.scoped.sees(info.workload.namespace):
            yield Blocker(job, "ahead", info, 1)
    if not head_is_hidden:
        yield from hidden


def _of_blocker(name: str, renamed: str | None = None, **display: Unpack[Display]) -> Column[Blocker]:
    """Return a column of `workloads`, for the blocking Workload."""
    column: Column[Blocker] = WORKLOADS.by_name[name].through(lambda blocker: blocker.info)
    return column.renamed(renamed, **display) if renamed else column


_blocker = Columns[Blocker]()
_BLOCKERS = _table_about_a_job(
    name="blockers",
    description="The Jobs that hold the quota or the Nodes that a Job needs, once for each resource that it is short "
    "of, and those ahead of it.",
    columns=(
        _blocker.name(
            "blocker",
            "The other Job; null for those of other namespaces, which share one row.",
            lambda blocker, scoped: scoped.job_name(blocker.info.workload) if blocker.info else None,
            link=Link("job", "blocker_namespace", "blocker_workload"),
            place="always",
            if_null=lambda row: f"{row['count']:,} in other namespaces",
        ),
        _blocker.text(
            "relation",
            "`holding` or `ahead`.",
            lambda blocker, _: blocker.relation,
            tones={"holding": "ok", "ahead": "waiting"},
        ),
        _blocker.number("count", "How many Workloads the row stands for.", lambda blocker, _: blocker.workloads),
        _of_blocker("namespace", "blocker_namespace"),
        _of_blocker("name", "blocker_workload", link=Link("workload", "blocker_namespace")),
        _of_blocker("reason", "blocker_reason"),
        _of_blocker("cluster_queue"),
        _of_blocker("user"),
        _of_blocker("priority"),
        _of_blocker("position_in_cluster_queue"),
        _of_blocker("run_seconds"),
        _blocker.name("flavor", "The flavor that it holds.", lambda blocker, _: blocker.flavor, link=Link("flavor")),
        _blocker.text("resource", "The resource that it holds.", lambda blocker, _: blocker.resource),
        _blocker.number(
            "held",
            "How much of it.",
            lambda blocker, _: base_units(blocker.resource or "", blocker.amount),
            "base units",
        ),
        _blocker.text(
            "domains",
            "The topology domains in which it is in the way, at the level that the Job requires, or else the one above "
            "the Node. Only for administrators.",
            lambda blocker, _: joined(blocker.location.domains) if blocker.location else None,
            is_list=True,
        ),
        _blocker.text(
            "nodes",
            "The Nodes on which it is in the way. Only for administrators.",
            lambda blocker, _: joined(blocker.location.nodes) if blocker.location else None,
            link=Link("node", many=True),
        ),
    ),
    items_of=_blockers,
    explanation_of=lambda blocker: blocker.job,
    brief="blocker,blocker_namespace,relation,count,cluster_queue,priority,position_in_cluster_queue,flavor,resource,"
    "held,domains,nodes",
)

TABLES = (_WHY, _WHY_STEPS, _FIT, _BLOCKERS)
