"""Which release of Kueue is taken to run, and on what evidence."""

import json

import pytest

from kueue_board.model.errors import MalformedError
from kueue_board.model.release_evidence import parse_release
from kueue_board.model.store import Store
from kueue_board.sources.files.loader import load_documents
from kueue_board.sources.snapshot_format import HEADER, write_header
from tests.support.kueue_objects import config_map, manager
from tests.support.scenes import Scene, cluster_queue, flavor, local_queue
from tests.support.service import run_cli

QUEUES = [flavor(), cluster_queue("cq", {"f": {"cpu": 9}}), local_queue()]


def stored(*objects, stated=None):
    store = Store(from_files=True, stated_release=stated and parse_release(stated))
    load_documents(store, [*QUEUES, *objects])
    return store


@pytest.mark.parametrize(
    ("objects", "release", "evidence"),
    [
        ([], "0.19.2", "nothing tells"),
        ([manager(), config_map("v0.17.1")], "0.18.3", "image tag"),
        ([manager("kueue:v0.14.2-gke.1@sha256:ab")], "0.14.2", "image tag"),
        ([manager("kueue:v20260801-v0.20.0-devel-4-gabc")], "0.20.0", "image tag"),
        ([manager("kueue@sha256:ab", label="v0.16.4")], "0.16.4", "of Kueue's Pods"),
        ([manager("vendor/kueue-rhel9:1.1.0"), config_map("v0.12.3")], "0.12.3", "ConfigMap"),
        ([config_map("0.1.0")], "0.19.2", "nothing tells"),
        ([manager(), manager("kueue:v0.19.1", name="b")], "0.18.3 to 0.19.1", "image tag"),
        ([manager(), manager("kueue:v0.19.1", name="b", ready="False")], "0.18.3", "image tag"),
    ],
)
def test_the_surest_evidence_tells_the_release(objects, release, evidence):
    row = Scene(*QUEUES, *objects).one("status", source="release")
    assert row["kueue_version"] == release
    assert evidence in row["message"]


@pytest.mark.parametrize(("recording", "release"), [("zoo-v0.11.4", "0.11 to 0.13"), ("zoo-v0.19.2", "0.19.2")])
def test_api_versions_tell_the_release_of_files(recording, release):
    assert Scene.of(recording).one("status", source="release")["kueue_version"] == release


@pytest.mark.parametrize("text", ["0.19.2", "0.19", "0.16 to 0.19", "0.18.3 to 0.19.1"])
def test_a_release_is_read_as_it_is_printed(text):
    assert str(parse_release(text)) == text


@pytest.mark.parametrize("text", ["latest", "19", "0.19.x", "0.19 to 0.16"])
def test_what_is_no_release_is_refused(text):
    with pytest.raises(MalformedError, match="is not a release of Kueue"):
        parse_release(text)


def test_gates_on_the_command_line_switch_settings_off():
    pod = manager(args=["--feature-gates", "QuotaCheckStrategy=false, PriorityBoost=True", "--zap-log-level=2"])
    settings = config_map(resources={"quotaCheckStrategy": "IgnoreUndeclared"}, featureGates={"MultiKueue": False})
    view = stored(pod, settings).view(0)
    assert view.feature_gates == {"QuotaCheckStrategy": False, "PriorityBoost": True, "MultiKueue": False}
    assert not view.config.ignores_undeclared
    assert stored(settings).view(0).config.ignores_undeclared


def test_predictions_say_once_what_the_model_lacks():
    pod = manager("kueue:v0.23.0", ["--feature-gates=ConfigurablePreemptions=true,TASBalancedPlacement=false"])
    scene = Scene(*QUEUES, pod)
    warning = scene.table("dry-run", namespace="team", requests="cpu=1")["meta"]["warning"]
    assert warning.count("Kueue 0.23.0 is newer") == 1
    assert "ConfigurablePreemptions is on and not modelled, so this may be wrong: whether a Job preempts" in warning
    assert "TASBalancedPlacement" not in warning
    assert "0.23.0" not in (scene.table("cluster-queues")["meta"]["warning"] or "")


def test_a_snapshot_keeps_a_stated_release_unless_another_is_stated(tmp_path):
    objects = [*QUEUES, manager()]
    header = write_header(stored(manager(), stated="v0.17.2"), 1_800_000_000, "test")
    path = tmp_path / "snapshot.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", HEADER: header, "items": objects}))

    def release(*flags):
        result = run_cli("get", "status", "--from-file", str(path), "-o", "json", *flags)
        return json.loads(result.stdout)["rows"][-1]["kueue_version"]

    assert release() == "0.17.2"
    assert release("--kueue-version", "0.20") == "0.20"
