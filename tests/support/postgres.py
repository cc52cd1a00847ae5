"""A real PostgreSQL on a loopback port. It refuses to run as root, so there it runs as `nobody`."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.support import tools
from tests.support.processes import free_port
from tests.support.waiting import eventually

PASSWORD = "not-for-logs"


class Postgres:
    def __init__(self):
        self.port = free_port()
        self._numbers = itertools.count()
        self._process = None

    def __enter__(self):
        self._home = Path(tempfile.mkdtemp(prefix="kueue-board-postgres-"))
        self._prefix = Path(tools.program("postgres")).parents[1]
        self._options = {"cwd": self._home, "env": {"LC_ALL": "C"}}
        (self._home / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            shutil.chown(self._home, "nobody")
            self._options["user"] = "nobody"
        flags = ["-D", "data", "-U", "board", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"]
        done = subprocess.run([self._prefix / "bin/initdb", *flags], capture_output=True, text=True, **self._options)
        assert done.returncode == 0, done.stderr
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._home)

    def start(self):
        flags = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        with (self._home / "log").open("ab") as log:
            self._process = subprocess.Popen([self._prefix / "bin/postgres", *flags], stderr=log, **self._options)
        eventually(self._answers, "PostgreSQL to start")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def new_database(self) -> str:
        name = f"record{next(self._numbers)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://board:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _connect(self):
        import psycopg

        return psycopg.connect(self._url("postgres"), autocommit=True)

    def _answers(self):
        import psycopg

        assert self._process.poll() is None, (self._home / "log").read_text()
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True
