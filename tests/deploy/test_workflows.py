"""GitHub's workflows and the shell scripts, under their linters."""

from tests.support import tools
from tests.support.manifests import ROOT

WORKFLOWS = ROOT / ".github" / "workflows"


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
