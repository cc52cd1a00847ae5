"""Bundles the preview page, and takes its picture in headless Chromium."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import click
from selenium import webdriver
from selenium.common.exceptions import TimeoutException
from selenium.webdriver.support.wait import WebDriverWait

from dashboards import Json

_HERE = Path(__file__).parent
_MODULES = _HERE / "node_modules"
_BROWSER_FLAGS = ("headless", "disable-gpu", "hide-scrollbars", "disable-background-networking", "disable-sync")


class _QuietFiles(SimpleHTTPRequestHandler):
    """Serves files without logging each request."""

    def log_message(self, format: str, *args: object) -> None:
        pass


def _program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise click.ClickException(f"the preview needs {name} on the PATH")
    return path


def _bundle(site: Path) -> None:
    """Build the preview page in the folder `site`."""
    if not _MODULES.is_dir():
        raise click.ClickException(f"the preview's packages are missing: run `npm install` in {_HERE}")
    options = ["--bundle", "--log-level=error", "--loader:.ttf=dataurl", "--define:global=window"]
    alias = "--alias:react-router-dom-v5-compat=react-router-dom"
    esbuild = [_MODULES / ".bin/esbuild", "page.jsx", f"--outdir={site}", alias, *options]
    subprocess.run([str(argument) for argument in esbuild], cwd=_HERE, check=True)
    shutil.copy(_HERE / "index.html", site)
    (site / "public").mkdir()
    (site / "public/build").symlink_to(_MODULES / "@grafana/ui/dist/public")


def _browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium")
    for flag in _BROWSER_FLAGS:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


@contextmanager
def camera(width: int) -> Iterator[Callable[[Json, Path], None]]:
    """Yield a function that draws a board, as `frames.collect` returns it, into a PNG file."""
    with ExitStack() as stack:
        site = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        _bundle(site)
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=str(site))))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        browser = stack.enter_context(_browser())

        def resize(height: int) -> None:
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

        def shoot(board: Json, picture: Path) -> None:
            (site / "board.json").write_text(json.dumps(board))
            # Tables draw only the rows in sight, so start taller than any dashboard.
            resize(4000)
            browser.get(f"http://127.0.0.1:{server.server_port}/")
            try:
                WebDriverWait(browser, 60).until(
                    lambda _: browser.find_elements("css selector", "[data-drawn] svg path")
                )
            except TimeoutException:
                console = "\n".join(entry["message"] for entry in browser.get_log("browser"))  # type: ignore[no-untyped-call]
                raise click.ClickException(f"{picture.stem} was not drawn:\n{console}") from None
            page = browser.find_element("id", "page")
            resize(int(page.size["height"]))
            page.screenshot(str(picture))

        yield shoot
