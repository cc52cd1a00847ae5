"""Reads the committed dashboard files."""

import json
import re

from dashboards import JSON_FOLDER

DASHBOARDS = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(JSON_FOLDER.glob("*.json"))}


def by_uid(url):
    (uid,) = re.findall(r"^/d/([\w-]+)\?", url)
    (dashboard,) = (each for each in DASHBOARDS.values() if each["uid"] == uid)
    return dashboard


def unfolded(dashboard):
    """With the panels of collapsed rows."""
    return [each for panel in dashboard["panels"] for each in (panel, *panel.get("panels", ()))]


def panels_of(dashboard, datasource=None):
    return [each for each in unfolded(dashboard) if each["type"] != "row" and datasource in (None, each["datasource"])]


def columns_of(panel):
    return {column["text"]: column["type"] for column in panel["targets"][0]["columns"]}


def parameters_of(panel):
    return {pair["key"]: pair["value"] for pair in panel["targets"][0]["url_options"]["params"]}


def properties_of(panel):
    overrides = panel["fieldConfig"]["overrides"]
    return {each["matcher"]["options"]: {p["id"]: p["value"] for p in each["properties"]} for each in overrides}


def links_of(panel):
    """Each link's address, with the field that it is on."""
    fields = {None: panel["fieldConfig"]["defaults"], **properties_of(panel)}
    return [(name, link["url"]) for name, properties in fields.items() for link in properties.get("links", [])]
