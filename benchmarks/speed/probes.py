"""Measuring a running service from outside. The memory and CPU figures need Linux."""

import http.client
import os
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from tests.support.service import Service


class Timer:
    """A thin client on one open connection, so that its own cost hides little."""

    def __init__(self, service: Service) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=120)
        self.body = b""

    def seconds(self, path: str) -> float:
        started = time.perf_counter()
        self._connection.request("GET", path)
        response = self._connection.getresponse()
        self.body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {self.body[:200]!r}")
        return time.perf_counter() - started

    def median(self, paths: Iterable[str]) -> float:
        return statistics.median(map(self.seconds, paths))


def _status_field(service: Service, name: str) -> float:
    lines = Path(f"/proc/{service.process.popen.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024


def peak_mib(service: Service) -> float:
    return _status_field(service, "VmHWM")


def resident_mib(service: Service) -> float:
    return _status_field(service, "VmRSS")


def cpu_seconds(service: Service) -> float:
    fields = Path(f"/proc/{service.process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def percentile(values: list[float], part: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * part))]


def wait_until(check: Callable[[], object], what: str, seconds: float = 900) -> None:
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.25)


def serve_everything(service: Service) -> None:
    """Every table at its largest, in both formats, and the metrics and the first page."""
    timer = Timer(service)
    for table in sorted({row["table"] for row in service.rows("tables", columns="table")}):
        for output in ("json", "csv"):
            timer.seconds(f"/v1/{table}?limit=100000&format={output}")
    for path in ("/metrics", "/"):
        timer.seconds(path)
