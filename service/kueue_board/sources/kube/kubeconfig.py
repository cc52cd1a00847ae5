"""Kubeconfig files, merged as kubectl merges them. The `kubernetes` package reads the chosen cluster and user."""

import base64
import copy
import time
import urllib.parse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
import yaml

from ...model.errors import BoardError, one_line
from .access import REREAD_SECONDS, Access, proxy_from_environment, tls_context
from .plugin import run_plugin

_RENEW_EARLY_SECONDS = 10
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _Entry(NamedTuple):
    """A cluster, a user or a context, with the file that it is from."""

    fields: dict[str, Any]
    file: Path


class Kubeconfig:
    """One context of some files, as they are now."""

    def __init__(self, paths: Sequence[Path], context: str | None) -> None:
        self._paths = paths
        with self._naming_faults("it is not a kubeconfig with clusters, contexts and users"):
            self._files = {path: content for path in paths if (content := yaml.safe_load(path.read_bytes()))}
            if not self._files:
                raise self._wrong("it is empty")
            currents = (content.get("current-context") for content in self._files.values())
            self.context = context or next(filter(None, currents), None)
            chosen = self._entry("context", self.context).fields
            self.namespace: str = chosen.get("namespace", "default")
            self._cluster = self._entry("cluster", chosen.get("cluster")).fields
            named = "user" in chosen and any(content.get("users") for content in self._files.values())
            self._user, self._user_file = self._entry("user", chosen["user"]) if named else _Entry({}, Path())
            self._cluster["server"] = self._server_url(self._cluster.get("server"))
            if not self._cluster.get("proxy-url", "http://").startswith(("http://", "https://")):
                raise self._wrong("only HTTP and HTTPS proxies are supported")
            self._impersonation = _impersonation_headers(self._user)
            if self._impersonation and "as" not in self._user:
                raise self._wrong("as-uid, as-groups and as-user-extra need a user to impersonate (as)")
            self._plugin = self._user.pop("exec", None)
            if self._plugin and not (self._plugin.get("command") and self._plugin.get("apiVersion")):
                raise self._wrong("its exec plugin needs a command and an apiVersion")
            if "tokenFile" in self._user:
                self._user.pop("token", None)

    def _wrong(self, cause: object) -> BoardError:
        return BoardError(f"the kubeconfig {', '.join(map(str, self._paths))} cannot be used: {one_line(cause)}")

    @contextmanager
    def _naming_faults(self, malformed: str) -> Iterator[None]:
        """Raises errors of our own, since those of the libraries quote lines that may hold a token."""
        try:
            yield
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._wrong(f"line {line} is not valid YAML") from None
        except OSError as error:
            raise self._wrong(f"{error.filename}: {error.strerror}" if error.filename else error) from None
        except (yaml.YAMLError, ValueError, TypeError, AttributeError, KeyError):
            raise self._wrong(malformed) from None

    def _entry(self, kind: str, name: str | None) -> _Entry:
        """The first entry of that name, without its empty fields, and with its paths made absolute."""
        entries: dict[str | None, _Entry] = {}
        for file, content in self._files.items():
            for each in content.get(f"{kind}s") or ():
                entries.setdefault(each["name"], _Entry(each.get(kind) or {}, file))
        if name not in entries:
            wanted = f"no {kind} {name}" if name else f"no current {kind}"
            raise self._wrong(f"it has {wanted}; its {kind}s are: {', '.join(map(str, entries)) or 'none'}")
        fields, file = entries[name]
        paths = {key: str(file.absolute().parent / fields[key]) for key in _PATH_FIELDS if fields.get(key)}
        return _Entry({key: value for key, value in fields.items() if value} | paths, file)

    def _server_url(self, server: str | None) -> str:
        if not server:
            raise self._wrong("its cluster has no server")
        server = server if "://" in server else f"https://{server}"
        with suppress(ValueError):
            url = urllib.parse.urlsplit(server)
            if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.username:
                return server
        raise self._wrong("its cluster's server must look like https://host:6443")

    async def log_in(self) -> Access:
        """Read the files that the context names, and run its plugin."""
        with self._naming_faults("a field of its cluster or user is missing or has the wrong type"):
            found = await self._load()
            authorization, good_until = found.api_key.get("BearerToken"), time.time() + REREAD_SECONDS
            authority, key_pair = _contents(found.ssl_ca_cert), _contents(found.cert_file, found.key_file)
            if not found.host.startswith("https"):
                authorization = None  # Like kubectl, never in the clear.
            elif self._plugin and not authorization:
                folder = self._user_file.absolute().parent
                issued = await run_plugin(self._plugin, folder, _exec_cluster(self._cluster, authority))
                authorization, key_pair = issued.token and f"Bearer {issued.token}", issued.key_pair or key_pair
                good_until = max(time.time() + 1, issued.expires - _RENEW_EARLY_SECONDS)
            given = [("Authorization", authorization), *self._impersonation]
            headers = [(name, value.strip()) for name, value in given if value]
        if not all(value.isprintable() for _, value in headers):
            raise self._wrong("its token is not one line of text, or a name to impersonate is not")
        tls = tls_context(authority, key_pair, found.verify_ssl)
        proxy = self._cluster.get("proxy-url") or proxy_from_environment(found.host)
        return Access(found.host, headers, tls, good_until, proxy, found.tls_server_name)

    async def _load(self) -> Any:
        """The `kubernetes` package's Configuration for our cluster and user."""
        # Late, because the import takes a second and is not needed in a Pod or for files.
        from kubernetes.aio import client, config

        found, provider = client.Configuration(), copy.deepcopy(self._user.get("auth-provider"))
        chosen = {
            "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
            "clusters": [{"name": "chosen", "cluster": self._cluster}],
            "users": [{"name": "chosen", "user": self._user}],
        }
        try:
            await config.load_kube_config_from_dict(chosen, "chosen", found)  # type: ignore[no-untyped-call]
        except (config.ConfigException, aiohttp.ClientError, ValueError) as error:
            raise self._wrong(error) from None
        if self._user.get("auth-provider") != provider:
            # It renewed its tokens in place. An OIDC refresh token may work only once, so kubectl needs the new one.
            self._user_file.write_text(yaml.safe_dump(self._files[self._user_file]))
        return found


def _impersonation_headers(user: dict[str, Any]) -> list[tuple[str, str]]:
    values = {"User": [user.get("as")], "Uid": [user.get("as-uid")], "Group": user.get("as-groups", [])}
    values |= {f"Extra-{urllib.parse.quote(key, safe='')}": each for key, each in user.get("as-user-extra", {}).items()}
    if not all(isinstance(each, list) for each in values.values()):
        raise TypeError
    return [(f"Impersonate-{name}", str(value)) for name, each in values.items() for value in each if value]


def _exec_cluster(cluster: dict[str, Any], authority: bytes | None) -> dict[str, Any]:
    """The cluster as a plugin is told about it, in `spec.cluster` of an ExecCredential."""
    extensions = {each["name"]: each.get("extension") for each in cluster.get("extensions", ())}
    fields = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
    told = {key: cluster.get(key) for key in fields}
    told["certificate-authority-data"] = base64.b64encode(authority or b"").decode()
    told["config"] = extensions.get("client.authentication.k8s.io/exec")
    return {key: value for key, value in told.items() if value}


def _contents(*paths: str | None) -> bytes | None:
    return b"\n".join(Path(path).read_bytes() for path in paths if path) if any(paths) else None
