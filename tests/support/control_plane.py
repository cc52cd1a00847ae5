"""A real etcd and kube-apiserver on loopback. No controller runs, so objects stay as they are written."""

import base64
import json
import secrets
import shutil
import tempfile
from pathlib import Path

import httpx

from tests.support import kinds, tools
from tests.support.certificates import Authority
from tests.support.processes import Process, clean_environment, free_port
from tests.support.waiting import eventually

ETCD_TRANSACTION_SIZE = 100


class ControlPlane:
    """Start it with `start()` or `with`. `kubeconfig` and `http` act as an administrator.

    Wherever a method takes a `target`, that is an API path or an object with apiVersion, kind and metadata.
    """

    def __init__(self, home: Path, api_server_flags: tuple[str, ...] = (), env: dict[str, str] | None = None):
        self.home, self._extra_flags, self._env = home, api_server_flags, env or {}
        home.mkdir(parents=True, exist_ok=True)
        self.authority = Authority(home)
        self.serving = self.authority.serving()
        self.port, self.etcd_url = free_port(), f"http://127.0.0.1:{free_port()}"
        self.url, self.token = f"https://127.0.0.1:{self.port}", secrets.token_hex(16)
        self.kubeconfig = self.write_kubeconfig({"token": self.token})
        self.http = self.client(self.token)
        self.processes: dict[str, Process] = {}
        self._etcd = httpx.Client(base_url=self.etcd_url, trust_env=False, timeout=120)
        self._etcd_data = Path(tempfile.mkdtemp(prefix="kueue-board-etcd-", dir=_memory_folder() or home))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        try:
            self._start()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self) -> None:
        while self.processes:
            self.processes.popitem()[1].kill()
        self.http.close()
        self._etcd.close()
        shutil.rmtree(self._etcd_data, ignore_errors=True)

    def spawn(self, name: str, *arguments: str) -> Process:
        """Run one of `tools.PROGRAMS` until the control plane stops."""
        command = [tools.program(name), *arguments]
        self.processes[name] = Process(command, self.home / f"{name}.log", clean_environment(self.home, **self._env))
        return self.processes[name]

    @property
    def api_server(self) -> Process:
        """`kill()` or `freeze()` it for an outage."""
        return self.processes["kube-apiserver"]

    def restart_api_server(self) -> None:
        self.api_server.kill()
        self.api_server.start()
        self.wait_for("/readyz")

    def wait_for(self, path: str) -> None:
        eventually(lambda: self._answers(self.http, path), f"{path} (logs are in {self.home})")

    def request(self, method: str, target, body=None, **options) -> dict:
        path = target if isinstance(target, str) else kinds.object_path(target)
        reply = self.http.request(method, path, json=body, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json()

    def get(self, target, **params) -> dict:
        return self.request("GET", target, params=params or None)

    def create(self, *objects: dict) -> dict:
        """Create objects, each with its status if it has one. Returns the last as stored."""
        for item in objects:
            meta = {key: value for key, value in item["metadata"].items() if key != "resourceVersion"}
            made = self.request("POST", kinds.collection_path(item), {**item, "metadata": meta})
            if item.get("status"):
                made = self.patch_status(made, item["status"])
        return made

    def patch(self, target, changes: dict) -> dict:
        """A JSON merge patch: None removes a key, and lists are replaced whole."""
        return self.request("PATCH", target, changes, headers={"Content-Type": "application/merge-patch+json"})

    def patch_status(self, target, status: dict) -> dict:
        path = target if isinstance(target, str) else kinds.object_path(target)
        return self.patch(f"{path}/status", {"status": status})

    def delete(self, target) -> None:
        """Delete at once, although no controller is there to lift finalizers."""
        if self.get(target)["metadata"].get("finalizers"):
            self.patch(target, {"metadata": {"finalizers": None}})
        self.request("DELETE", target, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

    def store(self, objects: list[dict]) -> None:
        """Write straight into etcd, so that UIDs, timestamps and statuses stay as given. Watches see it."""
        for start in range(0, len(objects), ETCD_TRANSACTION_SIZE):
            puts = [_etcd_put(item) for item in objects[start : start + ETCD_TRANSACTION_SIZE]]
            self._etcd.post("/v3/kv/txn", json={"success": puts}).raise_for_status()

    def install_crds(self, *crds: dict) -> None:
        self.create(*crds)
        for spec in (crd["spec"] for crd in crds):
            for version in spec["versions"]:
                self._wait_until_served(f"/apis/{spec['group']}/{version['name']}", spec["names"]["plural"])

    def ensure_namespace(self, name: str) -> None:
        reply = self.http.post("/api/v1/namespaces", json={"metadata": {"name": name}})
        assert reply.status_code in (201, 409), reply.text

    def kubectl(self, *arguments, **options):
        env = clean_environment(self.home, KUBECONFIG=str(self.kubeconfig))
        return tools.run("kubectl", *arguments, env=env, **options)

    def client(self, token: str) -> httpx.Client:
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(
            base_url=self.url, headers=headers, verify=self.authority.trust(), trust_env=False, timeout=120
        )

    def write_kubeconfig(self, user: dict, namespace: str | None = None, **cluster) -> Path:
        """A kubeconfig with this `user` entry; `cluster` adds to or overrides the cluster's entry."""
        cluster = {"server": self.url, "certificate-authority": str(self.authority.cert), **cluster}
        context = {"cluster": "test", "user": "test", **({"namespace": namespace} if namespace else {})}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {key: value for key, value in cluster.items() if value}}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": context}],
        }
        path = self.home / f"kubeconfig-{secrets.token_hex(4)}"
        path.touch(0o600)
        path.write_text(json.dumps(config))
        return path

    def _start(self) -> None:
        self.spawn(
            "etcd",
            f"--data-dir={self._etcd_data}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            "--heartbeat-interval=20",
            "--election-timeout=100",
            "--max-request-bytes=10485760",
        )
        eventually(lambda: self._answers(self._etcd, "/health"), f"etcd (logs are in {self.home})")
        self._before_api_server()
        self.spawn("kube-apiserver", *self._api_server_flags(), *self._extra_flags)
        self.wait_for("/readyz")

    def _before_api_server(self) -> None:
        """Objects stored now are in the API server's caches by the time it is ready."""

    def _api_server_flags(self) -> list[str]:
        proxy_authority = Authority(self.home, "front-proxy-ca")
        proxy = proxy_authority.client("front-proxy")
        (self.home / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        return [
            f"--etcd-servers={self.etcd_url}",
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={self.serving.cert}",
            f"--tls-private-key-file={self.serving.key}",
            f"--client-ca-file={self.authority.cert}",
            f"--token-auth-file={self.home}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={self.serving.cert}",
            f"--service-account-signing-key-file={self.serving.key}",
            "--service-cluster-ip-range=127.1.0.0/24",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            f"--requestheader-client-ca-file={proxy_authority.cert}",
            "--requestheader-allowed-names=front-proxy",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            f"--proxy-client-cert-file={proxy.cert}",
            f"--proxy-client-key-file={proxy.key}",
        ]

    def _wait_until_served(self, root: str, plural: str) -> None:
        self.wait_for(f"{root}/{plural}?limit=1")
        eventually(lambda: any(item["name"] == plural for item in self.get(root)["resources"]), f"{plural} in {root}")

    def _answers(self, client: httpx.Client, path: str) -> bool:
        for process in self.processes.values():
            process.require_running()
        try:
            return client.get(path).is_success
        except httpx.TransportError:
            return False


def _memory_folder() -> Path | None:
    """This etcd cannot turn fsync off, so keep its data in memory where there is room."""
    folder = Path("/dev/shm")
    return folder if folder.is_dir() and shutil.disk_usage(folder).free > 2 << 30 else None


def _etcd_put(item: dict) -> dict:
    meta = {key: value for key, value in item["metadata"].items() if key != "resourceVersion"}
    entry = {"key": kinds.etcd_key(item), "value": json.dumps({**item, "metadata": meta}, separators=(",", ":"))}
    return {"requestPut": {name: base64.b64encode(text.encode()).decode() for name, text in entry.items()}}
