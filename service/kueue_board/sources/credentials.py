"""Finding a cluster and its credentials as kubectl does, and keeping them current."""

import asyncio
import hashlib
import ipaddress
import logging
import math
import os
import ssl
import time
import urllib.parse
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ..model.errors import BoardError, one_line

ACCOUNT_FOLDER = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_REREAD_SECONDS = 60
_PLUGIN_SECONDS = 120


class ConfigurationError(BoardError):
    """The kubeconfig is wrong, and trying again will not help."""


class PluginError(BoardError):
    """The kubeconfig's credential plugin failed, which may pass."""


@dataclass(frozen=True)
class Access:
    server: str
    headers: Mapping[str, str] = field(repr=False)
    tls: ssl.SSLContext
    good_until: float
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)


class Credentials:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        """Raises if there is no usable configuration. Nothing is run or contacted yet."""
        named = kubeconfig or os.environ.get("KUBECONFIG")
        paths = [Path(each).expanduser() for each in (named or "~/.kube/config").split(os.pathsep) if each]
        self._paths = [path for path in paths if path.exists()]
        self._context = context
        self._access: Access | None = None
        self._tls: tuple[bytes, ssl.SSLContext] | None = None
        self._lock = asyncio.Lock()
        self._failure: tuple[float, BoardError] | None = None
        self.namespace = "default"
        """The context's, or the Pod's own."""
        if self._paths:
            current = self._open_kubeconfig().current_context
            # Pinned, so that `kubectl config use-context` does not move a running service to another cluster.
            self._context, self.namespace = current["name"], current["context"].get("namespace") or "default"
        elif named:
            raise ConfigurationError(f"the kubeconfig {named} does not exist")
        elif context or "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise ConfigurationError("no cluster found: there is no ~/.kube/config; give --kubeconfig or --from-file")
        elif (ACCOUNT_FOLDER / "namespace").exists():
            self.namespace = (ACCOUNT_FOLDER / "namespace").read_text().strip()

    async def access(self, refused: Access | None = None) -> Access:
        """Read them again on a timer, and when the API server has `refused` the present ones."""
        async with self._lock:
            if self._access is None or self._access is refused or time.time() >= self._access.good_until:
                # Every source asks at once, and a failing plugin should run once for all of them.
                if self._failure and time.monotonic() < self._failure[0]:
                    raise self._failure[1]
                try:
                    self._access = await self._from_kubeconfig() if self._paths else self._in_cluster()
                except BoardError as error:
                    self._failure = time.monotonic() + 2, error
                    raise
            return self._access

    def _in_cluster(self) -> Access:
        host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
        try:
            token = (ACCOUNT_FOLDER / "token").read_text().strip()
            tls = self._tls_context(str(ACCOUNT_FOLDER / "ca.crt"), None, None, verify=True)
        except OSError as error:
            raise ConfigurationError(f"this Pod's ServiceAccount cannot be read: {error}") from None
        server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        headers = {"Authorization": f"Bearer {token}"}
        return Access(server, headers, tls, time.time() + _REREAD_SECONDS, proxy=_proxy_from_environment(server))

    def _wrong(self, cause: object) -> ConfigurationError:
        return ConfigurationError(
            f"the kubeconfig {', '.join(map(str, self._paths))} cannot be used: {one_line(cause)}"
        )

    def _open_kubeconfig(self) -> Any:
        # Late, because the import takes a second and is not needed in a Pod or for files.
        from kubernetes.aio.config import ConfigException, kube_config

        library: Any = kube_config
        try:
            merger = library.KubeConfigMerger(os.pathsep.join(map(str, self._paths)))
            # For kubectl the first file to name a context wins; for the library, the last.
            currents = (each.get("current-context") for each in merger.config_files.values())
            context = self._context or next(filter(None, currents), None)
            names = [each["name"] for each in merger.config.value["contexts"]]
            if context not in names:
                wanted = f"no context {context}" if context else "no current context"
                raise self._wrong(f"it has {wanted}; its contexts are: {', '.join(names) or 'none'}")
            loader = library.KubeConfigLoader(
                merger.config, context, config_base_path=None, config_persister=lambda _: merger.save_changes()
            )
            user = merger.config["users"].get_with_name(loader.current_context["context"].get("user"), safe=True)
        except yaml.MarkedYAMLError as error:
            # Its own text would quote the line, which may hold a token.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._wrong(f"line {line} is not valid YAML") from None
        except (ConfigException, OSError, UnicodeError, yaml.YAMLError) as error:
            raise self._wrong(error) from None
        except (TypeError, AttributeError, KeyError):
            raise self._wrong("it is not a kubeconfig with clusters, contexts and users") from None
        self._user: dict[str, Any] = (user.value.get("user") or {}) if user else {}
        plugin = self._user.get("exec") or {}
        if user and "/" in plugin.get("command", ""):
            plugin["command"] = str(Path(user.path).resolve().parent / plugin["command"])
        return loader

    async def _from_kubeconfig(self) -> Access:
        from kubernetes.aio.client import Configuration
        from kubernetes.aio.config import ConfigException

        loader, found = self._open_kubeconfig(), Configuration()
        found.proxy = None
        try:
            with _PluginFailures() as failures:
                await asyncio.wait_for(loader.load_and_set(found), _PLUGIN_SECONDS)
            if failures.messages:
                raise PluginError(f"the kubeconfig's credential plugin failed: {one_line(failures.messages[0])}")
            tls = self._tls_context(found.ssl_ca_cert, found.cert_file, found.key_file, found.verify_ssl)
        except TimeoutError:
            raise PluginError(f"the kubeconfig's credential plugin did not answer in {_PLUGIN_SECONDS} s") from None
        except ssl.SSLError as error:
            raise self._wrong(f"a certificate or key in it is not valid ({error.reason})") from None
        except (ConfigException, OSError, ValueError, TypeError) as error:
            raise self._wrong(error) from None
        if not hasattr(loader, "host"):
            raise self._wrong("its cluster has no server")
        server = found.host if "://" in found.host else f"https://{found.host}"
        proxy = found.proxy or _proxy_from_environment(server)
        if proxy and not proxy.startswith(("http://", "https://")):
            raise self._wrong("only HTTP and HTTPS proxies are supported")
        headers = {"Authorization": token.strip()} if (token := found.api_key.get("BearerToken")) else {}
        if self._user.get("as-groups"):
            raise self._wrong("impersonating groups (as-groups) is not supported")
        if self._user.get("as"):
            headers["Impersonate-User"] = str(self._user["as"])
        return Access(server, headers, tls, self._good_until(loader), found.tls_server_name, proxy)

    def _good_until(self, loader: Any) -> float:
        if "exec" not in self._user:
            return time.time() + _REREAD_SECONDS
        expiry = getattr(loader, "exec_plugin_expiry", None)
        return max(time.time() + 1, expiry.timestamp() - 10) if expiry else math.inf

    def _tls_context(self, ca: str | None, cert: str | None, key: str | None, verify: bool) -> ssl.SSLContext:
        """The same context while the files are the same, so that open connections stay in use."""
        contents = b"\0".join(Path(path).read_bytes() for path in (ca, cert, key) if path)
        fingerprint = hashlib.sha256(contents).digest() + bytes([verify])
        if self._tls is None or self._tls[0] != fingerprint:
            context = ssl.create_default_context(cafile=ca)
            # Python 3.13 refuses certificates without key identifiers, which many clusters have and kubectl takes.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            if cert:
                context.load_cert_chain(cert, key, password=lambda: b"")
            if not verify:
                logging.getLogger(__name__).warning("The kubeconfig turns TLS verification off.")
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            self._tls = fingerprint, context
        return self._tls[1]


class _PluginFailures(logging.Filter):
    """The library only logs a plugin's failure, and then goes on as an anonymous user."""

    _LOGGER = logging.getLogger("kubernetes.aio.config.kube_config")

    def __enter__(self) -> "_PluginFailures":
        self.messages: list[str] = []
        self._LOGGER.addFilter(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._LOGGER.removeFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            self.messages.append(record.getMessage())
        return False


def _proxy_from_environment(server: str) -> str | None:
    """As in Go: never for loopback, and NO_PROXY may hold address ranges."""
    url, proxies = urllib.parse.urlsplit(server), urllib.request.getproxies()
    host = url.hostname or ""
    if url.scheme not in proxies or host == "localhost" or urllib.request.proxy_bypass(url.netloc):
        return None
    for exempt in ("127.0.0.0/8", "::1", *proxies.get("no", "").split(",")):
        try:
            if ipaddress.ip_address(host) in ipaddress.ip_network(exempt.strip(), strict=False):
                return None
        except ValueError:
            continue
    proxy = proxies[url.scheme]
    return proxy if "://" in proxy else f"http://{proxy}"
