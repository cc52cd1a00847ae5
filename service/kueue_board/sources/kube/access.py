"""What a request to the API server needs: its address, the headers, the TLS settings and the proxy."""

import ipaddress
import logging
import ssl
import tempfile
import urllib.parse
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path

from ...model.errors import BoardError

REREAD_SECONDS = 60


@dataclass(frozen=True)
class Access:
    server: str
    headers: list[tuple[str, str]] = field(repr=False)
    tls: ssl.SSLContext
    good_until: float
    proxy: str | None = field(repr=False)
    server_name: str | None = None


@lru_cache(maxsize=1)
def tls_context(authority: bytes | None, key_pair: bytes | None = None, verify: bool = True) -> ssl.SSLContext:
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
    """The proxy for a URL, as Go chooses it: none for loopback, and NO_PROXY may hold `*.domain` and address ranges."""
    url, proxies = urllib.parse.urlsplit(server), urllib.request.getproxies()
    host = url.hostname or ""
    if url.scheme not in proxies or urllib.request.proxy_bypass(url.netloc):
        return None
    for exempt in map(str.strip, ("localhost", "127.0.0.0/8", "::1", *proxies.get("no", "").lower().split(","))):
        if fnmatch(host, exempt) or fnmatch(url.netloc.lower(), exempt):
            return None
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(exempt, strict=False):
                return None
    proxy = proxies[url.scheme]
    return proxy if "://" in proxy else f"http://{proxy}"
