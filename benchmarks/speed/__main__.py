"""`python -m benchmarks.speed` prints a Markdown table, and fails if a target is missed."""

import argparse
import gc
import signal
import sys
import tempfile
from pathlib import Path

from . import command_line, record, replay, scenarios


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--only",
        choices=("queue", "backlog", "distinct", "churn", "realistic", "nodes", "record", "replay", "cli"),
        action="append",
    )
    parser.add_argument("--runs", type=int, default=1_000_000, help="for record: how many it holds")
    parser.add_argument("--workloads", type=int, default=50_000)
    parser.add_argument(
        "--kubeconfig", type=Path, help="for queue: a test cluster with a running Kueue as the baseline"
    )
    parser.add_argument("--cluster-queue", default="team-0000", help="the queue there that holds 10,000")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A collection over our own copy of the cluster takes seconds, and would be counted against the service.
    gc.disable()
    missed = False
    print("| Work | Measured | Target |\n|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory(prefix="kueue-board-") as folder:
        runs = {
            "queue": scenarios.one_queue(Path(folder), arguments.kubeconfig, arguments.cluster_queue),
            "backlog": scenarios.backlog(Path(folder), arguments.workloads),
            "distinct": scenarios.distinct(Path(folder), arguments.workloads),
            "churn": scenarios.under_churn(Path(folder), arguments.workloads),
            "realistic": scenarios.realistic(Path(folder), arguments.workloads),
            "nodes": scenarios.with_nodes(Path(folder), arguments.workloads),
            "record": record.with_record(Path(folder), arguments.runs),
            "replay": replay.replays(),
            "cli": command_line.starts(Path(folder)),
        }
        for name in arguments.only or runs:
            for line in runs[name]:
                missed |= line.met is False
                print(
                    f"| {line.work} | {line.result} | {line.target}{' MISSED' if line.met is False else ''} |",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
