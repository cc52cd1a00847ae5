"""The dashboards, type-checked by TypeScript against @grafana/schema."""

import copy
import json
import re
from collections import defaultdict

import pytest

from dashboards import JSON_FOLDER
from tests.dashboards.reading import DASHBOARDS, panels_of, unfolded
from tests.support import tools

SCHEMA = JSON_FOLDER.with_name("schema")


def declarations(dashboard):
    """Each part that has a type of its own, as (where it is, its type in types.ts, its value)."""
    yield "dashboard", "Dashboard", dashboard | {"panels": []}
    for panel in unfolded(dashboard):
        where, kind = f"panel {panel['id']}", panel["type"]
        if kind == "row":
            yield where, "Row", panel | {"panels": []}
            continue
        defaults = panel["fieldConfig"]["defaults"]
        yield where, "Panel", panel
        yield f"{where} options", f"Options<'{kind}'>", panel["options"]
        yield f"{where} defaults", "Field", defaults
        yield f"{where} custom", f"Custom<'{kind}'>", defaults.get("custom", {})
        # The schema leaves the value of an override open, so each is checked as the field setting that it names.
        for override in panel["fieldConfig"]["overrides"]:
            for setting in override["properties"]:
                path, value = setting["id"].split("."), setting["value"]
                custom = path[0] == "custom"
                for key in reversed(path[custom:]):
                    value = {key: value}
                name = f"{where} {override['matcher']['options']} {setting['id']}"
                yield name, f"Custom<'{kind}'>" if custom else "Field", value


def type_errors(dashboards, folder):
    """Return the message for each place that is wrong. Parts that are alike are checked once."""
    places = defaultdict(list)
    for name, dashboard in dashboards.items():
        for where, kind, value in declarations(dashboard):
            places[f"({json.dumps(value)}) satisfies t.{kind};"].append((name, where))
    lines = ["import type * as t from './types';", *places]
    (folder / "dashboards.ts").write_text("\n".join(lines))
    (folder / "types.ts").write_text((SCHEMA / "types.ts").read_text())
    (folder / "node_modules").symlink_to(tools.npm_packages(SCHEMA / "package.json") / "node_modules")
    flags = "--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--target", "es2022", "--lib", "es2022"
    done = tools.run("node", "node_modules/typescript/bin/tsc", *flags, "dashboards.ts", cwd=folder, check=False)
    found = re.findall(r"^dashboards\.ts\((\d+),\d+\): (.+)$", done.stdout, re.MULTILINE)
    assert len(found) == done.stdout.count("error TS") and bool(found) == bool(done.returncode), done
    return {place: message for line, message in found for place in places[lines[int(line) - 1]]}


@pytest.fixture(scope="module")
def broken():
    """A dashboard with each mistake, by the mistake's name."""

    def first(dashboard, kind):
        return next(panel for panel in panels_of(dashboard) if panel["type"] == kind)

    def override(dashboard, name, value):
        first(dashboard, "table")["fieldConfig"]["overrides"][0]["properties"].append({"id": name, "value": value})

    mistakes = {
        "key": lambda d: d.update(timePicker={}),
        "variable": lambda d: d["templating"]["list"][0].update(refresh=7),
        "place": lambda d: first(d, "table")["gridPos"].update(w="24"),
        "table option": lambda d: first(d, "table")["options"].update(cellHeight="small"),
        "stat option": lambda d: first(d, "stat")["options"].update(colourMode="value"),
        "custom default": lambda d: first(d, "table")["fieldConfig"]["defaults"]["custom"].update(align="middle"),
        "override": lambda d: override(d, "color", {"mode": "threshold"}),
        "custom override": lambda d: override(d, "custom.cellOptions", {"type": "colour-text"}),
        "override's name": lambda d: override(d, "custom.widht", 100),
        "link": lambda d: override(d, "links", [{"title": "Open", "href": "/"}]),
        "bars": lambda d: first(d, "bargauge")["options"].update(displayMode="plain"),
        "collapsed": lambda d: d["panels"][-1]["panels"][0]["options"].update(showHeader="yes"),
        "graph": lambda d: first(d, "timeseries")["options"]["legend"].update(placement="top"),
    }
    on = {"graph": "history", "bars": "usage", "collapsed": "overview"}
    broken = {name: copy.deepcopy(DASHBOARDS[on.get(name, "why")]) for name in mistakes}
    for name, make in mistakes.items():
        make(broken[name])
    return {f"wrong {name}": dashboard for name, dashboard in broken.items()}


@pytest.fixture(scope="module")
def errors(broken, tmp_path_factory):
    return type_errors(DASHBOARDS | broken, tmp_path_factory.mktemp("types"))


def test_the_dashboards_have_grafanas_types(errors):
    assert {(name, where): message for (name, where), message in errors.items() if name in DASHBOARDS} == {}


def test_a_wrong_key_or_value_is_noticed_at_every_level(errors, broken):
    assert {name for name, _ in errors} - DASHBOARDS.keys() == broken.keys()
