"""Every recipe installs the Infinity that was checked. Without a version, Grafana installs the newest."""

import re

import pytest
import yaml

from tests.support.infinity import PLUGIN
from tests.support.manifests import CHART, ROOT

RECIPES = [
    ROOT / "compose.yaml",
    ROOT / "docs/grafana.md",
    CHART / "templates/NOTES.txt",
    CHART / "values-kube-prometheus-stack.yaml",
]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.name)
def test_a_recipe_names_the_version_that_the_operator_installs(recipe):
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    versions = re.findall(rf"{PLUGIN}[@ ]?([\d.]*)", recipe.read_text())
    assert set(versions) == {values["grafana"]["operator"]["pluginVersion"]}
