"""Replicas give the same rows in the same order, though each has its own hash seed and its own order of arrival."""

import json
import os
import random
import subprocess
import sys

from kueue_board.tables.catalog import TABLES
from tests.support import recordings
from tests.support.manifests import ROOT
from tests.support.scenes import Scene

RECORDINGS = ("gpus-v0.19.2", "random-v0.19.2", "zoo-v0.19.2")


def every_table(seed):
    """Return the rows of each table, for the whole cluster and for some Jobs, with the objects shuffled."""
    answers = {}
    for name in RECORDINGS:
        recording = recordings.load(name)
        random.Random(seed).shuffle(recording.objects)
        scene = Scene.of(recording, shares=True)
        jobs = scene.rows("pending-workloads", sort="namespace,job", columns="namespace,job")[::7]
        for table in TABLES.values():
            takes_job = any(parameter.name == "job" for parameter in table.parameters)
            for question in [{}, *jobs] if takes_job else [{}]:
                answers[f"{name} {table.name} {question}"] = scene.rows(table.name, **question)
    return answers


def in_a_replica(seed):
    imports = "import gc; gc.disable(); import json, tests.tables.test_row_order as test"
    program = f"{imports}; print(json.dumps(test.every_table({seed})))"
    environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
    return json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=environment))


def test_no_table_depends_on_the_hash_seed_or_the_order_of_arrival():
    first, second = in_a_replica(1), in_a_replica(2)
    assert first["gpus-v0.19.2 fair-share {}"]
    assert [question for question in first if first[question] != second[question]] == []
