"""How long the command line takes to start, beside kubectl."""

import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.support import recordings, tools
from tests.support.processes import clean_environment
from tests.support.service import PROGRAM, SOURCE, Service

from .scenarios import Measurement, ratio

_RUNS = 20
_MOST_TIMES_KUBECTL = 3


def starts(home: Path) -> Iterator[Measurement]:
    """Time whole commands. The service holds a small cluster and keeps its replies, so it adds little."""
    # An installed package has its bytecode.
    environment = clean_environment(home, PYTHONPATH=SOURCE, PYTHONPYCACHEPREFIX=str(home / "bytecode"))

    def seconds(command: Sequence[str | Path]) -> float:
        started = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - started

    kubectl = [tools.program("kubectl"), "version", "--client"]
    service = Service(home, *recordings.file_arguments("zoo-v0.19.2"))
    try:
        service.wait("loaded")
        waiting = service.rows("pending-workloads")[0]
        url = ["--url", service.url]
        commands = {
            "--help": ["--help"],
            "get --url": ["get", "pending", *url],
            "why --url": ["why", waiting["job"], "-n", waiting["namespace"], *url],
        }
        for name, arguments in commands.items():
            pairs = [(seconds([*PROGRAM, *arguments]), seconds(kubectl)) for _ in range(_RUNS)]
            ours, baseline = map(statistics.median, zip(*pairs, strict=True))
            yield ratio(f"`kueue-board {name}`", ours, baseline, "kubectl", _MOST_TIMES_KUBECTL)
    finally:
        service.stop()
