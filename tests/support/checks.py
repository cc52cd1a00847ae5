"""The `checks` of a case or a recording. Each asks `table` with `params`, and takes the first row that has `where`.

| Key | Holds when |
|---|---|
| `expect` | Each column has that value, or one of a list |
| `mentions`, `never_says` | The row's `summary`, `action` and `detail` contain, or lack, each text, in any case |
| `at_most` | Each column has a value, and it is no greater |
| `rows` | Exactly that many rows match |

A case's input is the first of `folder/`, `snapshot.json.gz` and `objects.yaml` that it has.
"""

import json
from pathlib import Path

from kueue_board.forecast import Forecaster
from kueue_board.sources.files.documents import objects_in
from tests.support.scenes import Scene

CASES = Path(__file__).resolve().parent.parent / "cases"
CASE_NAMES = sorted(path.parent.name for path in CASES.glob("*/expected.json"))
_INPUTS = ("folder", "snapshot.json.gz", "objects.yaml")
_ABOUT_A_ROW = {"expect", "mentions", "never_says", "at_most"}


def case_expectations(name: str) -> dict:
    return json.loads((CASES / name / "expected.json").read_bytes())


def case_objects(name: str) -> list[dict]:
    """A fresh copy of its `objects.yaml`, which the caller may change."""
    return json.loads(json.dumps(list(objects_in((CASES / name / "objects.yaml").read_text())), default=str))


def case_input(name: str) -> Path:
    paths = [CASES / name / form for form in _INPUTS]
    return next(path for path in paths if path.exists())


def case_scene(name: str, **options) -> Scene:
    return Scene(files=[case_input(name)], **{"now": case_expectations(name)["now"], **options})


def assert_check(scene: Scene, check: dict) -> None:
    assert set(check) <= {"table", "params", "where", "rows", *_ABOUT_A_ROW}, check
    asked = f"{check['table']} {check['params']}"
    if any(column.startswith("eta_") for column in (*check.get("expect", ()), *check.get("at_most", ()))):
        scene.forecast = Forecaster().complete(scene.state)
    where = check.get("where", {})
    rows = [row for row in scene.rows(check["table"], **check["params"]) if where.items() <= row.items()]
    if "rows" in check:
        assert len(rows) == check["rows"], f"{asked}: {rows}"
    if not check.keys() & _ABOUT_A_ROW and "rows" in check:
        return
    assert rows, f"{asked}: no row has {where}"
    row = rows[0]
    said = " ".join(row.get(column) or "" for column in ("summary", "action", "detail"))
    for column, wanted in check.get("expect", {}).items():
        allowed = wanted if isinstance(wanted, list) else [wanted]
        assert row[column] in allowed, f"{asked}: {column} is {row[column]!r}, not {wanted!r}. {said}"
    for column, most in check.get("at_most", {}).items():
        assert row[column] is not None, f"{asked}: {column} is null. {said}"
        assert row[column] <= most, f"{asked}: {column} is {row[column]!r}, above {most!r}. {said}"
    for text in check.get("mentions", ()):
        assert text.lower() in said.lower(), f"{asked}: {text!r} is missing from: {said}"
    for text in check.get("never_says", ()):
        assert text.lower() not in said.lower(), f"{asked}: {text!r} is in: {said}"
