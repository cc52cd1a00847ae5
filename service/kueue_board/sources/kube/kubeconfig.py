"""Reading kubeconfig files with the `kubernetes` package, corrected where it differs from kubectl."""

import base64
import os
import time
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import aiohttp
import yaml

from ...model.errors import BoardError, one_line
from .plugin import run_plugin

REREAD_SECONDS = 60
_RENEW_EARLY_SECONDS = 10


class Login(NamedTuple):
    """What a kubeconfig, or a Pod's ServiceAccount, says about reaching the API server."""

    server: str
    headers: dict[str, str]
    good_until: float
    authority: bytes | None = None
    key_pair: bytes | None = None
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = None


class Kubeconfig:
    """One context of some files, as they are now."""

    def __init__(self, paths: Sequence[Path], context: str | None) -> None:
        # Late, because the import takes a second and is not needed in a Pod or for files.
        from kubernetes.aio.config import ConfigException

        self._paths = paths
        try:
            self._open(context)
        except yaml.MarkedYAMLError as error:
            # Its own text would quote the line, which may hold a token.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._wrong(f"line {line} is not valid YAML") from None
        except OSError as error:
            raise self._wrong(error.strerror) from None
        except (ConfigException, UnicodeError, yaml.YAMLError, TypeError, AttributeError, KeyError):
            # The library's messages quote whole entries, tokens and all.
            raise self._wrong("it is not a kubeconfig with clusters, contexts and users") from None

    def _wrong(self, cause: object) -> BoardError:
        return BoardError(f"the kubeconfig {', '.join(map(str, self._paths))} cannot be used: {one_line(cause)}")

    def _open(self, context: str | None) -> None:
        from kubernetes.aio.config import kube_config

        library: Any = kube_config
        if not (filled := [str(path) for path in self._paths if path.stat().st_size]):
            raise self._wrong("it is empty")
        merger = library.KubeConfigMerger(os.pathsep.join(filled))

        def entry(kind: str, name: str | None) -> tuple[dict[str, Any], Path]:
            entries = {each["name"]: each for each in merger.config.value[f"{kind}s"]}
            if name not in entries:
                wanted = f"no {kind} {name}" if name else f"no current {kind}"
                raise self._wrong(f"it has {wanted}; its {kind}s are: {', '.join(entries) or 'none'}")
            return entries[name].value.get(kind) or {}, Path(entries[name].path).absolute().parent

        # For kubectl the first file to name a context wins; for the library, the last.
        currents = (each.get("current-context") for each in merger.config_files.values())
        self.context = context or next(filter(None, currents), None)
        chosen, _ = entry("context", self.context)
        self.namespace: str = chosen.get("namespace") or "default"
        cluster, _ = entry("cluster", chosen.get("cluster"))
        self._user, self._folder = entry("user", chosen["user"]) if chosen.get("user") else ({}, Path())
        cluster["server"] = self._server_url(cluster.get("server"))
        if cluster.get("proxy-url") and not cluster["proxy-url"].startswith(("http://", "https://")):
            raise self._wrong("only HTTP and HTTPS proxies are supported")
        if self._user.get("as-groups"):
            raise self._wrong("impersonating groups (as-groups) is not supported")
        self._plugin = self._user.pop("exec", None)
        if self._plugin and not (self._plugin.get("command") and self._plugin.get("apiVersion")):
            raise self._wrong("its exec plugin needs a command and an apiVersion")
        if self._user.get("tokenFile"):
            self._user.pop("token", None)
        self._loader = library.KubeConfigLoader(
            merger.config, self.context, config_base_path=None, config_persister=lambda _: merger.save_changes()
        )

    def _server_url(self, server: str | None) -> str:
        if not server:
            raise self._wrong("its cluster has no server")
        server = server if "://" in server else f"https://{server}"
        try:
            url = urllib.parse.urlsplit(server)
            if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.username:
                return server
        except ValueError:
            pass
        raise self._wrong("its cluster's server must look like https://host:6443")

    async def log_in(self) -> Login:
        """Read the files that the context names, and run its plugin."""
        from kubernetes.aio.config import ConfigException

        try:
            return await self._log_in()
        except OSError as error:
            raise self._wrong(f"{error.filename}: {error.strerror}" if error.filename else error) from None
        except (ConfigException, aiohttp.ClientError, ValueError) as error:
            # Where the library goes on to say in which entry, it quotes the entry.
            raise self._wrong(str(error).partition("/{")[0]) from None
        except (TypeError, AttributeError, KeyError):
            raise self._wrong("a field of its cluster or user is missing or has the wrong type") from None

    async def _log_in(self) -> Login:
        found = SimpleNamespace(api_key={}, ssl_ca_cert=None, cert_file=None, key_file=None)
        found.verify_ssl, found.tls_server_name, found.proxy = True, None, None
        await self._loader.load_and_set(found)
        authorization, good_until = found.api_key.get("BearerToken"), time.time() + REREAD_SECONDS
        authority, key_pair = _contents(found.ssl_ca_cert), _contents(found.cert_file, found.key_file)
        if not found.host.startswith("https"):
            authorization = None  # Like kubectl, never in the clear.
        elif self._plugin and not authorization:
            cluster = {"server": found.host, "certificate-authority-data": base64.b64encode(authority or b"").decode()}
            issued = await run_plugin(self._plugin, self._folder, cluster)
            authorization, key_pair = issued.token and f"Bearer {issued.token}", issued.key_pair or key_pair
            good_until = max(time.time() + 1, issued.expires - _RENEW_EARLY_SECONDS)
        given = {"Authorization": authorization, "Impersonate-User": self._user.get("as")}
        headers = {name: value.strip() for name, value in given.items() if value}
        if not all(value.isprintable() for value in headers.values()):
            raise self._wrong("its token is not one line of text")
        return Login(
            found.host, headers, good_until, authority, key_pair, found.verify_ssl, found.tls_server_name, found.proxy
        )


def _contents(*paths: str | None) -> bytes | None:
    return b"\n".join(Path(path).read_bytes() for path in paths if path) if any(paths) else None
