"""Finding a cluster and its credentials as kubectl does, and keeping them current."""

import asyncio
import os
import time
from pathlib import Path

from ...model.errors import BoardError
from .access import REREAD_SECONDS, Access, proxy_from_environment, tls_context
from .backoff import Backoff
from .kubeconfig import Kubeconfig

ACCOUNT_FOLDER = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class Credentials:
    """The current Access to one cluster, from a kubeconfig or from the Pod's ServiceAccount."""

    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        """Find the configuration, and raise if none is usable. Nothing is run or contacted yet."""
        named = kubeconfig or os.environ.get("KUBECONFIG")
        search_path = named or "~/.kube/config"
        paths = [Path(entry).expanduser() for entry in search_path.split(os.pathsep) if entry]
        self._paths = [path for path in paths if os.path.exists(path)]  # noqa: PTH110 (Path.exists may raise)
        self._access: Access | None = None
        self._failure: BoardError | None = None
        self._lock = asyncio.Lock()
        self._backoff = Backoff(first=2)
        self._retry_at = 0.0
        self.namespace = "default"
        """The context's, or the Pod's own."""
        self.server = os.environ.get("KUBERNETES_SERVICE_HOST", "")
        """The API server's address."""
        if self._paths:
            config = Kubeconfig(self._paths, context)
            self.server = config.server
            # Pinned, so that `kubectl config use-context` does not move a running service to another cluster.
            self._context = config.context
            self.namespace = config.namespace
        elif named:
            raise BoardError(f"the kubeconfig {named} does not exist")
        elif context or "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise BoardError("no cluster found: there is no ~/.kube/config; give --kubeconfig or --from-file")
        elif (ACCOUNT_FOLDER / "namespace").exists():
            self.namespace = (ACCOUNT_FOLDER / "namespace").read_text().strip()

    async def access(self, refused: Access | None = None) -> Access:
        """Return the credentials, read again on a timer and when the API server has `refused` the present ones.

        If that fails, the present ones stay in use for as long as the API server takes them.
        """
        async with self._lock:
            unusable = self._access is None or self._access is refused
            expired = self._access is not None and time.time() >= self._access.good_until
            if (unusable or expired) and time.monotonic() >= self._retry_at:
                await self._renew(refused)
            if self._failure and unusable:
                raise self._failure.with_traceback(None)
            assert self._access is not None
            return self._access

    async def _renew(self, refused: Access | None) -> None:
        try:
            if self._paths:
                self._access = await Kubeconfig(self._paths, self._context).log_in(refused)
            else:
                self._access = _service_account()
            self._failure = None
        except BoardError as error:
            self._failure = error
        # Every source asks at once, and credentials that stay wrong must not make each of them run the plugin.
        if refused or self._failure:
            self._retry_at = time.monotonic() + self._backoff.next_pause()
        else:
            self._backoff.reset()


def _service_account() -> Access:
    """Return the Access of the Pod that this runs in."""
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        token = (ACCOUNT_FOLDER / "token").read_text().strip()
        authority = (ACCOUNT_FOLDER / "ca.crt").read_bytes()
    except OSError as error:
        raise BoardError(f"this Pod's ServiceAccount cannot be read: {error.filename}: {error.strerror}") from None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Access(
        server=server,
        headers=[("Authorization", f"Bearer {token}")],
        tls=tls_context(authority),
        good_until=time.time() + REREAD_SECONDS,
        proxy=proxy_from_environment(server),
    )
