"""The programs that the tests run, fetched on first use into a per-user cache. Nothing here needs root.

`python -m tests.support.tools [PROGRAM...]` fetches them ahead of time and prints their paths.
KUEUE_BOARD_TOOLS_PATH, a list of folders like PATH, is searched first: it serves machines without a network, and
trials of other versions.
"""

import asyncio
import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kueue-board" / "tools"
_OPEN_CACHE = Path("/var/cache/kueue-board/tools")
"""For root's PostgreSQL, which runs as `nobody` and cannot be moved once it is installed."""

_CONTROL_PLANE = ("etcd=3.4.16", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3")
# Firefox's package does not declare the desktop libraries that it loads, even when headless.
_FIREFOX_LIBRARIES = (
    ("gtk3", "alsa-lib", "dbus", "xorg-libxtst", "fonts-conda-forge") if sys.platform == "linux" else ()
)
_BROWSER = ("firefox=157.0", "geckodriver=0.37.1", *_FIREFOX_LIBRARIES)
CONDA_PACKAGES = {
    "etcd": _CONTROL_PLANE,
    "kube-apiserver": _CONTROL_PLANE,
    "kube-controller-manager": _CONTROL_PLANE,
    "kube-scheduler": _CONTROL_PLANE,
    "kubectl": _CONTROL_PLANE,
    "helm": ("kubernetes-helm=4.2.0",),
    "prometheus": ("prometheus=2.34.0",),
    "postgres": ("postgresql=17",),
    "firefox": _BROWSER,
    "geckodriver": _BROWSER,
    "docker-compose": ("docker-compose=5.5.1",),
    "actionlint": ("actionlint=1.7.12",),
    "shellcheck": ("shellcheck=0.11.0",),
    "node": ("nodejs=22.22.3",),
}
PROGRAMS = (*CONDA_PACKAGES, "promtool")


class ToolError(RuntimeError):
    """A program is missing and could not be fetched. Tests fail on this; they never skip."""


@functools.cache
def program(name: str) -> str:
    """The path of one of PROGRAMS."""
    if name not in PROGRAMS:
        raise ToolError(f"unknown program {name!r}; choose from {', '.join(PROGRAMS)}")
    if (folders := os.environ.get("KUEUE_BOARD_TOOLS_PATH")) and (found := shutil.which(name, path=folders)):
        return found
    try:
        if name == "promtool":
            return _promtool()
        cache = _OPEN_CACHE if name == "postgres" and os.geteuid() == 0 else CACHE
        return str(_conda_prefix(CONDA_PACKAGES[name], cache) / "bin" / name)
    except Exception as error:
        raise ToolError(
            f"could not fetch {name}: {error}\nInstall it yourself and name its folder in KUEUE_BOARD_TOOLS_PATH."
        ) from error


def run(name: str, *args: object, stdin: str | None = None, check: bool = True, **options):
    """Run a program to its end. A failure raises, with the program's own words."""
    command = [program(name), *map(str, args)]
    done = subprocess.run(command, input=stdin, text=True, capture_output=True, timeout=600, **options)
    if check and done.returncode:
        raise RuntimeError(f"{name} {' '.join(command[1:])} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def npm_packages(manifest: Path) -> Path:
    """A folder whose node_modules has what this package.json asks for."""

    def fill(folder: Path) -> None:
        shutil.copy(manifest, folder)
        npm = Path(program("node")).with_name("npm")
        _check(program("node"), str(npm), "install", "--prefix", str(folder), "--ignore-scripts", "--no-audit")

    return _cached(f"npm-{hashlib.sha256(manifest.read_bytes()).hexdigest()[:8]}", fill)


def _cached(name: str, fill: Callable[[Path], None], cache: Path = CACHE) -> Path:
    """Fill a cache folder once, however many test runs ask at the same time."""
    folder = cache / name
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            print(f"Fetching into {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / ".complete").touch()
    return folder


def _conda_prefix(specs: tuple[str, ...], cache: Path) -> Path:
    def fill(folder: Path) -> None:
        # In a process of its own: rattler's threads would otherwise outlive the call in every test run.
        _check(sys.executable, __file__, "--install", str(folder), *specs)

    digest = hashlib.sha256(" ".join(specs).encode()).hexdigest()[:8]
    return _cached(f"{specs[0].partition('=')[0]}-{digest}", fill, cache)


async def _install(folder: str, specs: list[str]) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=CACHE / "repodata")
    records = await rattler.solve(
        ["conda-forge"], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, folder, cache_dir=CACHE / "packages", show_progress=False)


def _promtool() -> str:
    """conda-forge's Prometheus comes without promtool, so take the one on PATH, or unpack the distribution's."""
    return shutil.which("promtool") or str(_cached("promtool", _unpack_promtool) / "promtool")


def _unpack_promtool(folder: Path) -> None:
    if not shutil.which("apt-get"):
        raise ToolError("it is not on PATH, and this system has no apt-get to fetch it with")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "lists" / "partial").mkdir(parents=True)
        # Package lists of our own: the system's may be absent or old, and only root can refresh them.
        private = ("-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}/cache")
        updated = subprocess.run(["apt-get", *private, "update"], capture_output=True, text=True, timeout=900)
        for package in ("promtool", "prometheus"):  # Older releases ship it inside the server's package.
            subprocess.run(["apt-get", *private, "download", package], cwd=scratch, capture_output=True, timeout=900)
            for archive in scratch.glob(f"{package}_*.deb"):
                _check("dpkg", "-x", str(archive), str(scratch / "unpacked"))
                shutil.copy(scratch / "unpacked" / "usr" / "bin" / "promtool", folder)
                return
    raise ToolError(f"apt-get could download neither promtool nor prometheus. {updated.stderr}")


def _check(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    if done.returncode:
        raise ToolError(done.stderr.strip()[-2000:])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--install"]:
        asyncio.run(_install(sys.argv[2], sys.argv[3:]))
        os._exit(0)  # Everything is on disk, and rattler's threads can crash an interpreter that is shutting down.
    for wanted in sys.argv[1:] or PROGRAMS:
        print(program(wanted))
