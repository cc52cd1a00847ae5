"""Callers that ask for a long reply and never read it."""

import socket
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from tests.support.service import Service

from .probes import resident_mib

READERS = 100
PATHS = (
    "/v1/workloads?limit=100000",
    "/v1/pending-workloads?limit=100000&format=csv",
    "/v1/jobs?limit=100000",
    "/v1/workloads?limit=1000&offset={}",
    "/metrics",
    "/workloads?limit=200",
)
_LONGEST_SECONDS = 120
_ESTABLISHED = "01"


class Stalled(NamedTuple):
    more_mib: float
    seconds: float
    """Until the last was dropped."""


def _open_to(service: Service) -> set[int]:
    """The callers' ports, as the service's side of each connection has them."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return {int(row[2][-4:], 16) for row in rows if int(row[1][-4:], 16) == service.port and row[3] == _ESTABLISHED}


def stall(service: Service) -> Stalled:
    for path in PATHS:
        service.get(path.format(0).replace("100000", "1")).raise_for_status()
    before = most = resident_mib(service)
    started, ports = time.monotonic(), set()
    with ExitStack() as connections:
        for index, path in enumerate(islice(cycle(PATHS), READERS)):
            reader = connections.enter_context(socket.socket())
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            reader.connect(("127.0.0.1", service.port))
            encoding = "gzip" if index // len(PATHS) % 2 else "identity"
            head = f"Host: localhost\r\nAccept-Encoding: {encoding}\r\nConnection: close"
            reader.sendall(f"GET {path.format(index)} HTTP/1.1\r\n{head}\r\n\r\n".encode())
            ports.add(reader.getsockname()[1])
        while ports & _open_to(service) and time.monotonic() < started + _LONGEST_SECONDS:
            most = max(most, resident_mib(service))
            time.sleep(0.1)
    return Stalled(most - before, time.monotonic() - started)
