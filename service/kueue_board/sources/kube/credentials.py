"""Finding a cluster and its credentials as kubectl does, and keeping them current."""

import asyncio
import ipaddress
import logging
import os
import ssl
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ...model.errors import BoardError
from .backoff import Backoff
from .kubeconfig import REREAD_SECONDS, Kubeconfig, Login

ACCOUNT_FOLDER = Path("/var/run/secrets/kubernetes.io/serviceaccount")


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
        self._paths = [path for path in paths if os.path.exists(path)]  # noqa: PTH110 (Path.exists may raise)
        self._access: Access | None = None
        self._failure: BoardError | None = None
        self._lock = asyncio.Lock()
        self._backoff = Backoff(first=2)
        self._rests_until = 0.0
        self.namespace = "default"
        """The context's, or the Pod's own."""
        if self._paths:
            config = Kubeconfig(self._paths, context)
            # Pinned, so that `kubectl config use-context` does not move a running service to another cluster.
            self._context, self.namespace = config.context, config.namespace
        elif named:
            raise BoardError(f"the kubeconfig {named} does not exist")
        elif context or "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise BoardError("no cluster found: there is no ~/.kube/config; give --kubeconfig or --from-file")
        elif (ACCOUNT_FOLDER / "namespace").exists():
            self.namespace = (ACCOUNT_FOLDER / "namespace").read_text().strip()

    async def access(self, refused: Access | None = None) -> Access:
        """Read them again on a timer, and when the API server has `refused` the present ones.

        If that fails, the present ones stay in use for as long as the API server takes them.
        """
        async with self._lock:
            unusable = self._access is None or self._access is refused
            expired = self._access is not None and time.time() >= self._access.good_until
            if (unusable or expired) and time.monotonic() >= self._rests_until:
                await self._renew(refused is not None)
            if self._failure and unusable:
                raise self._failure.with_traceback(None)
            assert self._access is not None
            return self._access

    async def _renew(self, refused: bool) -> None:
        try:
            login = await Kubeconfig(self._paths, self._context).log_in() if self._paths else _service_account()
            tls = _tls_context(login.authority, login.key_pair, login.verify)
            proxy = login.proxy or proxy_from_environment(login.server)
            self._access = Access(login.server, login.headers, tls, login.good_until, login.server_name, proxy)
            self._failure = None
        except BoardError as error:
            self._failure = error
        # Every source asks at once, and credentials that stay wrong must not make each of them run the plugin.
        if refused or self._failure:
            self._rests_until = time.monotonic() + self._backoff.next_pause()
        else:
            self._backoff.reset()


def _service_account() -> Login:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        token, authority = (ACCOUNT_FOLDER / "token").read_text().strip(), (ACCOUNT_FOLDER / "ca.crt").read_bytes()
    except OSError as error:
        raise BoardError(f"this Pod's ServiceAccount cannot be read: {error.filename}: {error.strerror}") from None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Login(server, {"Authorization": f"Bearer {token}"}, time.time() + REREAD_SECONDS, authority)


@lru_cache(maxsize=1)
def _tls_context(authority: bytes | None, key_pair: bytes | None, verify: bool) -> ssl.SSLContext:
    """The same context while the certificates are the same, so that open connections stay in use."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Like kubectl, trust an intermediate that is given as the authority.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if authority is None:
            context.load_default_certs()
        else:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise BoardError("the cluster's certificate authority is not a PEM certificate") from None
    if key_pair is not None:
        try:
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, "client.pem")).write_bytes(key_pair)
                context.load_cert_chain(file, password=lambda: b"")
        except ssl.SSLError:
            raise BoardError("the client certificate and key are not a matching, unencrypted PEM pair") from None
        except OSError as error:
            raise BoardError(f"a client certificate needs a writable temporary folder: {error.strerror}") from None
    if not verify:
        logging.getLogger(__name__).warning("The kubeconfig turns TLS verification off.")
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def proxy_from_environment(server: str) -> str | None:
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
