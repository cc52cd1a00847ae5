"""Short names and shell completion."""

import shlex
import subprocess

import pytest

from kueue_board.cli.names import table_name
from kueue_board.tables.catalog import TABLES
from tests.support.processes import clean_environment
from tests.support.service import PROGRAM, SOURCE


@pytest.mark.parametrize(
    ("typed", "table"),
    [
        ("cq", "cluster-queues"),
        ("lq", "local-queues"),
        ("wl", "workloads"),
        ("pending", "pending-workloads"),
        ("admitted", "admitted-workloads"),
        ("ClusterQueue", "cluster-queues"),
        ("localqueues.kueue.x-k8s.io", "local-queues"),
        ("topology", "topologies"),
        ("workloadpriorityclass", "priority-classes"),
        ("quota", "quotas"),
        ("of-a-newer-service", "of-a-newer-service"),
    ],
)
def test_a_table_has_kubectls_names(typed, table):
    assert table_name(typed) == table


def test_no_other_name_hides_a_table():
    assert list(map(table_name, TABLES)) == list(TABLES)


def test_bash_completes_commands_tables_filters_and_columns(tmp_path):
    (tmp_path / "kueue-board").write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"\n')
    (tmp_path / "kueue-board").chmod(0o755)
    lines = {
        "dry": "dry-run",
        "get cluster-q": "cluster-queues",
        "get cq strat": "strategy=",
        "get cq --sort name,-strat": "name,-strategy",
    }
    script = ['PATH="$HOME:$PATH"', "source <(kueue-board completion bash)"]
    for line in lines:
        script += [f"COMPREPLY=(); COMP_WORDS=(kueue-board {line}); COMP_CWORD={len(line.split())}"]
        script += ['_kueue_board_completion kueue-board; echo "${COMPREPLY[@]}"']
    environment = clean_environment(tmp_path, PYTHONPATH=SOURCE)
    done = subprocess.run(["bash", "-c", "\n".join(script)], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == list(lines.values()), done.stderr
