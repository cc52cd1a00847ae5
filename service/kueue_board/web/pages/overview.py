"""The first page: how much waits and why, what is wrong, and the quota of each queue in its cohort tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...tables.reply import Row
from .context import Answer, PageContext
from .grid import grid_of
from .navigation import may_open
from .render import Page

MOST_QUEUES = 24
_MOST_OF_A_KIND = 4
_MOST_BARS = 6
_MOST_COHORTS = 5_000
_DEEPEST = 8
_LONGEST_WAITS = 10
_MOST_PROBLEMS, _PROBLEMS_READ = 4, 200
_QUOTA_COLUMNS = "flavor,resource,nominal,reserved,lent,utilization"


@dataclass
class Branch:
    name: str | None
    """None is for the queues in no cohort."""
    cohort: Row | None = None
    cycle: Sequence[str] = ()
    """The Cohorts whose parents lead back to it."""
    queues: list[Row] = field(default_factory=list)
    below: list["Branch"] = field(default_factory=list)


def _cycle_of(name: str | None, known: Mapping[str | None, Row]) -> list[str]:
    line: dict[str, None] = {}
    above = name
    while above in known and above and above not in line:
        line[above] = None
        above = known[above]["parent"]
    return [*line] if above == name else []


def cohort_trees(queues: Sequence[Row], cohorts: Sequence[Row]) -> list[Branch]:
    """The cohorts above these queues, in the order of the queues. Those in a cycle are not nested."""
    known = {row["name"]: row for row in cohorts}
    branches: dict[str | None, Branch] = {}
    roots = []

    def branch_of(name: str | None, depth: int) -> Branch:
        if name not in branches:
            branch = branches[name] = Branch(name, known.get(name), _cycle_of(name, known))
            parent = branch.cohort["parent"] if branch.cohort else None
            if parent is None or branch.cycle or depth >= _DEEPEST:
                roots.append(branch)
            else:
                branch_of(parent, depth + 1).below.append(branch)
        return branches[name]

    for queue in queues:
        branch_of(queue["cohort"], 0).queues.append(queue)
    return sorted(roots, key=lambda branch: branch.name is None)


async def _notable_queues(page_context: PageContext, busiest: Answer, faulty: Sequence[str]) -> Sequence[Row]:
    """Where not all fit: some that are faulty, borrow or lend, however idle, and then the busiest."""
    if not busiest.meta.get("truncated"):
        return busiest.rows
    names = [*faulty]
    for column in ("borrowed_share", "lent"):
        quotas = await page_context.ask("quotas", sort=f"-{column}", columns=f"cluster_queue,{column}", limit=100)
        names += [*dict.fromkeys(row["cluster_queue"] for row in quotas.rows if row[column])][:_MOST_OF_A_KIND]
    chosen = [*dict.fromkeys((*names, *(row["name"] for row in busiest.rows)))][:MOST_QUEUES]
    return (await page_context.ask("cluster-queues", [*busiest.pairs, *(("name", name) for name in chosen)])).rows


async def overview_page(page_context: PageContext) -> Page:
    totals = await page_context.ask("summary")
    reasons = await page_context.ask("summary", group_by="reason", sort="-pending")
    longest = await page_context.ask("pending-workloads", sort="-wait_seconds", limit=_LONGEST_WAITS)
    queues = await page_context.ask("cluster-queues", sort="-pending,-admitted,name", limit=MOST_QUEUES)
    if queues.error:
        totals.required()
    inactive = await page_context.ask("cluster-queues", active="false", sort="-pending", limit=_MOST_OF_A_KIND)
    problems = await page_context.ask_aside("problems", limit=_PROBLEMS_READ)
    errors = (row for row in problems.rows if (row["severity"], row["kind"]) == ("error", "ClusterQueue"))
    broken = {row["name"]: row["code"] for row in errors}
    faulty = [*(row["name"] for row in inactive.rows), *[*broken][:_MOST_OF_A_KIND]]
    shown = await _notable_queues(page_context, queues, faulty)
    trees: list[Branch] = []
    quotas: dict[str, Answer] = {}
    if shown:
        cohorts = await page_context.ask("cohorts", columns="name,parent,pending,admitted", limit=_MOST_COHORTS)
        trees = cohort_trees(shown, cohorts.rows)
    for name in (row["name"] for row in shown):
        quotas[name] = await page_context.ask(
            "quotas",
            cluster_queue=name,
            columns=_QUOTA_COLUMNS,
            sort="-borrowed_share,-lent,-utilization,-reserved",
            limit=_MOST_BARS,
        )
    gpus = None
    if may_open("capacity", page_context.sees_all):
        order = "-idle_while_waiting,-allocatable"
        gpus = await page_context.ask_aside("capacity", is_gpu="true", sort=order, limit=_MOST_BARS)
    estimated = ["eta_seconds"] if any(row["eta_seconds"] is not None for row in longest.rows) else []
    content = {
        "totals": totals,
        "reasons": reasons,
        "longest": grid_of("Waiting longest", longest, ["job", "namespace", "reason", "wait_seconds", *estimated]),
        "gpus": gpus,
        "problems": replace(problems, rows=problems.rows[:_MOST_PROBLEMS]),
        "broken": broken,
        "queues": queues,
        "inactive": inactive,
        "trees": trees,
        "quotas": quotas,
    }
    return Page("overview", "Overview", content)
