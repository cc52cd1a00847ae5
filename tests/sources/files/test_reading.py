"""A file as people really save it gives the same rows as a clean one."""

import codecs
import gzip
import json
import re
import subprocess
import sys
from functools import partial

import pytest
import yaml

from kueue_board.diagnosis.cache.builder import StateBuilder
from kueue_board.forecast import Forecast
from kueue_board.model.store import Store
from kueue_board.model.times import format_time
from kueue_board.scope import EVERYTHING, ScopedState
from kueue_board.sources.files import FileError, load_files
from kueue_board.sources.files.text import read_text
from kueue_board.tables.reply import ask
from tests.support import recordings
from tests.support.service import PROGRAM

RECORDING = recordings.load("single-queue-v0.19.2")
REPLY = next(reply for path, reply in RECORDING.visibility.items() if "/clusterqueues/" in path)
OBJECTS = [*RECORDING.objects, REPLY]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List"}
as_yaml = partial(yaml.dump, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))
JSON, YAML = json.dumps(LIST, indent=4), as_yaml(LIST)


def rows_of(*paths, table="workloads"):
    store = Store(from_files=True)
    now = load_files(store, paths).now or 0
    return ask(ScopedState(StateBuilder().analyse(store.view(now)), Forecast(), EVERYTHING), table, ()).rows()


def written(folder, content, name="saved"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return rows_of(written(tmp_path_factory.mktemp("clean"), JSON))


def test_the_clean_file_has_three_admitted_and_three_in_line(clean):
    assert [row["status"] for row in clean] == ["admitted"] * 3 + ["pending"] * 3
    assert [row["position_in_cluster_queue"] for row in clean] == [None, None, None, 0, 1, 2]
    assert {(row["cpu"], row["memory_bytes"]) for row in clean} == {(3, 600 * 2**20)}


def typed_lists():
    """As the API server gives them: the items have no kind."""
    for kind in {item["kind"] for item in RECORDING.objects}:
        items = [
            {key: value for key, value in item.items() if key not in ("kind", "apiVersion")}
            for item in RECORDING.of_kind(kind)
        ]
        yield json.dumps(
            {"items": items, "kind": f"{kind}List", "apiVersion": RECORDING.of_kind(kind)[0]["apiVersion"]}
        )
    yield json.dumps(REPLY, sort_keys=True)


HALVES = [as_yaml({**LIST, "items": half}) for half in (OBJECTS[:8], OBJECTS[8:])]
FORMS = {
    "yaml": YAML,
    "yaml-documents": "# saved by hand\n---\n" + yaml.safe_dump_all(OBJECTS) + "---\n",
    "yaml-appended": "".join(HALVES),
    "yaml-unquoted": YAML.replace("'True'", "True")
    .replace("'False'", "False")
    .replace("'2026", "2026")
    .replace("Z'", "Z"),
    "yaml-flow": as_yaml(LIST, default_flow_style=True),
    "json-in-a-row": "".join(map(json.dumps, OBJECTS)),
    "json-lines": "\n".join(map(json.dumps, OBJECTS)),
    "json-with-dashes": "\n---\n".join(map(json.dumps, OBJECTS)),
    "json-array": json.dumps(OBJECTS),
    "typed-lists": "\n".join(typed_lists()),
    "numbers-as-text": re.sub(r'("(?:count|priority|generation)": )(\d+)', r'\1"\2"', JSON),
    "twice": JSON + JSON,
    "bom": codecs.BOM_UTF8 + JSON.encode(),
    "boms-joined": b"".join(codecs.BOM_UTF8 + half.encode() for half in HALVES),
    "crlf": YAML.replace("\n", "\r\n"),
    "powershell": YAML.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": JSON.encode("utf-16-be"),
    "windows-1252": ("# café\n" + YAML).encode("cp1252"),
    "windows-1251": ("# очередь\n" + YAML).encode("cp1251"),
    "gzip-of-utf-16": gzip.compress(JSON.encode("utf-16")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form, clean, tmp_path):
    assert rows_of(written(tmp_path, FORMS[form], "misnamed.txt")) == clean


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("before", ["", YAML * 20], ids=["short", "far-in"])
def test_letters_keep_their_values(encoding, before, tmp_path, caplog):
    for words in ("cafe", "é", "José Müller", "ÀÉÎ", "“big” – €5", "# coding: cp1252 ß"):
        text = f"{before}kind: Topology\nmetadata:\n  name: {words}\n"
        assert read_text(written(tmp_path, text.encode(encoding))).endswith(f"name: {words}\n")
    assert not caplog.text


@pytest.mark.parametrize("stray", [b"\x81", b"\x92", b"\xe9", b"\xff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("before", ["", YAML * 20], ids=["short", "far-in"])
def test_a_stray_byte_spoils_only_itself_and_its_line_is_named(stray, encoding, before, tmp_path, caplog):
    content = f"{before}a: Größe\n# ".encode(encoding) + stray + "\nb: Größe\n".encode()
    assert read_text(written(tmp_path, content)) == f"{before}a: Größe\n# \ufffd\nb: Größe\n"
    line = before.count("\n") + 2
    assert f"saved: line {line} is the first with an unreadable character" in caplog.text


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "José"), ("cp1250", "Josř"), ("cp1251", "Josй")])
def test_a_letter_of_a_code_page_is_marked_and_never_taken_for_another(encoding, name, tmp_path, caplog):
    content = f"kind: List\nuser: {name}\nitems: []\n".encode(encoding)
    assert read_text(written(tmp_path, content)) == "kind: List\nuser: Jos\ufffd\nitems: []\n"
    assert "line 2 is the first with an unreadable character" in caplog.text


def test_a_folder_is_read_whole_and_its_notes_are_passed_over(clean, tmp_path, caplog):
    (tmp_path / "deeper").mkdir()
    written(tmp_path, HALVES[0], "a.yaml")
    written(tmp_path / "deeper", gzip.compress(HALVES[1].encode()), "b")
    written(tmp_path, "What I saw: it hung: twice\n", "notes.txt")
    written(tmp_path, b"\0\1\2", ".DS_Store")
    for name, first_line in (("apply.sh", ""), ("apply", "#!/bin/sh\n")):
        written(tmp_path, f"{first_line}kubectl apply -f - <<END\napiVersion: v1\nkind: Pod\nEND\n", name)
    assert rows_of(tmp_path) == clean
    assert "notes.txt" in caplog.text
    written(tmp_path, JSON[:5000], "cut")
    with pytest.raises(FileError, match=r"cut: line \d+, column \d+: the JSON is cut short"):
        rows_of(tmp_path)


def test_the_clock_is_the_newest_time_in_the_files(tmp_path):
    stamps = [item["metadata"]["creationTimestamp"] for item in RECORDING.objects]
    stamps += [
        c["lastTransitionTime"] or ""
        for item in RECORDING.objects
        for c in item.get("status", {}).get("conditions", ())
    ]
    assert format_time(load_files(Store(), [written(tmp_path, JSON)]).now) == max(stamps)


def test_a_page_from_the_middle_of_a_queue_gives_no_local_position(tmp_path):
    page = json.dumps([*RECORDING.objects, {**REPLY, "items": REPLY["items"][2:]}])
    last = rows_of(written(tmp_path, page))[-1]
    assert (last["position_in_cluster_queue"], last["position_in_local_queue"]) == (2, None)


def test_a_misspelt_kind_is_not_dropped_in_silence(tmp_path, caplog):
    assert rows_of(written(tmp_path, JSON.replace('"ClusterQueue"', '"clusterqueue"')), table="quotas") == []
    assert "not read: clusterqueue" in caplog.text


def test_yaml_anchors_and_merges(tmp_path):
    text = "kind: List\nitems:\n- &a {kind: Topology, metadata: {name: one}}\n- {<<: *a, metadata: {name: two}}\n"
    assert [row["name"] for row in rows_of(written(tmp_path, text), table="topologies")] == ["one", "two"]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12))
UNREADABLE = {
    "empty": ("", "it is empty"),
    "json-cut": (JSON[: len(JSON) // 2], r"line \d+, column \d+: the JSON is cut short"),
    "json-typo": ('{"kind": "List",\n "items": [{"a": nope}]}', "line 2, column 18: expecting value"),
    "json-nan": ('{"kind": "Workload", "x": NaN}', "NaN is not a JSON value"),
    "json-surrogate": ('{"kind": "Workload", "x": "\\ud800"}', "surrogate"),
    "json-deep": ('{"kind":"List","x":' + "[" * 100_000, "nested too deeply"),
    "yaml-cut": (YAML[: len(YAML) // 2].rpartition("\n- ")[0], "has no kind; is the file cut short"),
    "yaml-tab": ("kind: Workload\nspec:\n\tactive: true\n", "line 3, column 1: not valid YAML"),
    "yaml-twice": (
        "kind: Workload\nspec:\n  priority: 1\n  priority: 2\n",
        "line 4: the key 'priority' is given twice",
    ),
    "yaml-deep": ("a: " + "[" * 500, "nested too deeply"),
    "yaml-aliases": (ALIAS_BOMB, "aliases expand too far"),
    "yaml-own-alias": ("&a [*a]", "has no anchor"),
    "gzip-cut": (gzip.compress(JSON.encode())[:2000], "gzip data is damaged or cut short"),
    "zip": (b"PK\x03\x04....", "not text but application/zip; unpack"),
    "binary": (bytes(range(256)), "not text"),
    "fenced": (f"```yaml\n{YAML}```\n", "line 1, column 1: not valid YAML"),
    "ctrl-z": (JSON + "\x1a", r"line \d+, column 2: expected an object"),
    "table": ("NAME   QUEUE\njob-a  main\n", "save it with -o yaml or -o json"),
    "refusal": (
        '{"kind":"Status","status":"Failure","message":"it is forbidden"}',
        "error from the API server: it is forbidden",
    ),
    "other-kinds": ("kind: ConfigMap\napiVersion: v1\n", "no objects of a kind that kueue-board reads"),
    "newer-snapshot": ('{"kind":"List","items":[],"kueueBoardSnapshot":{"format":99}}', "format 99.*upgrade"),
}


@pytest.mark.parametrize("form", UNREADABLE)
def test_what_cannot_be_read_is_named_with_the_place(form, tmp_path):
    content, said = UNREADABLE[form]
    with pytest.raises(FileError, match=f"the-file: .*{said}"):
        rows_of(written(tmp_path, content, "the-file"))


def test_a_missing_file(tmp_path):
    with pytest.raises(FileError, match=r"nope\.yaml: No such file"):
        rows_of(tmp_path / "nope.yaml")


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_file_that_unpacks_past_the_limit_is_refused_in_little_memory(tmp_path):
    bomb = written(tmp_path, gzip.compress(b" " * 2**24) * 65)
    capped = ["sh", "-c", 'ulimit -d 300000 && exec "$@"', "-", *PROGRAM, "get", "workloads", "--from-file", bomb]
    done = subprocess.run(capped, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "the limit is 1,024 MiB unpacked" in done.stderr


@pytest.mark.parametrize("in_folder", [False, True], ids=["file", "folder"])
def test_a_file_that_does_not_fit_in_memory_is_refused_with_the_limit(tmp_path, in_folder):
    large = tmp_path / "large"
    large.write_bytes(gzip.compress(b" " * 2**24) * 20)
    source = tmp_path if in_folder else large
    capped = ["sh", "-c", 'ulimit -d 307200 && exec "$@"', "-", *PROGRAM, "get", "workloads", "--from-file", source]
    done = subprocess.run(capped, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"{large}: it does not fit in the memory limit of 300 MiB" in done.stderr
