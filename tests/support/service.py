"""kueue-board as users run it: a process of its own, with none of the developer's settings."""

import os
import pty
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import httpx

import kueue_board
from tests.support.forks import ForkServer
from tests.support.kinds import ADD_ONS
from tests.support.processes import Process, clean_environment, free_port
from tests.support.waiting import eventually, eventually_equal

__all__ = ["PROGRAM", "SOURCE", "Service", "eventually", "eventually_equal", "on_a_terminal", "run_cli"]

PROGRAM = (sys.executable, "-m", "kueue_board")
SOURCE = str(Path(kueue_board.__file__).parents[1])
_COMMAND_SECONDS = 300


def _environment(home: Path, program=PROGRAM, **extra: str) -> dict[str, str]:
    """A clean one, in which this Python runs the same kueue_board as the tests import, whichever is installed."""
    source = {"PYTHONPATH": SOURCE} if program[0] == sys.executable else {}
    return clean_environment(home, **{**source, **extra})


@cache
def _fork_server() -> ForkServer:
    return ForkServer(_environment(Path(os.devnull)))


def run_cli(*arguments, env=None, program=PROGRAM, fork=True, **options) -> subprocess.CompletedProcess:
    """Run a command to its end, whatever its exit code. One on files is forked, unless it needs a new interpreter."""
    reads_files = "--from-file" in arguments or arguments[:2] == ("check", "-f")
    sets_only_flags = all(name.startswith("KUEUE_BOARD_") for name in env or ())
    is_plain = program is PROGRAM and sets_only_flags and options.keys() <= {"input"}
    with tempfile.TemporaryDirectory() as home:
        variables = _environment(Path(home), program, **(env or {}))
        if fork and reads_files and is_plain:
            given = options.get("input") or ""
            return _fork_server().run([*map(str, arguments)], Path(home), variables, given, _COMMAND_SECONDS)
        command = [*map(str, program), *map(str, arguments)]
        options = {"cwd": home, "text": True, "timeout": _COMMAND_SECONDS, **options}
        return subprocess.run(command, env=variables, capture_output=True, **options)


def on_a_terminal(*arguments, columns=80, program=PROGRAM, until: str | None = None) -> str:
    """Return what a command sends to a pseudo-terminal. With `until`, it is stopped once it has shown that text."""
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "LANG": "C.UTF-8", "PYTHONPATH": SOURCE}
    environment["COLUMNS"] = str(columns)
    with subprocess.Popen([*program, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
                if until and until.encode() in shown:
                    process.terminate()
        except OSError:
            pass  # Linux ends a terminal with an error.
    os.close(ours)
    return shown.decode()


class Service:
    """`kueue-board serve ARGUMENTS` on a free loopback port. `token` is sent as a bearer; `verify` turns to HTTPS."""

    def __init__(self, home: Path, *arguments, command="serve", env=None, token=None, verify=None, program=PROGRAM):
        home.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"{'https' if verify else 'http'}://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(
            base_url=self.url, headers=headers, verify=verify or False, trust_env=False, timeout=120
        )
        self.process = Process(
            [*program, command, *arguments, "--host", "127.0.0.1", "--port", self.port],
            home / f"kueue-board-{self.port}.log",
            _environment(home, program, **(env or {})),
        )

    def __enter__(self):
        try:
            return self.wait("loaded")
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def stop(self) -> int:
        self.http.close()
        return self.process.terminate()

    @property
    def output(self) -> str:
        """All that it has written to stderr and stdout."""
        return self.process.output

    def wait(self, until: str):
        """Wait until it is `alive` (/healthz), `ready` (/readyz) or `loaded` (ready, and no source is loading)."""
        path = {"alive": "/healthz", "ready": "/readyz", "loaded": "/readyz"}[until]
        try:
            eventually(lambda: self._answers(path), path)
            if until == "loaded":
                eventually(lambda: all(row["state"] != "loading" for row in self.rows("status")), "every source")
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.output[-4000:]}") from None
        return self

    def get(self, path: str, token: str | None = None, headers=None, **params) -> httpx.Response:
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        return self.http.get(path, params=params or None, headers=headers)

    def table(self, table: str, /, **params) -> dict:
        """A table's whole reply, which must be 200. `token=` asks as someone else."""
        reply = self.get(f"/v1/{table}", **params)
        assert reply.status_code == 200, f"/v1/{table}: {reply.status_code} {reply.text}"
        return reply.json()

    def rows(self, table: str, /, **params) -> list[dict]:
        return self.table(table, **params)["rows"]

    def states(self, add_ons=False) -> dict[str, str]:
        """Of what is read from the cluster, by source. Most clusters of the tests lack the add-ons."""
        left_out = {"history", "release", *(() if add_ons else ADD_ONS)}
        return {row["source"]: row["state"] for row in self.rows("status") if row["source"] not in left_out}

    def _answers(self, path: str) -> bool:
        self.process.require_running()
        try:
            return self.http.get(path).is_success
        except httpx.TransportError:
            return False
