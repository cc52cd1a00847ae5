"""GitHub's workflows and the shell scripts, under their linters."""

import re
import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support import tools
from tests.support.manifests import ROOT

WORKFLOWS = ROOT / ".github" / "workflows"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def actionlint(*files):
    return tools.run("actionlint", "-shellcheck", tools.program("shellcheck"), *files, check=False)


def test_actionlint_accepts_the_workflows():
    files = sorted(WORKFLOWS.iterdir())
    done = actionlint(*files)
    assert files and (done.returncode, done.stdout + done.stderr) == (0, "")


def test_actionlint_reads_expressions_and_scripts(tmp_path):
    text = (WORKFLOWS / "release.yaml").read_text()
    broken = text.replace("github.actor", "github.acter").replace('"$GITHUB_REF_NAME"', "$REGISTRY")
    (tmp_path / "release.yaml").write_text(broken)
    complaints = actionlint(tmp_path / "release.yaml").stdout
    assert "acter" in complaints and "SC2086" in complaints


def test_shellcheck_accepts_the_scripts():
    done = tools.run("shellcheck", ".ci/run", "compose/start.sh", "scripts/deploy.sh", cwd=ROOT, check=False)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_tests_run_on_the_oldest_python_and_on_that_of_the_image():
    oldest = PROJECT["requires-python"].removeprefix(">=")
    in_image = re.findall(r"python:(3\.\d+)", (ROOT / "Dockerfile").read_text())
    job = yaml.safe_load((WORKFLOWS / "test.yaml").read_text())["jobs"]["test"]
    assert in_image
    assert set(job["strategy"]["matrix"]["python"]) == {oldest, *in_image}


def test_no_uvicorn_is_allowed_that_is_newer_than_the_tested_series():
    """`BoundedProtocol` extends a class that is not part of uvicorn's public interface."""
    (uvicorn,) = (Requirement(line) for line in PROJECT["dependencies"] if line.startswith("uvicorn"))
    tested = Version(re.search(r"^uvicorn==(.+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1])
    assert tested in uvicorn.specifier
    assert f"{tested.major}.{tested.minor + 1}" not in uvicorn.specifier
