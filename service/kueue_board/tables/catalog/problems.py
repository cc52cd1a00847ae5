"""`problems`: what is wrong with the set-up."""

from collections.abc import Iterator
from typing import Any

from ...diagnosis.admin.problems import find_problems
from ...diagnosis.admin.problems.codes import Problem, ProblemCode, most_urgent_first
from ...diagnosis.admin.problems.queues import QueueProblems
from ...diagnosis.admin.problems.references import provisioning_config_of
from ...diagnosis.cache.multikueue import groups_of
from ...model import kinds
from ...model.errors import excerpt
from ...model.kinds import Kind
from ...model.steps import Steps
from ...model.view import View
from ...scope import ScopedState
from ...wording.problems import word_problem
from ...wording.units import listing
from ..declare import Columns, InSteps, Link, Parameter, Query, Selection, Table
from ..errors import BadQueryError

QUEUE_KINDS = ("LocalQueue", "ClusterQueue")


def problems_of(scoped: ScopedState) -> Steps[list[Problem]]:
    """Return the problems of the whole cluster. The tables and the metrics share one scan of each state."""
    return scoped.memo.get("problems", lambda: find_problems(scoped.cluster))


def _unchecked_kinds(view: View) -> Iterator[str]:
    """Yield the kinds that others refer to and that are not there to check against, where no other note says so."""
    queues = list(view.all(kinds.CLUSTER_QUEUES))
    unjudged_checks = [check for check in view.all(kinds.ADMISSION_CHECKS) if check.active is None]
    referred_to: dict[Kind[Any], object] = {
        kinds.FLAVORS: queues,
        kinds.TOPOLOGIES: any(flavor.topology for flavor in view.all(kinds.FLAVORS)),
        kinds.ADMISSION_CHECKS: any(queue.checks for queue in queues),
        kinds.PROVISIONING_CONFIGS: any(map(provisioning_config_of, unjudged_checks)),
        kinds.WORKER_GROUPS: groups_of(view, view.of(kinds.ADMISSION_CHECKS)),
        kinds.WORKER_CLUSTERS: view.of(kinds.WORKER_GROUPS),
        kinds.NAMESPACES: any(queue.namespace_selector for queue in queues),
        kinds.NODES: queues,
        kinds.CONFIG: any(queue.weight != 1 or queue.orders_by_usage for queue in queues),
    }
    for kind, needed in referred_to.items():
        status = view.source_status(kind)
        if needed and status and not status.loaded and (status.state == "absent" or kind.add_on):
            yield kind.title


def _doubts_about_kueue(scoped: ScopedState) -> Iterator[str]:
    """Yield a sentence if Kueue's visibility API is silent, and nothing tells whether it is only switched off."""
    visibility = scoped.view.source_status(kinds.VISIBILITY)
    if visibility and visibility.silent and scoped.cluster.health.working is None:
        yield "Kueue's visibility API does not answer, and nothing else shows that Kueue works."


def _on_queues(kind: str, problems: list[Problem], scoped: ScopedState, query: Query) -> Steps[list[Problem]]:
    """Return the problems of the queues of one kind: their own, and those of the objects behind them."""
    behind = QueueProblems(scoped.cluster, problems)
    found = [problem for problem in problems if problem.code is ProblemCode.KUEUE_NOT_WORKING]
    if kind == "LocalQueue":
        found += [problem for problem in problems if problem.kind == kind]
        for namespace in scoped.namespaces(query.named("namespace")):
            found += behind.on_local_queues(namespace)
            yield
    else:
        for name in scoped.cluster.queues:
            if name and scoped.sees_object(kind, name):
                found += behind.on_cluster_queue(name)
                yield
        # A queue's other faults, such as a limit without effect, rest on what a tenant may not learn.
        if scoped.sees_all:
            found = [problem for problem in found if problem.kind != kind or problem.origin]
            found += [problem for problem in problems if problem.kind == kind]
    return sorted(found, key=most_urgent_first)


def _select(scoped: ScopedState, query: Query) -> Steps[Selection[Problem]]:
    kind = query.arguments.get("on", None if scoped.sees_all else "LocalQueue")
    if kind and kind not in QUEUE_KINDS:
        raise BadQueryError(f"on cannot be {excerpt(kind)}; choose from: {', '.join(QUEUE_KINDS)}")
    problems = yield from problems_of(scoped)
    if kind:
        problems = yield from _on_queues(kind, problems, scoped, query)
    notes = list(_doubts_about_kueue(scoped))
    unchecked = list(_unchecked_kinds(scoped.view))
    if not unchecked or not scoped.sees_all:
        return Selection(problems, notes)
    cause = "are not in the files" if scoped.view.from_files else "cannot be read"
    notes.append(f"{listing(unchecked, most=10)} {cause}, so what depends on them is not checked.")
    return Selection(problems, notes)


def _is_visible(problem: Problem, scoped: ScopedState) -> bool:
    if problem.code is ProblemCode.KUEUE_NOT_WORKING:
        return True
    if problem.kind == "ClusterQueue":
        return scoped.sees_object(problem.kind, problem.name)
    return problem.kind == "LocalQueue" and scoped.sees(problem.namespace)


_column = Columns[Problem]()
PROBLEMS = Table(
    "problems",
    "One row for each fault in the set-up, on the object to change, whether or not a Job has run into it. Errors come "
    "first. A tenant gets what spoils its own LocalQueues, reported on those, and that Kueue is not working.",
    (
        _column.text(
            "severity",
            "`error` if a queue cannot work as it is; else `warning`.",
            lambda problem, _: problem.severity,
            tones={"error": "blocked", "warning": "waiting"},
        ),
        _column.name(
            "code", "The stable code of the problem.", lambda problem, _: problem.code.value, codes=tuple(ProblemCode)
        ),
        _column.text(
            "kind", "The kind of the object to change, or of the queue that it spoils.", lambda problem, _: problem.kind
        ),
        _column.name(
            "namespace",
            "Its namespace, for a LocalQueue.",
            lambda problem, _: problem.namespace or None,
            link=Link("namespace"),
        ),
        _column.name("name", "Its name.", lambda problem, _: problem.name, link=Link("object")),
        _column.text("summary", "What is wrong.", lambda problem, scoped: word_problem(problem, scoped)[0], prose=True),
        _column.text(
            "action",
            "What to do. A command is between backticks.",
            lambda problem, scoped: word_problem(problem, scoped)[1],
            brief=True,
            prose=True,
            has_commands=True,
        ),
    ),
    InSteps(_select),
    (kinds.CLUSTER_QUEUES, kinds.LOCAL_QUEUES),
    (
        kinds.COHORTS,
        kinds.FLAVORS,
        kinds.TOPOLOGIES,
        kinds.ADMISSION_CHECKS,
        kinds.PROVISIONING_CONFIGS,
        kinds.WORKER_GROUPS,
        kinds.WORKER_CLUSTERS,
        kinds.NAMESPACES,
        kinds.NODES,
        kinds.CONFIG,
    ),
    _is_visible,
    parameters=(
        Parameter(
            "on",
            "`LocalQueue` or `ClusterQueue`: give the problems of such queues, with each fault behind a queue that "
            "keeps its Jobs from running. A tenant's default is `LocalQueue`.",
        ),
    ),
    keeps_order=True,
    brief="severity,code,kind,namespace,name,summary",
)
