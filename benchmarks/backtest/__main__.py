"""Score the start estimates against what really happened, and print Markdown tables.

python -m benchmarks.backtest                  # every recorded run
python -m benchmarks.backtest FOLDER ...       # your own recordings
python -m benchmarks.backtest --synthetic 10   # ten played runs of each shape of load
python -m benchmarks.backtest --log FILE       # a job log in the Standard Workload Format
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.backtest import job_log, synthetic
from benchmarks.backtest.loads import SHAPES, make_plan
from benchmarks.backtest.score import Outcome, Score, meets_log_targets, meets_targets, outcomes_of, score

RUNS = Path(__file__).parent / "runs"
RECORDINGS = Path(__file__).parents[2] / "tests" / "recordings"
COLUMNS = """Jobs | Estimated | Error ÷ simple rule's | Held by range | Width ÷ mean wait | On target |
|---|--:|--:|--:|--:|--:|---|"""
Group = Iterable[tuple[str, list[list[Outcome]]]]


def row(name: str, result: Score, on_target: Callable[[Score], bool] = meets_targets) -> str:
    figures = f"{result.estimated:.0%} | {result.error:.2f} | {result.held:.0%} | {result.width:.2f}"
    return f"| {name} | {result.jobs} | {figures} | {'yes' if on_target(result) else 'no'} |"


def report(title: str, group: Group) -> None:
    print(f"\n| {title} | {COLUMNS}")
    everything = []
    for name, runs in group:
        everything += runs
        print(row(name, score(runs)), flush=True)
    print(row("**Together**", score(everything)))


def report_log(log: job_log.Log, count: int, tuning: bool) -> None:
    print(f"| Setting | {COLUMNS}")
    for name, runs in job_log.replayed(log, count, tuning):
        print(row(name, score(runs), meets_log_targets), flush=True)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def recorded(folders: Iterable[Path]) -> Group:
    return ((folder.name, [outcomes_of(folder)]) for folder in sorted(folders))


def played(first_seed: int, count: int) -> Group:
    with tempfile.TemporaryDirectory() as scratch:
        for name, shape in SHAPES.items():
            if synthetic.can_play(shape):
                runs = []
                for seed in range(first_seed, first_seed + count):
                    synthetic.write(make_plan(name, seed), Path(scratch))
                    runs.append(outcomes_of(Path(scratch)))
                yield name, runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--synthetic", type=int, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=1000, help="of the first played run")
    parser.add_argument("--log", type=Path, metavar="FILE", help="plain or gzipped")
    parser.add_argument("--quota", type=positive, help="for the log; by default the size of its machine")
    parser.add_argument("--moments", type=positive, default=40, help="of the log, for each setting")
    parser.add_argument("--tuning", action="store_true", help="take the log's moments for tuning, not the held-out")
    args = parser.parse_args()
    for folder in args.folders:
        if not (folder / "expected.json").is_file():
            parser.error(f"{folder} is not a recording: it has no expected.json")
    if args.log:
        try:
            log = job_log.read(args.log, args.quota)
        except job_log.LogError as error:
            parser.error(str(error))
        report_log(log, args.moments, args.tuning)
    elif args.synthetic:
        report("Played load", played(args.seed, args.synthetic))
    elif args.folders:
        report("Run", recorded(args.folders))
    else:
        report("Test recording", recorded(RECORDINGS.glob("busy-*")))
        report("Tuning run", recorded((RUNS / "tuning").iterdir()))
        report("Held-out run", recorded((RUNS / "held-out").iterdir()))


if __name__ == "__main__":
    main()
