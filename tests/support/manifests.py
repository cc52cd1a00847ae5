"""The chart, through the real helm, and the plain manifests."""

import json
import tempfile
from pathlib import Path

import yaml

from tests.support import tools
from tests.support.processes import clean_environment

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "helm" / "kueue-board"
RBAC = ROOT / "rbac"
IMAGE = "registry.example.com/kueue-board"


class Manifests(list):
    """Kubernetes objects, parsed from YAML text."""

    def __init__(self, text: str):
        super().__init__(filter(None, yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))))
        self.text = text

    def of_kind(self, *kinds: str) -> list[dict]:
        return [item for item in self if item["kind"] in kinds]

    def one(self, kind: str, name_ending: str = "") -> dict:
        (found,) = (item for item in self.of_kind(kind) if item["metadata"]["name"].endswith(name_ending))
        return found

    @property
    def pod(self) -> dict:
        return self.one("Deployment")["spec"]["template"]["spec"]

    @property
    def datasource(self) -> dict:
        """The data source in the sidecar's provisioning file."""
        (text,) = self.one("Secret", "-datasource")["stringData"].values()
        (found,) = yaml.safe_load(text)["datasources"]
        return found


def helm(*arguments, settings: dict | None = None, kubeconfig: Path | None = None, check: bool = True):
    """`settings` maps dotted names to values, as --set-json would."""
    flags = [f"--set-json={name}={json.dumps(value)}" for name, value in (settings or {}).items()]
    with tempfile.TemporaryDirectory() as home:
        env = clean_environment(Path(home), GOGC="off", **({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}))
        return tools.run("helm", *arguments, *flags, env=env, check=check)


def template(settings: dict | None = None, *flags, chart: Path = CHART, namespace: str = "board", check: bool = True):
    settings = {"image.repository": IMAGE, **(settings or {})}
    return helm("template", "kueue-board", chart, "--namespace", namespace, *flags, settings=settings, check=check)


def render(settings: dict | None = None, *flags, **options) -> Manifests:
    return Manifests(template(settings, *flags, **options).stdout)


def rights(rules: list[dict]) -> set[tuple[str, str, str]]:
    """RBAC rules as (verb, API group, resource or URL). A right to one object has its name after a colon."""
    return {
        (verb, group, f"{resource}:{name}" if name else resource)
        for rule in rules
        for verb in rule["verbs"]
        for group in rule.get("apiGroups") or [""]
        for resource in rule.get("resources") or rule["nonResourceURLs"]
        for name in rule.get("resourceNames") or [None]
    }
