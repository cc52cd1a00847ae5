"""Where a cluster's record is kept, and how clusters are told apart."""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ..model import kinds
from ..model.view import View

NONE = "none"
_POSTGRES = re.compile(r"postgres(ql)?(\+psycopg)?://")


class ClusterIdentity(NamedTuple):
    """What tells one cluster from another."""

    server: str
    uid: str | None
    """That of the namespace kube-system, which lasts as long as the cluster. None without the right to list it."""

    def is_same(self, other: "ClusterIdentity") -> bool:
        if self.uid and other.uid:
            return self.uid == other.uid
        return self.server == other.server


def identify(server: str, view: View) -> ClusterIdentity | None:
    """Return the identity of the cluster in a view, or None while it may yet be learned."""
    status = view.source_status(kinds.NAMESPACES)
    if status and not status.loaded and not status.withheld:
        return None
    kube_system = view.of(kinds.NAMESPACES).get("kube-system")
    return ClusterIdentity(server, kube_system.uid if kube_system else None)


def is_postgres(location: str) -> bool:
    return _POSTGRES.match(location) is not None


def default_path(cluster: ClusterIdentity) -> Path:
    """Return a cluster's own file in the user's state folder."""
    state_home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111 (never raises)
    name = sha256((cluster.uid or cluster.server).encode()).hexdigest()[:16]
    return Path(state_home) / "kueue-board" / f"{name}.db"
