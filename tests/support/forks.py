"""Runs commands in forks of one process that has imported kueue_board, since the imports take most of their time.

Each command still has its own process, environment, standard streams and exit code.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path

_IMPORTED = ("cli", "cli.clients.local", "cli.manifest", "cli.terminal", "history.keeper", "history.past")
_STREAMS = ("stdin", "stdout", "stderr")


class ForkServer:
    """The process that forks. It runs one command at a time, and ends when its input does."""

    def __init__(self, env: dict[str, str]):
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, env=env, text=True)
        self._turn = threading.Lock()
        atexit.register(self._process.communicate)

    def run(self, arguments: list[str], home: Path, env: dict[str, str], given: str, timeout: int):
        """Run `python -m kueue_board ARGUMENTS` in `home`, with `given` as its input."""
        stdin, stdout, stderr = (home / f".{name}" for name in _STREAMS)
        stdin.write_text(given)
        with self._turn:
            print(json.dumps([arguments, str(home), env, timeout]), file=self._process.stdin, flush=True)
            code = int(self._process.stdout.readline())
        return subprocess.CompletedProcess(arguments, code, stdout.read_text(), stderr.read_text())


def _become(arguments, home, env, timeout):
    signal.alarm(timeout)
    os.chdir(home)
    os.environ.clear()
    os.environ.update(env)
    for number, name in enumerate(_STREAMS):
        os.dup2(os.open(f".{name}", os.O_RDWR | os.O_CREAT), number)
    sys.argv[1:] = arguments
    runpy.run_module("kueue_board", run_name="__main__", alter_sys=True)


def _serve():
    gc.disable()
    for name in _IMPORTED:
        importlib.import_module(f"kueue_board.{name}")
    # The first file that is read loads the models that tell its encoding.
    importlib.import_module("kueue_board.sources.files.text").read_text(Path(__file__))
    gc.freeze()
    gc.enable()
    for line in sys.stdin.buffer:
        child = os.fork()
        if not child:
            return _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


if __name__ == "__main__":
    _serve()
