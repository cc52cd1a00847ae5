"""`what-if -f`, from files and from a service."""

import json

import pytest
import yaml

from tests.support import recordings
from tests.support.service import run_cli

FILES = recordings.file_arguments("gpus-v0.19.2")
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": {"key": "hunter2"}}


def changed(name, **spec):
    queue = recordings.load("gpus-v0.19.2").find("ClusterQueue", name)
    return {**queue, "spec": queue["spec"] | spec}


def test_a_service_and_its_files_name_the_same_jobs(recorded_service, tmp_path):
    (tmp_path / "notes.md").write_text("Not an object.")
    reclaiming = changed("owner", preemption={"reclaimWithinCohort": "Any"})
    (tmp_path / "owner.yaml").write_text(yaml.safe_dump_all([reclaiming, SECRET]))
    for origin in (FILES, ["--url", recorded_service("gpus-v0.19.2").url]):
        done = run_cli("what-if", "-f", tmp_path, "-o", "json", *origin)
        reply = json.loads(done.stdout)
        assert [(row["job"], row["effect"]) for row in reply["rows"]] == [("borrower", "preempted"), ("mine", "starts")]
        assert "not tried: Secret" in reply["meta"]["warning"]


@pytest.mark.parametrize(("output", "stream"), [("table", "stdout"), ("csv", "stderr")])
def test_it_prints_the_problems_that_the_change_adds(output, stream):
    closed = json.dumps(changed("owner", namespaceSelector=None))
    done = run_cli("what-if", "-f", "-", "-o", output, *FILES, input=closed)
    assert (done.returncode, "never_starts" in done.stdout) == (0, True), done.stderr
    assert "NoNamespaceSelector: ClusterQueue owner" in getattr(done, stream)


@pytest.mark.parametrize(("given", "error"), [("", "it is empty"), (json.dumps(SECRET), "only Secret")])
def test_a_file_without_a_change_is_an_error(given, error):
    done = run_cli("what-if", "-f", "-", *FILES, input=given)
    assert (done.returncode, done.stdout, error in done.stderr) == (1, "", True), done.stderr


RECLAIMING = json.dumps(changed("owner", preemption={"reclaimWithinCohort": "Any"}))


@pytest.mark.parametrize(("output", "stream"), [("table", "stdout"), ("json", "stderr")])
def test_it_prints_each_field_before_and_after(output, stream):
    done = run_cli("what-if", "-f", "-", "-o", output, *FILES, input=RECLAIMING)
    assert "ClusterQueue owner would be changed" in getattr(done, stream)
    assert "preemption.reclaimWithinCohort: Never -> Any" in getattr(done, stream)


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--fail-on", "evicted,never_starts"], 0),
        (["--fail-on", "evicted", "--fail-on", "preempted"], 1),
        (["--fail-on", "blocked", "--prune"], 1),
        (["--fail-on", "preemption"], 2),
    ],
)
def test_fail_on_turns_an_effect_into_an_exit_code(flags, code):
    done = run_cli("what-if", "-f", "-", *flags, *FILES, input=RECLAIMING)
    assert done.returncode == code, done.stderr


def test_a_gate_fails_on_a_change_that_kueue_would_refuse():
    refused = changed("owner", preemption={"borrowWithinCohort": {"policy": "LowerPriority"}})
    done = run_cli("what-if", "-f", "-", "--fail-on", "evicted", *FILES, input=json.dumps(refused))
    assert (done.returncode, "would refuse" in done.stderr) == (1, True), done.stderr


def test_a_drain_names_its_nodes_and_the_jobs_on_them(recorded_service):
    for origin in (FILES, ["--url", recorded_service("gpus-v0.19.2").url]):
        done = run_cli("what-if", "--drain", "rack=r1", "-o", "json", "--fail-on", "evicted", *origin)
        rows = [(row["job"], row["effect"], row["nodes"]) for row in json.loads(done.stdout)["rows"]]
        assert (done.returncode, rows) == (1, [("crumb-2", "evicted", "t2"), ("crumb-3", "evicted", "t3")])
        assert "Node t2 would be drained\nNode t3 would be drained\n" in done.stderr
        assert "QuotaExceedsNodes: ResourceFlavor racks" in done.stderr


@pytest.mark.parametrize(
    ("flags", "status", "error"),
    [
        (["--drain", "rak=r1"], 1, "Did you mean rack?"),
        (["--drain", "t2"], 1, "give kubernetes.io/hostname=t2"),
        (["--drain", "*"], 2, "needs a label selector"),
        (["--drain", "rack=r1", "-f", "-"], 2, "either -f or --drain"),
        (["--drain", "rack=r1", "--prune"], 1, "either drain or prune"),
    ],
)
def test_a_drain_that_cannot_be_tried_is_an_error(flags, status, error):
    done = run_cli("what-if", *flags, *FILES)
    assert (done.returncode, done.stdout, error in done.stderr) == (status, "", True), done.stderr
