"""Kubeconfig files, merged and read as kubectl does it. They are never written."""

import base64
import time
import urllib.parse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ...model.errors import BoardError, one_line
from .access import REREAD_SECONDS, Access, proxy_from_environment, tls_context
from .plugin import renewal_time, run_plugin
from .providers import gcp_token, oidc_token

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _Entry(NamedTuple):
    """A cluster, a user or a context, with the file that it is from."""

    fields: dict[str, Any]
    file: Path


class _Login(NamedTuple):
    """What a user presents to the API server, and when to read it again."""

    authorization: str | None
    key_pair: bytes | None
    good_until: float


class Kubeconfig:
    """One context of some files, as they are now."""

    def __init__(self, paths: Sequence[Path], context: str | None) -> None:
        self._paths = paths
        with self._naming_faults("it is not a kubeconfig with clusters, contexts and users"):
            contents = {path: yaml.safe_load(path.read_bytes()) for path in paths}
            self._files = {path: content for path, content in contents.items() if content}
            if not self._files:
                raise self._wrong("it is empty")
            currents = (content.get("current-context") for content in self._files.values())
            self.context = context or next(filter(None, currents), None)
            chosen = self._entry("context", self.context).fields
            self.namespace: str = chosen.get("namespace", "default")
            self._cluster = self._entry("cluster", chosen.get("cluster")).fields
            named = "user" in chosen and any(content.get("users") for content in self._files.values())
            self._user, self._user_file = self._entry("user", chosen["user"]) if named else _Entry({}, Path())
            self.server = self._server_url(self._cluster.get("server")).rstrip("/")
            if not self._cluster.get("proxy-url", "http://").startswith(("http://", "https://")):
                raise self._wrong("only HTTP and HTTPS proxies are supported")
            self._impersonation = _impersonation_headers(self._user)
            if self._impersonation and "as" not in self._user:
                raise self._wrong("as-uid, as-groups and as-user-extra need a user to impersonate (as)")
            self._plugin = self._user.get("exec")
            if self._plugin and not (self._plugin.get("command") and self._plugin.get("apiVersion")):
                raise self._wrong("its exec plugin needs a command and an apiVersion")

    def _wrong(self, cause: object) -> BoardError:
        return BoardError(f"the kubeconfig {', '.join(map(str, self._paths))} cannot be used: {one_line(cause)}")

    @contextmanager
    def _naming_faults(self, malformed: str) -> Iterator[None]:
        """Raise errors of our own, since those of the libraries quote lines that may hold a token."""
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
        """Return the first entry of that name, without its empty fields, and with its paths made absolute."""
        entries: dict[str | None, _Entry] = {}
        for file, content in self._files.items():
            for entry in content.get(f"{kind}s") or ():
                entries.setdefault(entry["name"], _Entry(entry.get(kind) or {}, file))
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

    async def log_in(self, refused: Access | None = None) -> Access:
        """Read the files that the context names, and run its plugin. The API server has just `refused` an Access."""
        server = self.server
        with self._naming_faults("a field of its cluster or user is missing or has the wrong type"):
            if urllib.parse.urlsplit(server).scheme == "https":
                authority = _data_or_file(self._cluster, "certificate-authority")
                login = await self._login(authority, refused)
            else:
                # Like kubectl, send no credentials in the clear.
                authority = None
                login = _Login(None, None, time.time() + REREAD_SECONDS)
            given = [("Authorization", login.authorization), *self._impersonation]
            headers = [(name, value.strip()) for name, value in given if value]
        if not all(value.isprintable() for _, value in headers):
            raise self._wrong("its token is not one line of text, or a name to impersonate is not")
        # Compared as text, so that a quoted "false" does not count as true.
        insecure = str(self._cluster.get("insecure-skip-tls-verify")).lower() == "true"
        tls = tls_context(authority, login.key_pair, not insecure)
        proxy = self._cluster.get("proxy-url") or proxy_from_environment(server)
        return Access(server, headers, tls, login.good_until, proxy, self._cluster.get("tls-server-name"))

    async def _login(self, authority: bytes | None, refused: Access | None) -> _Login:
        """Take the first that the user has of a token or password, an auth-provider, and a plugin."""
        key_pair = _key_pair(self._user)
        reread_at = time.time() + REREAD_SECONDS
        authorization = _static_authorization(self._user)
        if authorization:
            return _Login(authorization, key_pair, reread_at)

        provider = self._user.get("auth-provider", {})
        provider_name = provider.get("name")
        settings = provider.get("config") or {}
        if provider_name == "oidc":
            refused_authorization = dict(refused.headers).get("Authorization") if refused else None
            token = oidc_token(settings, refused_authorization)
            return _Login(f"Bearer {token.value}", key_pair, min(token.good_until, reread_at))
        if provider_name == "gcp":
            token = await gcp_token(settings)
            return _Login(f"Bearer {token.value}", key_pair, token.good_until)

        if self._plugin:
            folder = self._user_file.absolute().parent
            issued = await run_plugin(self._plugin, folder, _exec_cluster(self._cluster, authority))
            authorization = f"Bearer {issued.token}" if issued.token else None
            return _Login(authorization, issued.key_pair or key_pair, renewal_time(issued.expires))
        if provider_name and not key_pair:
            raise self._wrong(f"its auth-provider {provider_name} is not supported; use an exec plugin")
        return _Login(None, key_pair, reread_at)


def _static_authorization(user: dict[str, Any]) -> str | None:
    """Return the Authorization header for the user's token file, token or password."""
    token = Path(user["tokenFile"]).read_text().strip() if "tokenFile" in user else user.get("token")
    if token:
        return f"Bearer {token}"
    if "username" in user and "password" in user:
        pair = f"{user['username']}:{user['password']}"
        return f"Basic {base64.b64encode(pair.encode()).decode()}"
    return None


def _key_pair(user: dict[str, Any]) -> bytes | None:
    """Return the user's client certificate and its key, as PEM."""
    parts = [_data_or_file(user, "client-certificate"), _data_or_file(user, "client-key")]
    present = [part for part in parts if part is not None]
    return b"\n".join(present) if present else None


def _data_or_file(fields: dict[str, Any], name: str) -> bytes | None:
    """Return the decoded field `NAME-data`, or else the contents of the file in the field `NAME`."""
    if f"{name}-data" in fields:
        return base64.b64decode(fields[f"{name}-data"])
    if name in fields:
        return Path(fields[name]).read_bytes()
    return None


def _impersonation_headers(user: dict[str, Any]) -> list[tuple[str, str]]:
    values_by_header = {"User": [user.get("as")], "Uid": [user.get("as-uid")], "Group": user.get("as-groups", [])}
    for key, values in user.get("as-user-extra", {}).items():
        values_by_header[f"Extra-{urllib.parse.quote(key, safe='')}"] = values
    headers: list[tuple[str, str]] = []
    for name, values in values_by_header.items():
        if not isinstance(values, list):
            raise TypeError
        headers.extend((f"Impersonate-{name}", str(value)) for value in values if value)
    return headers


def _exec_cluster(cluster: dict[str, Any], authority: bytes | None) -> dict[str, Any]:
    """Return the cluster as a plugin is told about it, in `spec.cluster` of an ExecCredential."""
    extensions = {entry["name"]: entry.get("extension") for entry in cluster.get("extensions", ())}
    fields = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
    cluster_info = {key: cluster.get(key) for key in fields}
    cluster_info["certificate-authority-data"] = base64.b64encode(authority or b"").decode()
    cluster_info["config"] = extensions.get("client.authentication.k8s.io/exec")
    return {key: value for key, value in cluster_info.items() if value}
