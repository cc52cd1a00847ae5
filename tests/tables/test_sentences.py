"""What holds for every sentence: as it is assembled for the demo, the recordings and the cases, and in the source."""

import ast
import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

from kueue_board import wording
from kueue_board.model.times import format_time
from kueue_board.sources.demo import STORED_AT
from kueue_board.wording.commands import Passage, command, passages
from kueue_board.wording.preemption import priorities_note
from scripts.demo.__main__ import TARGET
from tests.support.checks import CASE_NAMES, case_expectations, case_scene
from tests.support.scenes import Scene, cluster_queue, condition, flavor, local_queue, workload

RECORDINGS = ("gpus-v0.19.2", "owners-v0.19.2", "pods-ready-v0.19.2", "zoo-v0.19.2")
PROGRAM = re.compile(r"\b(kubectl|kustomize|kueue-board (why|snapshot|replay|check|get|wait|what-if|dry-run))\b")
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d")
QUOTATION = re.compile(r': ".*"')
SOURCES = {path.name: ast.parse(path.read_text()) for path in sorted(Path(wording.__file__).parent.glob("*.py"))}


def rows_of(scene, checks=()):
    """Yield the problems, the verdict and options of one Job for each namespace and reason, and the checks' rows."""
    yield from scene.rows("problems")
    jobs = {(row["namespace"], row["reason"]): row["job"] for row in scene.rows("jobs", limit=5000)}
    for (namespace, _), job in jobs.items():
        for table in ("why", "why-steps", "options"):
            yield from scene.rows(table, namespace=namespace, job=job)
    for check in checks:
        yield from scene.rows(check["table"], **check["params"])


@pytest.fixture(scope="module")
def demo():
    return Scene(*json.loads(gzip.decompress(TARGET.read_bytes()))["items"], now=format_time(STORED_AT), shares=True)


@pytest.fixture(scope="module")
def said(demo):
    """The distinct texts of each column of sentences."""
    rows = [*rows_of(demo), *demo.rows("timeline")]
    for name in RECORDINGS:
        rows += rows_of(Scene.of(name, shares=True))
    for name in CASE_NAMES:
        rows += rows_of(case_scene(name, shares=True), case_expectations(name)["checks"])
    return {column: {row[column] for row in rows if row.get(column)} for column in ("summary", "action", "detail")}


def test_every_command_stands_apart(said):
    commands = set()
    for action in said["action"]:
        assert action.endswith((".", "?")), action
        for passage in passages(action):
            if passage.is_command:
                commands.add(passage.text)
            else:
                assert not PROGRAM.search(passage.text), action
                assert "`" not in passage.text, action
    assert len(commands) > 20
    assert all(PROGRAM.match(text) for text in commands)


def test_only_an_action_has_commands(said):
    for text in said["summary"] | said["detail"]:
        assert not PROGRAM.search(QUOTATION.sub("", text)), text


def makes_a_command(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("command", ".kubectl"))


def commands_in_sentences(module):
    """Yield the text before and after each command that an f-string takes in, directly or through a variable."""
    assignments = [node for node in ast.walk(module) if isinstance(node, ast.Assign) and makes_a_command(node.value)]
    variables = {ast.unparse(node.targets[0]) for node in assignments}
    for sentence in (node for node in ast.walk(module) if isinstance(node, ast.JoinedStr)):
        texts = ["", *(part.value if isinstance(part, ast.Constant) else "{}" for part in sentence.values), ""]
        for index, part in enumerate(sentence.values):
            is_field = isinstance(part, ast.FormattedValue)
            if is_field and (makes_a_command(part.value) or ast.unparse(part.value) in variables):
                yield texts[index], texts[index + 2]


def test_each_command_in_the_source_follows_a_colon_and_ends_its_sentence():
    found = [(name, *around) for name, module in SOURCES.items() for around in commands_in_sentences(module)]
    assert len(found) > 40
    for name, before, after in found:
        assert before.endswith(": "), (name, before)
        assert after == "." or after.startswith(". "), (name, before, after)


@pytest.mark.parametrize("name", SOURCES)
def test_no_sentence_in_the_source_spells_out_a_command(name):
    nodes = list(ast.walk(SOURCES[name]))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    sentences = [re.sub("`[^`]+`", "", text) for text in texts if " " in text]
    assert [sentence for sentence in sentences if PROGRAM.search(sentence)] == []


def test_a_text_is_split_at_its_commands():
    text = f"Look: {command('kubectl', 'get', 'pods')}. If it lasts, ask: {command('kueue-board', 'why', 'a.b')}."
    assert passages(text) == [
        Passage("Look:", is_command=False),
        Passage("kubectl get pods", is_command=True),
        Passage("If it lasts, ask:", is_command=False),
        Passage("kueue-board why a.b", is_command=True),
    ]


@pytest.mark.parametrize("name", ["x; touch y", "$(touch y)", "x: `touch y`. z"])
def test_an_owners_name_is_one_word_of_a_command(name):
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 1}}), local_queue(), with_owner(name))
    action = scene.one("why", namespace="team", workload="wl-x")["action"]
    (text,) = (passage.text for passage in passages(action) if passage.is_command)
    assert shlex.split(text) == ["kubectl", "describe", "rayjob", name.replace("`", "'"), "-n", "team"]


def with_owner(name):
    """Return a failed Workload, whose owner has a name that Kubernetes would not give an object."""
    failed = {"conditions": [condition("Finished", True, "Failed")]}
    made = workload("x", {"cpu": 1}, kind="RayJob", status=failed)
    made["metadata"]["ownerReferences"][0]["name"] = name
    return made


def test_no_sentence_has_an_iso_time(said):
    assert any("Kueue queues it again in 29 min 46 s, at 06:23 UTC on 25 Dec 2026." in text for text in said["summary"])
    for text in set().union(*said.values()):
        assert not ISO_TIME.search(QUOTATION.sub("", text)), text


def test_only_the_notes_on_a_range_of_time_can_write_an_iso_time():
    """Theirs are values for `from` and `to`."""
    writers = {name for name, module in SOURCES.items() if "format_time" in ast.unparse(module)}
    assert writers == {"record.py", "replay.py", "times.py"}


@pytest.mark.parametrize(
    ("own", "others", "role", "note"),
    [
        (100, [1000], "preemptor", " This Job's priority is 100, and that of the preempting Job is 1,000."),
        (100, [0], "victim", " This Job's priority is 100, and that of the Job to be preempted is 0."),
        (100, [0, 0], "victim", " This Job's priority is 100, and that of the Jobs to be preempted is 0."),
        (9, [5, -1], "victim", " This Job's priority is 9, and those of the Jobs to be preempted are from -1 to 5."),
        (100, [50, None], "victim", " This Job's priority is 100."),
        (100, [], "preemptor", " This Job's priority is 100."),
        (None, [50], "victim", ""),
    ],
)
def test_the_priorities_of_a_preemption(own, others, role, note):
    assert priorities_note(own, others, role) == note


def test_a_preemption_gives_the_other_jobs_priority_only_to_those_who_may_see_that_job(demo):
    workloads = demo.rows("workloads", limit=5000)
    victim = next(row for row in workloads if row["preempted_by_namespace"] not in (None, row["namespace"]))
    preemptor = demo.one("workloads", namespace=victim["preempted_by_namespace"], job=victim["preempted_by"])
    own = f"This Job's priority is {victim['priority']:,}"
    both = f"{own}, and that of the preempting Job is {preemptor['priority']:,}."

    asked = {"namespace": victim["namespace"], "job": victim["job"]}
    for tenant, note in ((None, both), (victim["namespace"], f"{own}.")):
        assert note in demo.one("why", tenant=tenant, **asked)["summary"]
        assert demo.rows("timeline", tenant=tenant, event="preempted", **asked)[0]["detail"].endswith(note)


def test_quota_that_nobody_has_borrowed_is_not_said_to_be_lent():
    quota = {"f": {"cpu": 4}}
    queues = [cluster_queue(name, quota, cohortName="all") for name in ("cq", "other")]
    summary = Scene(flavor(), *queues, local_queue()).one("problems", code="QuotaNotReclaimable")["summary"]
    assert summary.startswith("ClusterQueue cq may lend quota, and cannot take it back: 4 CPUs in flavor f.")
    assert not re.search(r"\b(lends|lent)\b", summary)
