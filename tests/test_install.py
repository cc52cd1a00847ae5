"""The package as users install it: into an empty environment outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import kueue_board
from tests.support import tools
from tests.support.manifests import ROOT
from tests.support.service import run_cli


def check(*command, cwd: Path | None = None) -> str:
    """Runs with the developer's environment, which tells pip where its index is."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_DIR", "GIT_INDEX"))}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory) -> Path:
    """What .dockerignore lets through, under the project's .gitignore, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("source")
    for name in [".gitignore", *re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)]:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Source"]):
        check(*git, *arguments, cwd=folder)
    return folder


def install(requirement: str | Path, environment: Path) -> None:
    venv.create(environment, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin" / "python")
    check(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)


def from_a_wheel(source: Path, environment: Path) -> None:
    check(sys.executable, "-m", "build", "--outdir", environment.parent / "dist", source)  # By way of the sdist.
    (wheel,) = (environment.parent / "dist").glob("*.whl")
    install(wheel, environment)


def from_a_git_url(source: Path, environment: Path) -> None:
    install(f"git+{source.as_uri()}", environment)


def as_the_dockerfile_does(source: Path, environment: Path) -> None:
    """Its own RUN line, on this machine's Python. No image is built."""
    (line,) = re.findall(r"^RUN (.+)$", (ROOT / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)
    for step in line.replace("/opt/kueue-board", shlex.quote(str(environment))).split("&&"):
        program, *arguments = (word for word in shlex.split(step) if word != "--no-cache-dir")
        assert program == "python"
        check(sys.executable, *arguments, cwd=source)


@pytest.mark.parametrize("way", [from_a_wheel, from_a_git_url, as_the_dockerfile_does])
def test_an_installed_package_runs(way, source, tmp_path, serve, recorded_cluster):
    way(source, tmp_path / "environment")
    programs = tmp_path / "environment" / "bin"
    program = [programs / "kueue-board"]
    loaded_from = run_cli("-c", "import kueue_board; print(kueue_board.__file__)", program=[programs / "python"])
    assert Path(loaded_from.stdout).is_relative_to(tmp_path)
    assert kueue_board.__version__ in run_cli("--version", program=program).stdout

    demo = serve(command="demo", program=program)
    assert demo.url in demo.output
    assert demo.rows("pending-workloads")
    page = demo.get("/", headers={"Accept": "text/html"})
    assets = re.findall(r'(?:href|src)="([^"]+\.(?:css|js|svg))[?"]', page.text)
    assert {demo.get(path).status_code for path in ["/", "/openapi.json", "/metrics", *assets]} == {200}

    service = serve("--kubeconfig", recorded_cluster("single-queue-v0.19.2").kubeconfig, program=program)
    assert [row["position_in_cluster_queue"] for row in service.rows("pending-workloads")] == [0, 1, 2]

    plugin = run_cli("board", "--help", program=[tools.program("kubectl")], env={"PATH": str(programs)})
    assert (plugin.returncode, "snapshot" in plugin.stdout) == (0, True), plugin.stderr
