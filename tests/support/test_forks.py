"""A fork stands in for a new interpreter, which also shows that each command imports all that it needs."""

import json

import pytest

from tests.support import recordings
from tests.support.service import run_cli

FILES = recordings.file_arguments("single-queue-v0.19.2")
(QUEUE,) = recordings.load("single-queue-v0.19.2").of_kind("ClusterQueue")
CHANGE = json.dumps({**QUEUE, "spec": QUEUE["spec"] | {"stopPolicy": "Hold"}})


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("get workloads --limit 2", 0),
        ("check", 0),
        ("dry-run -n default --requests cpu=99 --fail-on never", 1),
        ("what-if -f -", 0),
    ],
)
def test_a_fork_ends_as_a_new_interpreter_does(command, code):
    forked, new = (run_cli(*command.split(), *FILES, input=CHANGE, fork=fork) for fork in (True, False))
    assert (forked.returncode, forked.stdout, forked.stderr) == (code, new.stdout, new.stderr)
    assert new.returncode == code
    assert new.stdout
