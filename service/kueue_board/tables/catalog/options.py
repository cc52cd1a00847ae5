"""`options`: what would make a Job start now."""

from typing import NamedTuple, get_args

from ...diagnosis.why.options import Change, Option
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.explanation import ScopedExplanation
from ...wording.options import option_detail
from ..declare import Columns, InSteps, Query, Selection, Table
from ..errors import BadQueryError
from . import dry_run, why
from .verdict import OUTCOME_TONES, SUBJECT, from_workload, victim_columns
from .workloads import NEEDS, USES

_PARAMETERS = {each.name: each for each in (*dry_run.PARAMETERS, *why.PARAMETERS)}


class OptionRow(NamedTuple):
    job: ScopedExplanation
    option: Option


def _options(scoped: ScopedState, query: Query) -> Steps[Selection[OptionRow]]:
    named = query.arguments.keys() & {"job", "workload"}
    described = sorted(query.arguments.keys() - {each.name for each in why.PARAMETERS})
    if named and described:
        raise BadQueryError(f"give either a Job's name or {described[0]}, not both")
    if not described:
        jobs = [why.find_explanation(scoped, query)]
    elif "," in query.arguments.get("namespace", ""):
        raise BadQueryError("a dry run takes one namespace")
    else:
        jobs = (yield from dry_run.dry_runs(scoped, query)).items
    rows: list[OptionRow] = []
    for job in jobs:
        yield
        rows += [OptionRow(job, option) for option in job.options if scoped.sees_all or not option.administrators_only]
    return Selection(rows)


_column = Columns[OptionRow]()
TABLES = (
    Table(
        "options",
        "Each single change that would start a waiting Job now, the smallest first. It takes the parameters of `why` "
        "or of `dry-run`.",
        (
            *(column.through(lambda row: row.job) for column in (*SUBJECT, *from_workload("local_queue"))),
            _column.text(
                "change", f"One of {', '.join(f'`{each}`' for each in get_args(Change))}.", lambda r, _: r.option.change
            ),
            _column.text(
                "value",
                "The number of Pods, the name, the taints, the selector to drop, the level, the new nominal quota or "
                "the policy. Several quotas are `resource=amount` pairs, or `flavor:resource=amount` where a "
                "resource is raised in several flavors. Null where the work budget ran out.",
                lambda r, _: r.option.value,
            ),
            _column.text("who", "Who can make the change: `user` or `administrator`.", lambda r, _: r.option.who),
            _column.text(
                "outcome",
                "`starts`, `preempts`, or `unknown` where the work budget ran out.",
                lambda r, _: r.option.prediction.outcome,
                tones=OUTCOME_TONES,
            ),
            *victim_columns(lambda row: row.job, lambda row: row.option.prediction),
            _column.text("detail", "The change in plain words.", lambda r, _: option_detail(r.job, r.option)),
        ),
        InSteps(_options),
        NEEDS,
        USES,
        lambda row, scoped: why.explanation_is_visible(row.job, scoped),
        tuple(_PARAMETERS.values()),
        brief="change,value,who,outcome,detail",
    ),
)
