"""`--fail-on` of `check` and `dry-run`."""

import json
from types import SimpleNamespace
from typing import get_args

import pytest
import yaml
from click.testing import CliRunner

from kueue_board.cli import fail_on
from kueue_board.cli.clients import Body
from kueue_board.cli.clients.target import Target
from kueue_board.cli.commands.check import check
from kueue_board.cli.commands.dry_run import counted_outcomes, dry_run
from kueue_board.diagnosis.admin.problems.codes import Severity
from kueue_board.diagnosis.admin.what_if import Effect
from kueue_board.diagnosis.why.prediction import Outcome
from tests.cli.test_manifests import QUEUES, made, pod
from tests.support.checks import case_scene
from tests.support.scenes import Scene, cluster_queue, core, flavor, local_queue
from tests.support.service import run_cli


def test_the_choices_are_the_tables_values():
    assert (get_args(Severity), get_args(Effect)) == (fail_on.SEVERITIES, fail_on.EFFECTS)
    assert get_args(Outcome) == fail_on.OUTCOMES


@pytest.fixture
def setup(tmp_path):
    """A large and a small queue, and a stopped LocalQueue, which is a warning."""
    queues = cluster_queue("cq", {"f": {"cpu": 8}}), cluster_queue("small", {"f": {"cpu": 1}})
    local_queues = local_queue(), local_queue("small", "small"), local_queue(name="held", stopPolicy="Hold")
    path = tmp_path / "setup.json"
    path.write_text(json.dumps({"kind": "List", "items": [flavor(), *queues, *local_queues]}))
    return path


def test_check_fails_on_a_warning_only_when_asked(setup):
    assert [run_cli("check", "-f", setup, *flags).returncode for flags in ([], ["--fail-on", "warning"])] == [0, 1]


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["-q", "small"], 1)])
def test_dry_run_fails_on_the_outcome_in_the_best_queue(setup, flags, code):
    asked = "-n", "team", "--requests", "cpu=4", "--fail-on", "never,waits"
    done = run_cli("dry-run", *asked, *flags, "--from-file", setup)
    assert done.returncode == code, done.stdout + done.stderr


SMALL_NODE = core("Node", "a", status={"allocatable": {"cpu": 1}, "conditions": [{"type": "Ready", "status": "True"}]})


@pytest.mark.parametrize(
    ("beside", "asked", "counted"),
    [
        ([], {}, ["starts"]),
        ([], {"local_queue": "gone"}, ["waits", "never"]),
        ([], {"priority_class": "gone"}, ["waits", "never"]),
        ([], {"namespace": "without-queues"}, ["unknown", "never"]),
        ([SMALL_NODE], {}, ["starts", "unknown"]),
        ([core("ResourceQuota", "cap", "team", spec={"hard": {"cpu": 1}})], {}, ["starts", "unknown"]),
    ],
)
def test_a_job_that_would_not_run_counts_as_never_or_unknown(beside, asked, counted):
    high = {**flavor("high"), "kind": "WorkloadPriorityClass", "value": 1}
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 8}}), local_queue(), high, *beside)
    row = scene.one("dry-run", **{"namespace": "team", "requests": "cpu=4", **asked})
    assert counted_outcomes(row) == counted


def test_no_job_passes_while_kueue_is_not_working():
    scene = case_scene("kueue-wedged")
    namespace = scene.rows("local-queues")[0]["namespace"]
    row = scene.rows("dry-run", namespace=namespace, requests="cpu=1")[0]
    assert counted_outcomes(row) == ["waits", "unknown"]


@pytest.fixture
def dry_run_gate(tmp_path):
    def run(*jobs):
        queues, path = tmp_path / "queues.yaml", tmp_path / "jobs.yaml"
        queues.write_text(yaml.safe_dump_all(QUEUES))
        path.write_text(yaml.safe_dump_all(jobs))
        return run_cli("dry-run", "-f", path, "--from-file", queues, "--fail-on", "never,unknown")

    return run


@pytest.mark.parametrize("cpus", [(1, 100), (100, 1)])
def test_jobs_with_one_generate_name_are_each_judged(dry_run_gate, cpus):
    jobs = [made("Job", {"template": pod(cpu)}) for cpu in cpus]
    for job in jobs:
        del job["metadata"]["name"]
        job["metadata"]["generateName"] = "train-"
    done = dry_run_gate(*jobs)
    assert (done.returncode, "Failing on: never" in done.stderr) == (1, True), done.stdout + done.stderr


def test_a_job_that_cannot_be_tried_counts_as_unknown(dry_run_gate):
    done = dry_run_gate(made("Job", {"template": pod()}), made("SparkApplication", {}, "pi"))
    assert (done.returncode, "Failing on: unknown" in done.stderr) == (1, True), done.stdout + done.stderr


@pytest.mark.parametrize("stale", [False, True])
@pytest.mark.parametrize(
    ("command", "arguments"), [(check, []), (dry_run, ["-n", "team", "--requests", "cpu=1", "--fail-on", "unknown"])]
)
def test_no_gate_passes_on_a_stale_answer(monkeypatch, command, arguments, stale):
    """The client is faked: it gives the real table, marked as a service would mark it in an outage."""
    scene = Scene(flavor(), cluster_queue("cq", {"f": {"cpu": 8}}), local_queue())

    def body(table, parameters, *_):
        reply = scene.table(table, **dict(parameters))
        reply["meta"]["stale"] = stale
        return Body(iter([json.dumps(reply).encode()]), {})

    monkeypatch.setattr(Target, "__init__", lambda *_, **_options: None)
    monkeypatch.setattr(Target, "client", lambda *_: SimpleNamespace(body=body))
    done = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert done.exit_code == int(stale), done.output
