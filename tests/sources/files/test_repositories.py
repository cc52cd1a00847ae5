"""Folders as people keep them, for `--from-file` and for the `-f` of each command."""

import json
import re

import pytest
import yaml

from kueue_board.cli.manifest import read_manifests
from kueue_board.cli.manifest.changes import read_changes
from kueue_board.sources.files import FileError
from tests.support.checks import CASES
from tests.support.scenes import Scene, pick
from tests.support.service import run_cli

QUEUES = (CASES / "same-queue-in-two-overlays/folder/west/queues.yaml").read_text()
JOB = (CASES / "job-beside-queues/job.yaml").read_text()
HEAD = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\n"
PATCH = HEAD + "metadata: {name: builds}\nspec: {stopPolicy: Hold}\n"
CHECK = """apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: scale-up}
spec: {controllerName: kueue.x-k8s.io/provisioning-request}
"""
UNRENDERED = {
    "a chart": {
        "chart/Chart.yaml": "apiVersion: v2\nname: queues\n",
        "chart/values.yaml": "config: {kind: Configuration}\n",
        "chart/templates/queue.yaml": HEAD + "metadata:\n  name: {{ .Values.name }}\n",
        "chart/templates/_helpers.tpl": '{{- define "kind" }}kind: x{{ end }}',
    },
    "a broken Kustomization": {"kustomization.yaml": "kind: Kustomization\nresources: [a\nresources: b\n"},
    "a Kustomization without a kind": {"kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\n"},
    "a JSON patch": {
        "kustomization.yaml": "patches: [{path: patch.yaml}]\n",
        "patch.yaml": "- {op: add, path: /spec/parameters, value: {kind: Other}}\n",
    },
    "a quoted action": {"queue.yaml": HEAD + 'metadata: {name: "{{ name }}"}\n'},
    "Jinja": {"queue.yaml.j2": "{% for team in teams %}\n" + HEAD + "{% endfor %}\n"},
    "envsubst": {"queue.yaml": HEAD + "metadata:\n  name: ${TEAM}\n"},
}


def repository(folder, files):
    for name, content in {"base/queues.yaml": QUEUES, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def problems(*paths):
    return [" ".join(pick(row, "severity code name")) for row in Scene(files=paths).rows("problems")]


@pytest.mark.parametrize("files", UNRENDERED.values(), ids=UNRENDERED)
def test_what_must_be_rendered_is_passed_over_by_every_command(files, tmp_path, caplog):
    folder = repository(tmp_path, {**files, "jobs/nightly.yaml": JOB, "old.yaml": "# kind: ClusterQueue\n"})
    assert problems(folder) == []
    for name in files:
        assert re.search(rf"Skipped \S*{name}: .*render", caplog.text)
    assert [manifest.name for manifest in read_manifests([folder])[0]] == ["nightly-"]
    changes = json.loads(read_changes([folder], "ci"))
    assert [item["metadata"]["name"] for item in changes if item["kind"] == "ClusterQueue"] == ["builds"]


def test_a_template_of_a_queue_is_named_in_the_answers(tmp_path):
    folder = repository(tmp_path, UNRENDERED["a chart"])
    scene = Scene(files=[folder])
    assert "queue.yaml would add or change is left out" in scene.table("problems")["meta"]["warning"]
    plain = Scene(files=[folder / "base"])
    assert "not rendered" in plain.table("what-if", objects=read_changes([folder], "ci"))["meta"]["warning"]
    with pytest.raises(FileError, match="helm template"):
        Scene(files=[folder / "chart/templates/queue.yaml"])
    with pytest.raises(FileError, match="until it is rendered"):
        Scene(files=[folder / "chart"])


def test_a_broken_manifest_is_not_taken_for_a_template(tmp_path):
    broken = HEAD + 'metadata:\n  annotations: {alert: "{{ $value }}"}\n name: x\n'
    with pytest.raises(FileError, match=r"broken\.yaml: line 5"):
        problems(repository(tmp_path, {"broken.yaml": broken}))


def test_a_patch_is_not_taken_for_the_whole_object(tmp_path):
    overlay = {"prod/kustomization.yaml": "patchesStrategicMerge: [hold.yaml]\n", "prod/hold.yaml": PATCH}
    assert problems(repository(tmp_path, overlay)) == ["warning DefinedTwice builds"]


def test_two_definitions_conflict_only_within_a_folder_and_only_if_they_differ(tmp_path):
    folder = repository(tmp_path, {"same.yaml": QUEUES.replace("'8'", "8")})
    assert problems(folder) == []
    (folder / "other.yaml").write_text(QUEUES.replace("'8'", "9"))
    assert problems(folder) == ["error DefinedTwice builds"]
    assert problems(folder / "base", folder / "other.yaml") == []
    with pytest.raises(FileError, match="'builds' is defined in different ways"):
        read_changes([folder], "ci")


def test_objects_with_one_generate_name_are_distinct(tmp_path):
    scene = Scene(files=[repository(tmp_path, {"a.yaml": JOB, "b.yaml": JOB})])
    reply = scene.table("jobs")
    assert [row["job"] for row in reply["rows"]] == ["nightly-00001", "nightly-00002"]
    assert "malformed" not in reply["meta"]["warning"]


def test_a_provisioning_check_needs_its_parameters(tmp_path):
    assert problems(repository(tmp_path, {"check.yaml": CHECK})) == ["warning ProvisioningConfigMissing scale-up"]


def test_the_kueue_object_of_openshift_is_the_configuration(tmp_path):
    config = {
        "integrations": {"frameworks": ["BatchJob", "PyTorchJob", "Pod"]},
        "preemption": {"preemptionPolicy": "FairSharing"},
    }
    kueue = yaml.safe_dump({"apiVersion": "kueue.openshift.io/v1", "kind": "Kueue", "spec": {"config": config}})
    read = Scene(files=[repository(tmp_path, {"kueue.yaml": kueue})]).state.view.config
    assert (read.fair_sharing, read.integrations) == (True, ("batch/job", "kubeflow.org/pytorchjob", "pod"))
    assert [str(requirement) for requirement in read.managed_namespaces] == ["kueue.openshift.io/managed=true"]


def test_a_dry_run_says_that_it_assumes_a_local_queue():
    scene = Scene(files=[CASES / "cluster-queues-only/objects.yaml"])
    reply = scene.table("dry-run", namespace="ci", requests="cpu=1")
    assert [pick(row, "local_queue starts_now") for row in reply["rows"]] == [("builds", True)]
    assert "is assumed" in reply["meta"]["warning"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (QUEUES.replace(": ", ":\u00a0"), "line 1 has a no-break space"),
        (QUEUES.replace("kind: Cl", "kind:\u00a0Cl"), "line 8 has a no-break space"),
        ('// The queues\n{"kind": "List", "items": []}', "line 1 has a comment"),
        ('{"kind": "List",\n  // None yet\n  "items": []}', "line 2 has a comment"),
    ],
)
def test_a_slip_that_is_hard_to_see_is_named_with_its_line(content, words, tmp_path):
    (tmp_path / "queues").write_text(content)
    with pytest.raises(FileError, match=words):
        problems(tmp_path / "queues")


def test_check_and_what_if_fail_on_a_misspelt_field(tmp_path):
    folder = repository(tmp_path, {})
    misspelt = QUEUES.replace("queueingStrategy", "queuingStrategy")
    checked = run_cli("check", "-f", "-", input=misspelt)
    assert (checked.returncode, "Did you mean queueingStrategy?" in checked.stdout) == (1, True)
    tried = run_cli("what-if", "-n", "ci", "-f", "-", "--from-file", folder, input=misspelt)
    assert (tried.returncode, "Did you mean queueingStrategy?" in tried.stderr) == (1, True)
