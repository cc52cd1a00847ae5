"""Servers that the tests start on loopback."""

import collections
import os
import random
import signal
import socket
import subprocess
from pathlib import Path

_reservations: collections.deque[int] = collections.deque()
_MOST_RESERVATIONS = 64


def free_port() -> int:
    """A free loopback port, from below the range that the system gives to outgoing connections.

    One from that range could be taken by any client between now and the server's start, or during its restart.
    Tests that run side by side could also draw the same one, so the UDP port of that number is held as a reservation.
    """
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as reservation:
            try:
                reservation.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            _reservations.append(reservation.detach())
        if len(_reservations) > _MOST_RESERVATIONS:
            os.close(_reservations.popleft())
        return port


def clean_environment(home: Path, **extra: str) -> dict[str, str]:
    """An environment through which no kubeconfig, proxy or setting of the developer's reaches a program."""
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR", "LD_LIBRARY_PATH") if name in os.environ}
    return {**kept, "HOME": str(home), "LANG": "C.UTF-8", **extra}


class Process:
    """A child process whose output goes to a file."""

    def __init__(self, command, log: Path, env: dict[str, str], cwd: Path | None = None):
        self.command, self.log, self.env, self.cwd = [str(part) for part in command], log, env, cwd or log.parent
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env, cwd=self.cwd
            )

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def require_running(self) -> None:
        if (code := self.popen.poll()) is not None:
            raise RuntimeError(f"{' '.join(self.command[:4])} exited with {code}:\n{self.output[-4000:]}")

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def terminate(self) -> int:
        """Ask it to stop, as Kubernetes would, and return its exit code."""
        self.popen.terminate()
        try:
            return self.popen.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()
            return self.popen.returncode

    def freeze(self) -> None:
        """Go silent and leave every connection open."""
        self.popen.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.popen.send_signal(signal.SIGCONT)
