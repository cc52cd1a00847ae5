"""`problems`: what is wrong with the set-up."""

from collections.abc import Iterator

from ...diagnosis.admin.problems import find_problems
from ...diagnosis.admin.problems.codes import Problem
from ...diagnosis.admin.problems.validation import SETUP_KINDS
from ...diagnosis.cache.multikueue import groups_of
from ...model import kinds
from ...model.steps import Steps
from ...scope import ScopedState
from ...wording.problems import word_problem
from ...wording.units import listing
from ..declare import Columns, InSteps, Query, Selection, Table


def _unchecked(scoped: ScopedState) -> Iterator[str]:
    """The kinds that others refer to, and of whose absence nothing else is said."""
    view = scoped.view
    queues, flavors = [*view.all(kinds.CLUSTER_QUEUES)], [*view.all(kinds.FLAVORS)]
    referred_to = (
        (kinds.FLAVORS, queues),
        (kinds.TOPOLOGIES, any(each.topology for each in flavors)),
        (kinds.ADMISSION_CHECKS, any(each.checks for each in queues)),
        (kinds.WORKER_GROUPS, groups_of(view, view.of(kinds.ADMISSION_CHECKS))),
        (kinds.WORKER_CLUSTERS, view.of(kinds.WORKER_GROUPS)),
        (kinds.NAMESPACES, any(each.namespace_selector for each in queues)),
        (kinds.NODES, queues),
        (kinds.CONFIG, any(each.weight != 1 or each.orders_by_usage for each in queues)),
    )
    for kind, needed in referred_to:
        status = view.source_status(kind)
        if needed and status and not status.loaded and (status.state == "absent" or kind.add_on):
            yield kind.title


def _select(scoped: ScopedState, _: Query) -> Steps[Selection[Problem]]:
    problems = yield from find_problems(scoped.cluster)
    unchecked = listing(_unchecked(scoped), most=10) if scoped.sees_all else ""
    cause = "are not in the files" if scoped.view.from_files else "cannot be read"
    return Selection(problems, [f"{unchecked} {cause}, so what depends on them is not checked."] if unchecked else [])


_column = Columns[Problem]()
PROBLEMS = Table(
    "problems",
    "One row for each fault in the set-up, on the object to change, whether or not a Job has run into it. Errors come "
    "first. A tenant gets those of its own LocalQueues.",
    (
        _column.text(
            "severity",
            "`error` if a queue cannot work as it is; else `warning`.",
            lambda p, _: p.severity,
            tones={"error": "blocked", "warning": "waiting"},
        ),
        _column.name("code", "The stable code of the problem.", lambda p, _: p.code.value),
        _column.text("kind", "The kind of the object to change.", lambda p, _: p.kind),
        _column.name("namespace", "Its namespace, for a LocalQueue.", lambda p, _: p.namespace or None),
        _column.name("name", "Its name.", lambda p, _: p.name),
        _column.text("summary", "What is wrong.", lambda p, scoped: word_problem(p, scoped)[0]),
        _column.text("action", "What to do.", lambda p, scoped: word_problem(p, scoped)[1], brief=True),
    ),
    InSteps(_select),
    (kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES),
    (*SETUP_KINDS[2:], kinds.NAMESPACES, kinds.NODES, kinds.CONFIG),
    lambda problem, scoped: problem.kind == "LocalQueue" and scoped.sees(problem.namespace),
    brief="severity,code,kind,namespace,name,summary",
)
