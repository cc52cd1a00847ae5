"""Running a kubeconfig's `exec` credential plugin."""

import asyncio
import math
import os
import sys
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...model.errors import BoardError, one_line

PLUGIN_SECONDS = 120
_RENEW_EARLY_SECONDS = 10
_QUOTED_BYTES = 1000


class PluginError(BoardError):
    """The plugin failed, which may pass."""

    def __init__(self, command: str, what: str) -> None:
        super().__init__(f"the kubeconfig's credential plugin {one_line(command)} {what}")


class ExecCredential(NamedTuple):
    """What a plugin has issued."""

    token: str | None
    key_pair: bytes | None
    """A client certificate and its key, as PEM."""
    expires: float


def renewal_time(expires: float) -> float:
    """Return when to run a plugin again: just before its credentials expire, but not for every request."""
    return max(time.time() + 1, expires - _RENEW_EARLY_SECONDS)


async def run_plugin(plugin: Mapping[str, Any], folder: Path, cluster: Mapping[str, Any]) -> ExecCredential:
    """Run the plugin of a kubeconfig in `folder`. `cluster` is shown to plugins that ask for it."""
    command = plugin["command"]
    interactive = os.isatty(0) and plugin.get("interactiveMode") != "Never"
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = cluster
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {variable["name"]: str(variable["value"]) for variable in plugin.get("env") or ()}
    variables["KUBERNETES_EXEC_INFO"] = orjson.dumps(request).decode()
    program = str(folder / command) if "/" in command else command
    arguments = [program, *map(str, plugin.get("args") or ())]
    output = await run_command(command, arguments, variables, interactive, plugin.get("installHint"))
    try:
        return _read_credential(output)
    except (ValueError, KeyError, TypeError, AttributeError):
        # The output is not quoted, since it may hold a token.
        raise PluginError(command, "printed no ExecCredential with a token or a certificate") from None


async def run_command(
    command: str,
    arguments: Sequence[str],
    variables: Mapping[str, str] | None = None,
    interactive: bool = False,
    install_hint: str | None = None,
) -> bytes:
    """Run a program that prints credentials, and return its output. `command` is its name in errors."""
    try:
        process = await asyncio.create_subprocess_exec(
            *arguments,
            env={**os.environ, **(variables or {})},
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            # On a terminal it may ask the user to log in.
            stderr=None if sys.stderr.isatty() else asyncio.subprocess.PIPE,
        )
    except OSError as error:
        hint = f"; {one_line(install_hint)}" if install_hint else ""
        raise PluginError(command, f"cannot be run: {error.strerror}{hint}") from None
    try:
        output, stderr = await asyncio.wait_for(process.communicate(), PLUGIN_SECONDS)
    except TimeoutError:
        raise PluginError(command, f"did not answer in {PLUGIN_SECONDS} s") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        failure = f"exited with {process.returncode}"
        stderr_end = one_line((stderr or b"")[-_QUOTED_BYTES:].decode(errors="replace"), _QUOTED_BYTES)
        if stderr_end:
            failure += f": {stderr_end}"
        raise PluginError(command, failure)
    return output


def _read_credential(output: bytes) -> ExecCredential:
    status = orjson.loads(output)["status"]
    token = (status.get("token") or "").strip()
    expiry = status.get("expirationTimestamp")
    expires = datetime.fromisoformat(expiry).timestamp() if expiry else math.inf
    key_pair = None
    if status.get("clientCertificateData") or not token:
        key_pair = f"{status['clientCertificateData']}\n{status['clientKeyData']}".encode()
    return ExecCredential(token or None, key_pair, expires)
