"""Running a kubeconfig's `exec` credential plugin.

The `kubernetes` package's runner hides failures and login prompts, cannot be stopped, and lets certificates expire.
"""

import asyncio
import math
import os
import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...model.errors import BoardError, one_line

PLUGIN_SECONDS = 120
_QUOTED_BYTES = 1000


class PluginError(BoardError):
    """The plugin failed, which may pass."""

    def __init__(self, command: str, what: str) -> None:
        super().__init__(f"the kubeconfig's credential plugin {one_line(command)} {what}")


class ExecCredential(NamedTuple):
    token: str | None
    key_pair: bytes | None
    """A client certificate and its key, as PEM."""
    expires: float


async def run_plugin(plugin: Mapping[str, Any], folder: Path, cluster: Mapping[str, Any]) -> ExecCredential:
    """Run the plugin of a kubeconfig in `folder`. `cluster` is shown to plugins that ask for it."""
    command = plugin["command"]
    interactive = os.isatty(0) and plugin.get("interactiveMode") != "Never"
    spec = {"interactive": interactive, **({"cluster": cluster} if plugin.get("provideClusterInfo") else {})}
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {each["name"]: str(each["value"]) for each in plugin.get("env") or ()}
    try:
        process = await asyncio.create_subprocess_exec(
            str(folder / command) if "/" in command else command,
            *map(str, plugin.get("args") or ()),
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": orjson.dumps(request).decode()},
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            # On a terminal it may ask the user to log in.
            stderr=None if sys.stderr.isatty() else asyncio.subprocess.PIPE,
        )
    except OSError as error:
        hint = f"; {one_line(plugin['installHint'])}" if plugin.get("installHint") else ""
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
        said = one_line((stderr or b"")[-_QUOTED_BYTES:].decode(errors="replace"), _QUOTED_BYTES)
        raise PluginError(command, f"exited with {process.returncode}{f': {said}' if said else ''}")
    try:
        return _read_credential(output)
    except (ValueError, KeyError, TypeError, AttributeError):
        # The output is not quoted, since it may hold a token.
        raise PluginError(command, "printed no ExecCredential with a token or a certificate") from None


def _read_credential(output: bytes) -> ExecCredential:
    status = orjson.loads(output)["status"]
    token, expiry = (status.get("token") or "").strip(), status.get("expirationTimestamp")
    key_pair = None
    if status.get("clientCertificateData") or not token:
        key_pair = f"{status['clientCertificateData']}\n{status['clientKeyData']}".encode()
    return ExecCredential(token or None, key_pair, datetime.fromisoformat(expiry).timestamp() if expiry else math.inf)
