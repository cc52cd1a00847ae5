"""What a request to the API server needs: its address, the headers, the TLS settings and the proxy."""

import ipaddress
import logging
import ssl
import tempfile
import urllib.parse
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path

from ...model.errors import BoardError

REREAD_SECONDS = 60
_LOOPBACK = ("localhost", "127.0.0.0/8", "::1")


@dataclass(frozen=True)
class Access:
    """How to reach and log in to the API server. It is read again after `good_until`."""

    server: str
    headers: list[tuple[str, str]] = field(repr=False)
    tls: ssl.SSLContext
    good_until: float
    proxy: str | None = field(repr=False)
    server_name: str | None = None


@lru_cache(maxsize=1)
def tls_context(authority: bytes | None, key_pair: bytes | None = None, verify: bool = True) -> ssl.SSLContext:
    """Return the TLS settings. The same certificates give the same context, so that open connections stay in use."""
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
        _load_key_pair(context, key_pair)
    if not verify:
        logging.getLogger(__name__).warning("The kubeconfig turns TLS verification off.")
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def _load_key_pair(context: ssl.SSLContext, key_pair: bytes) -> None:
    """Load a client certificate and its key. `ssl` reads them only from a file."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "client.pem")
            file.write_bytes(key_pair)
            context.load_cert_chain(file, password=lambda: b"")
    except ssl.SSLError:
        raise BoardError("the client certificate and key are not a matching, unencrypted PEM pair") from None
    except OSError as error:
        raise BoardError(f"a client certificate needs a writable temporary folder: {error.strerror}") from None


def proxy_from_environment(server: str) -> str | None:
    """Return the proxy for a URL as kubectl chooses it, which is none for loopback."""
    if is_loopback_url(server):
        return None
    from urllib.request import getproxies, proxy_bypass  # Slow to import, and a forwarded port needs neither.

    url = urllib.parse.urlsplit(server)
    proxies = getproxies()
    if url.scheme not in proxies or proxy_bypass(url.netloc):
        return None
    no_proxy = proxies.get("no", "").lower().split(",")
    if any(_matches(url, pattern.strip()) for pattern in no_proxy):
        return None
    proxy = proxies[url.scheme]
    return proxy if "://" in proxy else f"http://{proxy}"


def is_loopback_url(url: str) -> bool:
    """Return whether a URL leads to this machine. No proxy is ever used for such a one."""
    return any(_matches(urllib.parse.urlsplit(url), pattern) for pattern in _LOOPBACK)


def _matches(url: urllib.parse.SplitResult, pattern: str) -> bool:
    """Return whether an entry of NO_PROXY covers a URL. It may be a name, `*.domain` or a range of addresses."""
    host = url.hostname or ""
    if fnmatch(host, pattern) or fnmatch(url.netloc.lower(), pattern):
        return True
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(pattern, strict=False)
    except ValueError:
        return False
