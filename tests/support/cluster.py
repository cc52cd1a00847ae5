"""A control plane that serves Kueue's API and a recording, as the cluster stood when it was recorded.

`python -m tests.support.cluster zoo-v0.19.2` (or `--backlog 50000 --queues 1000`) prints a kubeconfig's path and runs
until it is interrupted.
"""

import argparse
import contextlib
import signal
import tempfile
from pathlib import Path

from tests.support import kinds, recordings
from tests.support.control_plane import ControlPlane
from tests.support.recordings import Recording
from tests.support.visibility import Visibility

NEWEST_KUEUE = "v0.19.2"


class Cluster(ControlPlane):
    """`recording` is a Recording or a name; without one, the newest Kueue's API holds nothing.

    `kueue=False` leaves out the CRDs and the visibility API; `visibility=False` only the latter.
    """

    def __init__(self, home: Path, recording=None, *, kueue=True, visibility=True, api_server_flags=(), env=None):
        if isinstance(recording, str):
            recording = recordings.load(recording)
        super().__init__(home, api_server_flags, env)
        self.recording: Recording = recording or Recording(NEWEST_KUEUE, [])
        self.api_version = kinds.kueue_api_version(self.recording.kueue)
        self.visibility = Visibility(self.recording.visibility, self.serving)
        self._with_kueue, self._with_visibility = kueue, kueue and visibility

    def stop(self) -> None:
        super().stop()
        self.visibility.stop()

    def install_kueue(self, release: str | None = None) -> None:
        release = release or self.recording.kueue
        self.install_crds(*(kinds.crd(kind, kinds.kueue_api_version(release, kind)) for kind in kinds.KUEUE_KINDS))

    def register_visibility(self, version: str | None = None) -> dict:
        """Put the visibility server behind the aggregation layer, and so under RBAC. Returns the APIService."""
        version = version or self.api_version
        # In a namespace that every cluster has, so that the recording's namespaces are the only others.
        service = {"name": f"visibility-{version}", "namespace": "kube-system"}
        external = {"type": "ExternalName", "externalName": "localhost"}
        if not self.http.get(f"/api/v1/namespaces/kube-system/services/{service['name']}").is_success:
            self.create({"apiVersion": "v1", "kind": "Service", "metadata": service, "spec": external})
        made = self.create(
            {
                "apiVersion": "apiregistration.k8s.io/v1",
                "kind": "APIService",
                "metadata": {"name": f"{version}.{kinds.VISIBILITY_GROUP}"},
                "spec": {
                    "group": kinds.VISIBILITY_GROUP,
                    "version": version,
                    "insecureSkipTLSVerify": True,
                    "groupPriorityMinimum": 100,
                    "versionPriority": 100,
                    "service": {**service, "port": self.visibility.server_port},
                },
            }
        )
        self.wait_for(f"/apis/{kinds.VISIBILITY_GROUP}/{version}")
        return made

    def _before_api_server(self) -> None:
        self.store(self.recording.objects)

    def _start(self) -> None:
        super()._start()
        self.wait_for("/api/v1/namespaces/kube-system")
        if self._with_kueue:
            self.install_kueue()
        if add_ons := kinds.add_on_crds(self.recording.objects):
            self.install_crds(*add_ons)
        if self._with_visibility:
            self.register_visibility()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", nargs="?", choices=recordings.NAMES)
    parser.add_argument("--backlog", type=int, default=0, help="pending Workloads, where no recording is named")
    parser.add_argument("--queues", type=int, default=1)
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="kueue-board-") as home,
        Cluster(Path(home), args.recording or recordings.backlog(args.backlog, args.queues)) as cluster,
    ):
        print(cluster.kubeconfig, flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
