"""`check`, as a pull request's pipeline runs it."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support import recordings
from tests.support.scenes import cluster_queue, flavor, local_queue
from tests.support.service import run_cli
from tests.support.setups import unapplied

EXAMPLE = Path(__file__).parents[2] / "examples/queue.yaml"


def manifests(*objects):
    return yaml.safe_dump_all(map(unapplied, (flavor(), cluster_queue("cq", {"f": {"cpu": 1}}), *objects)))


def test_sound_manifests_pass_without_a_cluster_whatever_service_is_exported():
    done = run_cli("check", "-f", EXAMPLE, env={"KUEUE_BOARD_URL": "not-asked"})
    assert (done.returncode, done.stdout) == (0, "No problems in what could be checked.\n")
    assert "Nodes are not in the files" in done.stderr


def test_a_warning_passes():
    done = run_cli("check", "-f", "-", input=manifests(local_queue(stopPolicy="Hold")))
    assert done.returncode == 0
    assert done.stdout.startswith("warning QueueStopped: LocalQueue team/lq\n")
    assert "0 errors and 1 warning" in done.stdout


@pytest.mark.parametrize("output", ["text", "table", "json", "csv"])
def test_an_error_fails_in_every_format(output):
    done = run_cli("check", "-f", "-", "-o", output, input=manifests(local_queue("gone")))
    assert (done.returncode, "ClusterQueueMissing" in done.stdout) == (1, True), done.stderr


def test_a_service_and_its_files_give_the_same(recorded_service):
    service = recorded_service("gpus-v0.19.2")
    for origin in (["--url", service.url], recordings.file_arguments("gpus-v0.19.2")):
        done = run_cli("check", "-o", "json", *origin)
        assert (done.returncode, json.loads(done.stdout)["rows"]) == (1, service.rows("problems"))
    assert run_cli("check", "--url", service.url, "-f", EXAMPLE).returncode == 2


def test_empty_input_does_not_pass():
    """As when the command in front of it in a pipe has failed."""
    done = run_cli("check", "-f", "-", input="")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


@pytest.mark.parametrize(
    ("release", "field", "code"), [("0.19.3", "brandNew", 1), ("0.20", "brandNew", 0), ("0.20", "stopPolicyy", 1)]
)
def test_a_field_that_a_newer_release_may_have_is_no_error(tmp_path, release, field, code):
    path = tmp_path / "queues.yaml"
    queue = {**local_queue(**{field: "x"}), "metadata": {"name": "lq", "namespace": "team"}}
    path.write_text(manifests(queue))
    checked = run_cli("check", "-f", path, "--kueue-version", release)
    assert (checked.returncode, f"spec.{field} is not a field" in checked.stdout) == (code, True)
    tried = run_cli("what-if", "-n", "team", "-f", path, "--from-file", EXAMPLE, "--kueue-version", release)
    assert (tried.returncode != 0, f"spec.{field}" in tried.stderr) == (bool(code), True)
