"""`options`: what would make a Job start now, whether it waits already or is only described as for a dry run."""

from typing import NamedTuple, get_args
from urllib.parse import urlencode

from ...diagnosis.why.bearing import needless_kinds
from ...diagnosis.why.option_search import search_options
from ...diagnosis.why.options import Change, Option
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.options import option_detail
from ..declare import Columns, InSteps, Query, Selection, Table, held_back
from ..errors import BadQueryError
from ..resubmission import dry_run_parameters
from . import dry_run, why
from .verdict import (
    OUTCOME_TONES,
    SUBJECT,
    from_workload,
    held_back_column,
    present_outcome,
    room_column,
    victim_columns,
)
from .workloads import NEEDS, USES

_PARAMETERS = {parameter.name: parameter for parameter in (*dry_run.PARAMETERS, *why.PARAMETERS)}
_CHANGES = ", ".join(f"`{change}`" for change in get_args(Change))
_LONGEST_QUERY = 3_000
"""A longer address may not pass a proxy."""


class OptionRow(NamedTuple):
    """A row of `options`."""

    job: ScopedExplanation
    option: Option


def _options(scoped: ScopedState, query: Query) -> Steps[Selection[OptionRow]]:
    jobs = yield from _jobs_asked_about(scoped, query)
    yield from search_options(jobs)
    rows = [
        OptionRow(job, option)
        for job in jobs
        for option in job.options
        if scoped.sees_all or not option.administrators_only
    ]
    return Selection(rows, needless=needless_kinds(jobs[0]) if len(jobs) == 1 else ())


def _jobs_asked_about(scoped: ScopedState, query: Query) -> Steps[list[ScopedExplanation]]:
    """Return the explanation that `why` has, or those that `dry-run` has, by the parameters that are given."""
    of_dry_run = sorted(query.arguments.keys() - {parameter.name for parameter in why.PARAMETERS})
    if not of_dry_run:
        job = yield from why.find_explanation(scoped, query)
        return [job]
    if "job" in query.arguments or "workload" in query.arguments:
        raise BadQueryError(f"give either a Job's name or {of_dry_run[0]}, not both")
    if "," in query.arguments.get("namespace", ""):
        raise BadQueryError("a dry run takes one namespace")
    selection = yield from dry_run.dry_runs(scoped, query)
    return selection.items


def _query(row: OptionRow, scoped: ScopedState) -> str | None:
    """Return the table and the parameters that try an option, if there are any."""
    job, option = row
    present = job.info.workload
    if option.change == "quota" and len(option.nominal) == 1 and job.info.submitted and scoped.sees_all:
        (pair,) = option.nominal
        quota = {"resource": pair.resource, "flavor": pair.flavor, "nominal_quota": option.value}
        return f"what-if?{urlencode({'cluster_queue': job.info.cluster_queue, **quota})}"

    changed = option.prediction.info
    if changed is None or option.who != "user" or option.prediction.stopped:
        return None
    priority_class = option.value if option.change == "priority_class" else present.priority_class
    parameters = dry_run_parameters(changed.workload, priority_class, scoped.view)
    if parameters is None:
        return None
    if job.info.submitted:
        parameters["instead_of"] = present.name
    query = f"dry-run?{urlencode(parameters, safe=',')}"
    return query if len(query) <= _LONGEST_QUERY else None


_JOB_COLUMNS = (*SUBJECT, *from_workload("local_queue"))
_column = Columns[OptionRow]()
TABLES = (
    Table(
        name="options",
        description="Each of the single changes tried that would start a waiting Job now, the smallest first. It "
        "takes the parameters of `why` or of `dry-run`.",
        columns=(
            *(column.through(lambda row: row.job) for column in _JOB_COLUMNS),
            _column.text("change", f"One of {_CHANGES}.", lambda row, _: row.option.change),
            _column.text(
                "value",
                "The number of Pods, one Pod's lower requests as `resource=amount` pairs, the Jobs to stop, the name, "
                "the taints, the selector to drop, the level, the new nominal quota or the policy. "
                "Several quotas are `resource=amount` pairs, or `flavor:resource=amount` where a "
                "resource is raised in several flavors. Null where the work budget ran out.",
                lambda row, _: row.option.value,
            ),
            _column.text("who", "Who can make the change: `user` or `administrator`.", lambda row, _: row.option.who),
            _column.text(
                "outcome",
                "`starts`, `preempts`, `unknown` where the work budget ran out, or `waits` while Kueue is not working.",
                lambda row, scoped: present_outcome(row.option.prediction.outcome, scoped),
                tones=OUTCOME_TONES,
                bad_news=held_back,
            ),
            room_column(lambda row: row.option.node_fit),
            held_back_column(lambda row: row.option.lacks_room, lambda row: row.option.quota_refusal),
            *victim_columns(lambda row: row.job, lambda row: row.option.prediction),
            _column.text(
                "detail", "The change in plain words.", lambda row, _: option_detail(row.job, row.option), prose=True
            ),
            _column.text(
                "query",
                "What tries it, such as `dry-run?namespace=…`: under `/v1/`, or as a filled form under `/`. Null for "
                "a policy, several quotas, or Jobs to stop.",
                _query,
                prose=True,
            ),
        ),
        items=InSteps(_options),
        needs=NEEDS,
        uses=USES,
        visible=lambda row, scoped: why.explanation_is_visible(row.job, scoped),
        parameters=tuple(_PARAMETERS.values()),
        brief="change,value,who,outcome,detail",
        predicts=True,
        tenant_note=None,
        empty_note="Only some changes are tried, and only for a Job that waits. `kueue-board why` or `dry-run` says "
        "what else can be done.",
    ),
)
