"""The first page: how much waits and why, what is wrong, and the quota of each queue in its cohort tree."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...tables.reply import Row
from .context import Answer, PageContext
from .grid import Grid, grid_of
from .navigation import may_open
from .render import Page

MOST_QUEUES = 24
_MOST_NOTABLE = 4
"""Where not all queues fit: the most that are shown for each of being inactive, broken, a borrower and a lender."""
_MOST_BARS = 6
_MOST_LONGEST_WAITS = 10
_MOST_STUCK_JOBS = 10
_MOST_PROBLEMS = 4
_DEEPEST_NESTING = 8
_COHORTS_READ = 5_000
_PROBLEMS_READ = 200
_QUOTAS_READ = 100


@dataclass
class Branch:
    """A cohort, with those of its queues and child cohorts that the page shows."""

    name: str | None
    """None is for the queues in no cohort."""
    cohort: Row | None = None
    cycle: Sequence[str] = ()
    """The Cohorts whose parents lead back to it."""
    queues: list[Row] = field(default_factory=list)
    below: list["Branch"] = field(default_factory=list)


async def overview_page(page_context: PageContext) -> Page:
    totals = await page_context.ask("summary")
    reasons = await page_context.ask("summary", group_by="reason", sort="-pending")
    longest_waits = await _longest_waits(page_context)
    stuck_jobs = await _stuck_jobs(page_context)
    busiest = await page_context.ask("cluster-queues", sort="-pending,-admitted,name", limit=MOST_QUEUES)
    if busiest.error:
        # With neither the queues nor the totals, there is no page.
        totals.required()

    inactive = await page_context.ask("cluster-queues", active="false", sort="-pending", limit=_MOST_NOTABLE)
    problems = await page_context.ask_aside("problems", limit=_PROBLEMS_READ)
    broken = _errors_by_cluster_queue(problems)
    faulty = [row["name"] for row in inactive.rows]
    faulty += list(broken)[:_MOST_NOTABLE]

    queues = await _queues_to_show(page_context, busiest, faulty)
    trees = await _cohort_trees(page_context, queues)
    quotas = {}
    for queue in queues:
        quotas[queue["name"]] = await _fullest_quotas(page_context, queue["name"])
    gpus = await _gpu_capacity(page_context)

    content = {
        "totals": totals,
        "reasons": reasons,
        "longest": longest_waits,
        "stuck": stuck_jobs,
        "gpus": gpus,
        "problems": replace(problems, rows=problems.rows[:_MOST_PROBLEMS]),
        "broken": broken,
        "queues": busiest,
        "inactive": inactive,
        "trees": trees,
        "quotas": quotas,
    }
    return Page("overview", "Overview", content)


async def _longest_waits(page_context: PageContext) -> Grid:
    answer = await page_context.ask("pending-workloads", sort="-wait_seconds", limit=_MOST_LONGEST_WAITS)
    columns = ["job", "namespace", "reason", "wait_seconds"]
    if any(row["eta_seconds"] is not None for row in answer.rows):
        columns.append("eta_seconds")
    return grid_of("Waiting longest", answer, columns)


async def _stuck_jobs(page_context: PageContext) -> Grid:
    answer = await page_context.ask("jobs", stuck="true", sort="created", limit=_MOST_STUCK_JOBS)
    return grid_of("Stuck Jobs", answer, ["job", "namespace", "reason", "created"])


def _errors_by_cluster_queue(problems: Answer) -> dict[str, str]:
    """Return the code of an error for each ClusterQueue that has one."""
    codes = {}
    for row in problems.rows:
        if row["severity"] == "error" and row["kind"] == "ClusterQueue":
            codes[row["name"]] = row["code"]
    return codes


async def _queues_to_show(page_context: PageContext, busiest: Answer, faulty: Sequence[str]) -> Sequence[Row]:
    """Return all the queues if they fit. Else take some that are faulty, borrow or lend, and then the busiest."""
    if not busiest.meta.get("truncated"):
        return busiest.rows
    names = list(faulty)
    names += await _queues_with_most(page_context, "borrowed", share="borrowed_share")
    names += await _queues_with_most(page_context, "lent", share="lent_share")
    names += [row["name"] for row in busiest.rows]
    chosen = list(dict.fromkeys(names))[:MOST_QUEUES]
    name_filters = [("name", name) for name in chosen]
    answer = await page_context.ask("cluster-queues", [*busiest.pairs, *name_filters])
    return answer.rows


async def _queues_with_most(page_context: PageContext, amount: str, share: str) -> list[str]:
    """Return the few ClusterQueues with the most of an amount in `quotas`, where that is not zero.

    Amounts of different resources do not compare. GPUs come first by their number, and the rest by their share.
    """
    query = {"columns": f"cluster_queue,{amount}", "limit": _QUOTAS_READ}
    gpus = await page_context.ask("quotas", is_gpu="true", sort=f"-{amount}", **query)
    others = await page_context.ask("quotas", is_gpu="false", sort=f"-{share},-{amount}", **query)
    names = [row["cluster_queue"] for row in (*gpus.rows, *others.rows) if row[amount]]
    return list(dict.fromkeys(names))[:_MOST_NOTABLE]


async def _fullest_quotas(page_context: PageContext, cluster_queue: str) -> Answer:
    """Return those of a queue's quotas that get a bar."""
    answer = await page_context.ask(
        "quotas",
        cluster_queue=cluster_queue,
        columns="flavor,resource,is_gpu,nominal,reserved,lent,utilization",
        sort="-borrowed_share,-utilization,-is_gpu",
        limit=_QUOTAS_READ,
    )
    fullest = sorted(answer.rows, key=_fullness, reverse=True)[:_MOST_BARS]
    truncated = len(fullest) < answer.meta.get("total", 0)
    return replace(answer, rows=fullest, meta={**answer.meta, "truncated": truncated})


def _fullness(quota: Row) -> tuple[bool, bool, float, bool]:
    """Return a sort key by which full quotas are the greatest, and then GPUs in use. What is lent counts as used."""
    taken = (quota["reserved"] or 0) + (quota["lent"] or 0)
    if not taken:
        return False, False, 0, quota["is_gpu"] and bool(quota["nominal"])
    share = taken / quota["nominal"] if quota["nominal"] else math.inf
    return share >= 1, quota["is_gpu"], share, True


async def _gpu_capacity(page_context: PageContext) -> Answer | None:
    if not may_open("capacity", page_context.sees_all):
        return None
    most_idle_first = "-idle_while_waiting,-allocatable"
    return await page_context.ask_aside("capacity", is_gpu="true", sort=most_idle_first, limit=_MOST_BARS)


async def _cohort_trees(page_context: PageContext, queues: Sequence[Row]) -> list[Branch]:
    """Return the cohorts above these queues, in the order of the queues. Those in a cycle are not nested."""
    if not queues:
        return []
    answer = await page_context.ask("cohorts", columns="name,parent,pending,admitted", limit=_COHORTS_READ)
    cohorts = {row["name"]: row for row in answer.rows}
    branches: dict[str | None, Branch] = {}
    roots = []

    def branch_of(name: str | None, depth: int) -> Branch:
        """Return a cohort's branch. A new one is put under its parent's, which is made too if need be."""
        if name in branches:
            return branches[name]
        branch = Branch(name, cohorts.get(name), _cycle_through(name, cohorts))
        branches[name] = branch
        parent = branch.cohort["parent"] if branch.cohort else None
        if parent is None or branch.cycle or depth >= _DEEPEST_NESTING:
            roots.append(branch)
        else:
            branch_of(parent, depth + 1).below.append(branch)
        return branch

    for queue in queues:
        branch_of(queue["cohort"], 0).queues.append(queue)
    # The queues in no cohort come last.
    return sorted(roots, key=lambda branch: branch.name is None)


def _cycle_through(name: str | None, cohorts: Mapping[str | None, Row]) -> list[str]:
    """Return a Cohort and its ancestors if their parents lead back to it, and else nothing."""
    visited: dict[str, None] = {}
    current = name
    while current and current in cohorts and current not in visited:
        visited[current] = None
        current = cohorts[current]["parent"]
    return list(visited) if current == name else []
