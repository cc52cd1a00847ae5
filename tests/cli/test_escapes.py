"""Other people's control characters are inert on a real pseudo-terminal, and exact in a pipe."""

import csv
import io
import json
import re
import sys
import unicodedata

import pytest

from tests.support import recordings
from tests.support.service import on_a_terminal, run_cli

CONTROLS = "\x1b]0;title\x07 \x1b[2J \x08 \r \x7f \x9b2J \x85 \u202e \u2066 \u200f"
MESSAGE = f"begin {CONTROLS} \\\x9b é 日本 end"
OWN_CODES = re.compile(r"\x1b\[(?:[0-9;]*m|\?25[lh]|1A|2K)|\r(?=\x1b\[(?:1A|2K))|\r*\n")
EVENTS = ("get", "events", "--columns", "message", "--search", "giant")


def controls_in(shown):
    """Colours, line ends and the progress line's codes are the program's own."""
    return {character for character in OWN_CODES.sub("", shown) if unicodedata.category(character) in ("Cc", "Cf")}


@pytest.fixture(scope="module")
def recording():
    made = recordings.load("zoo-v0.11.4")
    workload = made.workload_of("giant")
    workload["status"]["conditions"][0]["message"] = MESSAGE
    meta = workload["metadata"]
    event = recordings.clone(made.of_kind("Event")[0], "escapes", meta["namespace"])
    event.update(type="Warning", message=MESSAGE, lastTimestamp="2100-01-01T00:00:00Z", series=None)
    event["involvedObject"] = {"kind": "Workload", "name": meta["name"], "namespace": meta["namespace"]}
    made.objects.append(event)
    return made


@pytest.fixture(scope="module")
def files(recording, tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "objects.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": recording.objects}))
    return "--from-file", path


@pytest.fixture(scope="module")
def url(files, module_serve):
    return "--url", module_serve(*files).url


@pytest.mark.parametrize("source", ["files", "url"])
def test_json_is_inert_and_keeps_its_value(source, request):
    shown = on_a_terminal(*EVENTS, "-o", "json", *request.getfixturevalue(source))
    assert controls_in(shown) == set()
    assert {"message": MESSAGE} in json.JSONDecoder().raw_decode(shown, shown.index('{"meta"'))[0]["rows"]


@pytest.mark.parametrize("source", ["files", "url"])
def test_csv_is_inert(source, request):
    shown = on_a_terminal(*EVENTS, "-o", "csv", *request.getfixturevalue(source))
    assert controls_in(shown) == set()
    assert "begin \\u001b]0;title\\u0007" in shown
    assert "é 日本 end" in shown


def test_a_pipe_gets_the_exact_text(url):
    piped = run_cli(*EVENTS, "-o", "csv", *url, text=False).stdout.decode()
    assert [MESSAGE] in list(csv.reader(io.StringIO(piped, newline="")))
    assert "\x7f \x9b2J \x85 \u202e".encode() in run_cli(*EVENTS, "-o", "json", *url, text=False).stdout


@pytest.mark.parametrize("output", ["wide", "json"])
def test_a_watch_is_inert(url, output):
    shown = on_a_terminal(*EVENTS, "-w", "-o", output, *url, until="begin")
    assert "begin" in shown
    assert controls_in(shown) == set()


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_verdict_is_inert(url, output):
    shown = on_a_terminal("why", "giant", "-A", "-o", output, *url)
    assert "giant" in shown
    assert controls_in(shown) == set()


def test_a_warning_and_an_error_are_inert(tmp_path):
    path = tmp_path / "queue.json"
    queue = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": {"name": MESSAGE}, "spec": 1}
    path.write_text(json.dumps(queue))
    for given in (path, tmp_path / MESSAGE):
        shown = on_a_terminal("get", "cluster-queues", "--from-file", given)
        assert "begin" in shown
        assert controls_in(shown) == set()


def test_a_logged_traceback_is_inert():
    script = (
        "import logging, sys; from kueue_board.cli.process import set_up_logging; set_up_logging(); "
        "logging.getLogger('library').error('%s', sys.argv[1], exc_info=ValueError(sys.argv[1]))"
    )
    shown = on_a_terminal(MESSAGE, program=(sys.executable, "-c", script))
    assert shown.count("begin") == 2
    assert controls_in(shown) == set()


def test_a_snapshot_is_inert_and_keeps_its_value(recording, new_cluster):
    kubeconfig = new_cluster(recording).kubeconfig
    for target in ("-", "/dev/stdout"):
        shown = on_a_terminal("snapshot", target, "--kubeconfig", kubeconfig)
        # The progress line comes first, and has codes of its own.
        shown = shown[shown.index('{"apiVersion"') :]
        assert controls_in(shown) == set()
        saved, _ = json.JSONDecoder().raw_decode(shown)
        assert MESSAGE in [item.get("message") for item in saved["items"]]
