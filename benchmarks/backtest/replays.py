"""Check the replay against what really happened, and print Markdown tables.

python -m benchmarks.backtest.replays              # `unchanged` beside `recorded`, on the runs of a real Kueue
python -m benchmarks.backtest.replays --log FILE   # ten-day stretches of a job log, beside an independent model
"""

import argparse
import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.backtest import job_log
from benchmarks.backtest.manifests import GPU, KUEUE, Manifest
from benchmarks.backtest.recording import to_instant, to_seconds
from benchmarks.backtest.synthetic import EPOCH
from kueue_board.forecast import Forecast
from kueue_board.forecast.replay.effort import Effort
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.tables.reply import Row, ask
from tests.support.states import state_of

RUNS = Path(__file__).parent / "runs"
STRETCH = 10 * 86_400


def scoped_state(objects: Sequence[Manifest], now: int) -> ScopedState:
    scoped = ScopedState(state_of(objects, now), Forecast(), EVERYTHING)
    scoped.replay_effort = Effort()
    return scoped


def mean_wait(rows: Sequence[Row], scenario: str) -> float:
    """Return the mean wait of a scenario over all its ClusterQueues."""
    with_waits = [row for row in rows if row["scenario"] == scenario and row["wait_mean_seconds"] is not None]
    started = [row["jobs"] - row["never_start"] for row in with_waits]
    return fmean([row["wait_mean_seconds"] for row in with_waits], started)


def report_recordings() -> None:
    print("| Run | Recorded mean wait | Unchanged | Difference |\n|---|--:|--:|--:|")
    differences = []
    for folder in sorted(RUNS.glob("*/*")):
        objects = json.loads(gzip.decompress((folder / "objects.json.gz").read_bytes()))["items"]
        now = int(to_seconds(json.loads((folder / "expected.json").read_bytes())["recorded_at"]))
        rows = ask(scoped_state(objects, now), "replay", []).rows()
        recorded = mean_wait(rows, "recorded")
        unchanged = mean_wait(rows, "unchanged")
        differences.append(unchanged / recorded - 1)
        print(f"| {folder.name} | {recorded:,.0f} s | {unchanged:,.0f} s | {differences[-1]:+.0%} |", flush=True)
    print(f"| **Median size** | | | {median(map(abs, differences)):.0%} |")


def _set_up(quota: int, strict: bool) -> list[Manifest]:
    flavors = [{"name": "gpu", "resources": [{"name": GPU, "nominalQuota": str(quota)}]}]
    spec = {
        "namespaceSelector": {},
        "queueingStrategy": "StrictFIFO" if strict else "BestEffortFIFO",
        "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}],
    }
    local_queue = {"metadata": {"name": "main", "namespace": "lab"}, "spec": {"clusterQueue": "main"}}
    return [
        {"apiVersion": KUEUE, "kind": "ClusterQueue", "metadata": {"name": "main"}, "spec": spec},
        {"apiVersion": KUEUE, "kind": "ResourceFlavor", "metadata": {"name": "gpu"}},
        {"apiVersion": KUEUE, "kind": "LocalQueue", **local_queue},
    ]


def _finished_workload(number: int, job: job_log.Job, start: int) -> Manifest:
    times = {"QuotaReserved": start, "Admitted": start, "Finished": start + job.seconds}
    conditions = [
        {"type": name, "status": "True", "reason": name, "lastTransitionTime": to_instant(EPOCH + time)}
        for name, time in times.items()
    ]
    assignment = {"name": "main", "count": job.size, "flavors": {GPU: "gpu"}, "resourceUsage": {GPU: job.size}}
    template = {"spec": {"containers": [{"resources": {"requests": {GPU: "1"}}}]}}
    metadata = {"name": f"run-{number:06}", "namespace": "lab", "creationTimestamp": to_instant(EPOCH + job.created)}
    spec = {"queueName": "main", "podSets": [{"name": "main", "count": job.size, "template": template}]}
    status = {"conditions": conditions, "admission": {"clusterQueue": "main", "podSetAssignments": [assignment]}}
    return {"apiVersion": KUEUE, "kind": "Workload", "metadata": metadata, "spec": spec, "status": status}


def differences_on(log: job_log.Log) -> dict[str, float]:
    """Return, for each set-up, by what share the replay's mean wait exceeds that of `job_log.play`."""
    starts = job_log.play(log, strict=False)
    workloads = [_finished_workload(number, job, starts[number]) for number, job in enumerate(log.jobs)]
    now = EPOCH + max(start + job.seconds for start, job in zip(starts, log.jobs, strict=True))
    scoped = scoped_state([*_set_up(log.quota, strict=False), *workloads], now)
    set_ups = {
        "Unchanged": (log.quota, False),
        "25% more": (log.quota * 5 // 4, False),
        "20% fewer": (log.quota * 4 // 5, False),
        "StrictFIFO": (log.quota, True),
    }
    differences = {}
    for name, (quota, strict) in set_ups.items():
        fitting = job_log.Log([job for job in log.jobs if job.size <= quota], quota)
        expected_starts = job_log.play(fitting, strict)
        expected = fmean(expected_starts) - fmean(job.created for job in fitting.jobs)
        pairs: list[Any] = [] if name == "Unchanged" else [("objects", json.dumps(_set_up(quota, strict)))]
        rows = ask(scoped, "replay", pairs).rows()
        differences[name] = (mean_wait(rows, "changed" if pairs else "unchanged") - expected) / max(expected, 1)
    return differences


def _stretches(log: job_log.Log) -> Iterator[job_log.Log]:
    for start in range(0, log.jobs[-1].created, STRETCH):
        jobs = [job for job in log.jobs if start <= job.created < start + STRETCH]
        if jobs:
            yield log._replace(jobs=jobs)


def report_log(log: job_log.Log) -> None:
    by_stretch = [differences_on(stretch) for stretch in _stretches(log)]
    print("| Set-up | Stretches | Median difference | Largest |\n|---|--:|--:|--:|")
    for name in by_stretch[0]:
        sizes = [abs(differences[name]) for differences in by_stretch]
        print(f"| {name} | {len(sizes)} | {median(sizes):.1%} | {max(sizes):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path, metavar="FILE", help="in the Standard Workload Format, plain or gzipped")
    arguments = parser.parse_args()
    if arguments.log is None:
        report_recordings()
        return
    try:
        report_log(job_log.read(arguments.log))
    except job_log.LogError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
