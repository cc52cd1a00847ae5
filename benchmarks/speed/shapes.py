"""`python -m benchmarks.speed.shapes`: changes and every table on clusters of awkward shapes, at two sizes.

It prints Markdown, and fails if a target is missed. All times are CPU time, so other load matters little.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Coroutine
from operator import attrgetter
from typing import Any, TypeVar

import orjson
import uvloop

from .shapes_clusters import SHAPES, history
from .shapes_probe import Outcome, growth_by_dry_runs, measure

Result = TypeVar("Result")
LONGEST_STALL, MOST_GROWTH, DRY_RUNS, MOST_MIB_FOR_DRY_RUNS = 0.1, 12, 10_000, 25
MOST_CPU_FOR_WHY = 2


def _run(work: Callable[..., Coroutine[Any, Any, Result]], *arguments: object) -> Result:
    return uvloop.run(work(*arguments))


def in_new_process(work: Callable[..., Coroutine[Any, Any, Result]], *arguments: object) -> Result:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_run, (work, *arguments))


def _cpu(outcome: Outcome) -> float:
    return sum(each.cpu for each in outcome.costs)


def _report(name: str, verbose: bool) -> bool:
    """Returns whether the targets are met."""
    shape = SHAPES[name]
    small, large = (in_new_process(measure, name, times * shape.usual_size) for times in (1, 10))
    worst = max((*small.costs, *large.costs, small.forecast, large.forecast), key=attrgetter("stall"))
    cpu, memory = _cpu(large) / _cpu(small), large.mebibytes / small.mebibytes
    met = worst.stall <= LONGEST_STALL and max(cpu, memory) <= MOST_GROWTH
    cells = (
        f"`{name}`: {shape.usual_size:,} and {10 * shape.usual_size:,} {shape.objects.__doc__}",
        f"{worst.stall * 1000:.0f} ms ({worst.work})",
        f"{max(each.cpu for each in large.costs[1:3]):.2f} s",
        f"{_cpu(small):.1f} and {_cpu(large):.1f} s, {cpu:.1f} ×",
        f"{small.mebibytes:.0f} and {large.mebibytes:.0f} MiB, {memory:.1f} ×{'' if met else '; MISSED'}",
    )
    print(f"| {' | '.join(cells)} |", flush=True)
    for each in (*large.costs, large.forecast) if verbose else ():
        print(f"| {each.work} | {each.stall * 1000:.0f} ms | | {each.cpu:.2f} s | |")
    return met


def _cpu_of_why() -> float:
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        file.write(orjson.dumps({"kind": "List", "items": [*history(100)]}))
        file.flush()
        command = [sys.executable, "-m", "kueue_board", "why", "waiting-0", "-n", "t0", "-o", "json"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        told = subprocess.run([*command, "--from-file", file.name], check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if orjson.loads(told)["rows"][0]["eta_seconds"] is None:
        raise RuntimeError(f"there is no estimate in {told!r}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.shapes", description=__doc__)
    parser.add_argument("--only", choices=(*SHAPES, "dry-runs", "why"), action="append")
    parser.add_argument("--verbose", action="store_true", help="a row for each piece of work at the larger size")
    arguments = parser.parse_args()
    chosen = arguments.only or (*SHAPES, "dry-runs", "why")
    print(f"| Shape | Longest stall ({LONGEST_STALL * 1000:.0f} ms) | A change, at the larger size ", end="")
    print(f"| CPU ({MOST_GROWTH} ×) | Memory added ({MOST_GROWTH} ×) |\n|---|---|---|---|---|", flush=True)
    met = [_report(name, arguments.verbose) for name in chosen if name in SHAPES]
    if "dry-runs" in chosen:
        growth = in_new_process(growth_by_dry_runs, DRY_RUNS)
        met.append(growth <= MOST_MIB_FOR_DRY_RUNS)
        target = f"{MOST_MIB_FOR_DRY_RUNS} MiB{'' if met[-1] else ', MISSED'}"
        print(f"\n{DRY_RUNS:,} distinct dry runs of 32 kB add {growth:.0f} MiB ({target}).")
    if "why" in chosen:
        cpu = _cpu_of_why()
        met.append(cpu <= MOST_CPU_FOR_WHY)
        target = f"{MOST_CPU_FOR_WHY} s{'' if met[-1] else ', MISSED'}"
        print(f"\n`kueue-board why` on a file of 600 Workloads in 100 queues takes {cpu:.1f} s of CPU ({target}).")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
