"""The PromQL that the project ships."""

import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

ROOT = Path(__file__).resolve().parents[3]
RULES = ROOT / "helm/kueue-board/files/alerts.yaml"


class Query(NamedTuple):
    owner: str
    expr: str
    shown: list[str]
    """The labels that its legend or its annotations print."""


@cache
def alerts():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def alert_queries():
    return [
        Query(rule["alert"], rule["expr"], re.findall(r"\$labels\.(\w+)", str(rule["annotations"])))
        for rule in alerts()
    ]


def _history():
    return json.loads((ROOT / "dashboards/json/history.json").read_text())


def panel_queries():
    return [
        Query(panel["title"], target["expr"], re.findall(r"{{\s*(\w+)\s*}}", target.get("legendFormat", "")))
        for panel in _history()["panels"]
        for target in panel.get("targets", ())
        if "expr" in target
    ]


def variables():
    return {each["name"]: each for each in _history()["templating"]["list"] if each["type"] == "query"}


def variable_queries():
    """Each variable lists the values of the label of its own name."""
    return [
        Query(name, re.sub(rf"label_values\((.*), {name}\)", r"\1", each["query"]["query"]), [name])
        for name, each in variables().items()
    ]
