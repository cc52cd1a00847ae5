"""The chart on a real API server. There is no kubelet, so `Release.start` plays one."""

import base64
import json
import re
import secrets
import urllib.parse

import pytest

from tests.support import kinds
from tests.support.accounts import Account
from tests.support.manifests import CHART, IMAGE, RBAC, Manifests, helm
from tests.support.waiting import eventually

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
OPERATOR_KINDS = {
    "monitoring.coreos.com/v1": ("ServiceMonitor", "PrometheusRule"),
    "grafana.integreatly.org/v1beta1": ("GrafanaDatasource", "GrafanaDashboard"),
}


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    """With the controllers that turn a Deployment into Pods and fill in ServiceAccount tokens."""
    cluster = new_module_cluster("zoo-v0.19.2")
    for api_version, names in OPERATOR_KINDS.items():
        group, version = api_version.split("/")
        cluster.install_crds(*(kinds.crd(name, version, group=group, namespaced=True) for name in names))
    cluster.ensure_namespace("monitoring")
    cluster.spawn(
        "kube-controller-manager",
        f"--kubeconfig={cluster.kubeconfig}",
        "--leader-elect=false",
        "--secure-port=0",
        "--controllers=deployment,replicaset,serviceaccount-token",
        f"--service-account-private-key-file={cluster.serving.key}",
    )
    return cluster


class Release:
    """A release in a new namespace that enforces the restricted Pod Security level."""

    def __init__(self, cluster, serve, folder):
        self.cluster, self._serve, self._folder = cluster, serve, folder
        self.name = self.namespace = f"board-{secrets.token_hex(3)}"
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": RESTRICTED}})

    def helm(self, *arguments, **options):
        return helm(*arguments, "--namespace", self.namespace, kubeconfig=self.cluster.kubeconfig, **options)

    def deploy(self, action: str, settings: dict | None = None, *flags) -> None:
        settings = {"image.repository": IMAGE, **(settings or {})}
        self.notes = self.helm(action, self.name, CHART, *flags, settings=settings).stdout
        self.manifests = Manifests(self.helm("get", "manifest", self.name).stdout)

    def add_secret(self, name: str, data: dict[str, str]) -> None:
        metadata = {"name": name, "namespace": self.namespace}
        self.cluster.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})

    def secret(self, name: str, key: str, namespace: str | None = None) -> str:
        path = f"/api/v1/namespaces/{namespace or self.namespace}/secrets/{name}"
        return base64.b64decode(eventually(lambda: self.cluster.get(path).get("data", {}).get(key))).decode()

    def pods(self) -> list[dict]:
        return self.cluster.get(f"/api/v1/namespaces/{self.namespace}/pods")["items"]

    def start(self, token: str | None, **options):
        """Run the container's own arguments as its ServiceAccount, with its Secrets as files, but on loopback."""
        pod = self.manifests.pod
        (container,) = pod["containers"]
        command, *arguments = container["args"]
        secrets_by_volume = {volume["name"]: volume["secret"] for volume in pod["volumes"] if "secret" in volume}
        for mount in container["volumeMounts"]:
            if source := secrets_by_volume.get(mount["name"]):
                folder = self._project(source)
                arguments = [argument.replace(f"={mount['mountPath']}/", f"={folder}/") for argument in arguments]
        account = Account(self.cluster, pod["serviceAccountName"], self.namespace)
        env = {
            "KUBECONFIG": str(account.kubeconfig),
            **{item["name"]: item["value"] for item in container.get("env", ())},
        }
        service = self._serve(*arguments, command=command, env=env, token=token, **options)
        del service.http.headers["Authorization"]  # From here on, a request shows only the credential that it is given.
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            request = container[probe]["httpGet"]
            assert service.url.startswith(f"{request['scheme'].lower()}://")
            assert service.get(request["path"], headers={"Host": "10.1.2.3:8080"}).status_code == 200
        return service

    def ask_as_grafana(self, service, datasource: dict, path: str, headers: dict[str, str]):
        """Join the URL as Infinity does, and follow it through the Service to the container's port."""
        target, (container,) = self.manifests.one("Service"), self.manifests.pod["containers"]
        (port,), (opened,) = target["spec"]["ports"], container["ports"]
        url = urllib.parse.urlsplit(datasource["url"] + path)
        assert url.netloc == f"{target['metadata']['name']}.{self.namespace}.svc:{port['port']}"
        assert (port["targetPort"], f"--port={opened['containerPort']}" in container["args"]) == (opened["name"], True)
        assert url.geturl().startswith(tuple(datasource["jsonData"]["allowedHosts"]))
        assert service.url.startswith(f"{url.scheme}://")
        return service.get(url.path, headers={"Host": url.netloc, **headers})

    def prometheus_token(self) -> str:
        monitor = self.manifests.one("ServiceMonitor")
        reference = monitor["spec"]["endpoints"][0]["authorization"]["credentials"]
        return self.secret(**reference, namespace=monitor["metadata"]["namespace"])

    def _project(self, source: dict):
        folder = self._folder / secrets.token_hex(4)
        folder.mkdir()
        stored = self.cluster.get(f"/api/v1/namespaces/{self.namespace}/secrets/{source['secretName']}")["data"]
        for item in source.get("items") or [{"key": key, "path": key} for key in stored]:
            (folder / item["path"]).write_bytes(base64.b64decode(stored[item["key"]]))
        return folder


@pytest.fixture
def release(cluster, serve, tmp_path):
    return Release(cluster, serve, tmp_path)


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def namespaces_shown_to_grafana(release, service, datasource, headers) -> set[str]:
    """Checks "Save & test", with and without the credential, and then lists the Workloads."""
    health = datasource["jsonData"]["customHealthCheckUrl"]
    assert release.ask_as_grafana(service, datasource, health, headers).status_code == 200
    assert release.ask_as_grafana(service, datasource, health, {}).status_code == 401
    reply = release.ask_as_grafana(service, datasource, "/v1/workloads", headers)
    return {row["namespace"] for row in reply.json()["rows"]}


def every_namespace(cluster) -> set[str]:
    return {item["metadata"]["namespace"] for item in cluster.recording.of_kind("Workload")}


def test_install_upgrade_and_uninstall(release, cluster):
    release.deploy("install")
    token = release.manifests.datasource["secureJsonData"]["bearerToken"]
    eventually(release.pods, "a Pod to pass Pod Security")
    service = release.start(token)
    states = {row["source"]: row["state"] for row in service.rows("status", token=token)}
    assert {state for source, state in states.items() if source not in kinds.ADD_ONS} == {"ok"}
    assert set(states.values()) == {"ok", "absent"}
    assert service.table("pending-workloads", token=token)["meta"]["warning"] is None
    shown = namespaces_shown_to_grafana(release, service, release.manifests.datasource, bearer(token))
    assert shown == every_namespace(cluster)
    assert token not in release.notes

    everything = {
        "replicaCount": 2,
        "podDisruptionBudget.enabled": True,
        "networkPolicy": {"enabled": True, "from": [{"podSelector": {}}], "egress": [{"ports": [{"port": 443}]}]},
        "ingress": {"enabled": True, "host": "kueue.example.com", "tlsSecret": "ingress", "className": "any"},
        "serviceMonitor.namespace": "monitoring",
        "config": {
            "userLabels": ["owner", "example.com/user"],
            "metricsByUser": True,
            "gpuResources": ["example.com/gpu"],
            "logLevel": "debug",
        },
        "tolerations": [{"operator": "Exists"}],
        "imagePullSecrets": [{"name": "pull"}],
        "image.digest": f"sha256:{'0' * 64}",
    }
    release.deploy("upgrade", everything, "--values", CHART / "values-kube-prometheus-stack.yaml")
    assert release.manifests.datasource["secureJsonData"]["bearerToken"] == token
    assert {"PodDisruptionBudget", "NetworkPolicy", "Ingress"} <= {item["kind"] for item in release.manifests}
    eventually(lambda: any("@sha256" in pod["spec"]["containers"][0]["image"] for pod in release.pods()), "a new Pod")
    assert "kueue_board_pending_workloads" in release.start(token).get("/metrics", release.prometheus_token()).text

    release.helm("uninstall", release.name)
    assert {cluster.http.get(kinds.object_path(item)).status_code for item in release.manifests} == {404}


def test_deleting_the_secret_and_upgrading_rotates_the_token(release, cluster):
    release.deploy("install", {"grafana.dashboards.enabled": False})
    name = release.manifests.one("Service")["metadata"]["name"]
    old = release.secret(f"{name}-token", "token")
    cluster.delete(release.manifests.one("Secret", "-token"))
    release.deploy("upgrade", {}, "--reuse-values")
    new = release.secret(f"{name}-token", "token")
    assert new != old
    assert new in release.secret(f"{name}-datasource", f"{name}-{release.namespace}.yaml")


def test_a_new_token_changes_the_operators_data_source(release, cluster):
    def generation():
        return cluster.get(release.manifests.one("GrafanaDatasource"))["metadata"]["generation"]

    release.deploy("install", {"grafana.provisioner": "operator", "grafana.dashboards.enabled": False})
    secret = release.manifests.one("Secret", "-token")
    # This is why the operator's label is not enough.
    assert cluster.get(secret)["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "Helm"
    release.deploy("upgrade", {}, "--reuse-values")
    assert generation() == 1
    cluster.delete(secret)
    release.deploy("upgrade", {}, "--reuse-values")
    assert generation() == 2


def test_a_change_of_instance_selector_is_refused_with_a_command_that_allows_it(release, cluster):
    release.deploy("install", {"grafana.provisioner": "operator"})
    changed = {"grafana.operator.instanceSelector.matchLabels": {"dashboards": "mine"}}
    with pytest.raises(RuntimeError, match="instanceSelector change") as refusal:
        release.deploy("upgrade", changed, "--reuse-values")
    cluster.kubectl(*re.search(r"again: kubectl (.+)", str(refusal.value))[1].split())
    for _ in range(2):
        release.deploy("upgrade", changed, "--reuse-values")
    stored = map(cluster.get, release.manifests.of_kind("GrafanaDatasource", "GrafanaDashboard"))
    assert {item["spec"]["instanceSelector"]["matchLabels"]["dashboards"] for item in stored} == {"mine"}


def test_the_namespace_really_enforces_pod_security(release, cluster):
    release.deploy("install", {"securityContext.allowPrivilegeEscalation": True, "grafana.dashboards.enabled": False})
    deployment = release.manifests.one("Deployment")
    eventually(lambda: "violates PodSecurity" in json.dumps(cluster.get(deployment)["status"]), "the refusal")
    assert release.pods() == []


def test_an_existing_secret_and_tls_with_the_operator(release, cluster):
    token, pair = secrets.token_hex(20), cluster.authority.serving()
    release.add_secret("mine", {"board.token": token})
    release.add_secret("tls", {"tls.crt": pair.cert.read_text(), "tls.key": pair.key.read_text()})
    settings = {
        "auth": {"existingSecret": "mine", "existingSecretKey": "board.token"},
        "tls": {"existingSecret": "tls", "caCert": cluster.authority.cert.read_text()},
        "grafana.provisioner": "operator",
        "serviceMonitor.enabled": True,
        "service.port": 443,
    }
    release.deploy("install", settings)
    spec = release.manifests.one("GrafanaDatasource")["spec"]
    datasource, reference = spec["datasource"], spec["valuesFrom"][0]["valueFrom"]["secretKeyRef"]
    sent = datasource["secureJsonData"]["bearerToken"].replace(f"${{{reference['key']}}}", release.secret(**reference))
    assert datasource["secureJsonData"]["tlsCACert"] == cluster.authority.cert.read_text()
    assert "skip" not in json.dumps([spec, release.manifests.one("ServiceMonitor")]).lower()

    service = release.start(token, verify=cluster.authority.trust())
    assert namespaces_shown_to_grafana(release, service, datasource, bearer(sent)) == every_namespace(cluster)
    assert service.get("/metrics", release.prometheus_token()).status_code == 200


def test_kubernetes_mode_gives_grafana_and_prometheus_lasting_tokens(release, cluster):
    settings = {"auth.mode": "kubernetes", "grafana.datasource.namespace": "monitoring", "serviceMonitor.enabled": True}
    release.deploy("install", {**settings, "auth.tokenAudiences": ["grafana", "https://localhost"]})
    name = release.manifests.one("Secret", "-grafana-token")["metadata"]["name"]
    assert f"secretKeyRef: {{name: {name}, key: token}}" in release.notes
    token = release.secret(name, "token", "monitoring")
    assert "exp" not in json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))

    service = release.start(token)
    shown = namespaces_shown_to_grafana(release, service, release.manifests.datasource, bearer(token))
    assert shown == every_namespace(cluster)
    assert service.get("/metrics", release.prometheus_token()).status_code == 200
    assert service.get("/v1/workloads", release.prometheus_token()).status_code == 403


def test_a_forwarded_token_shows_its_owner_only_their_namespace(release, cluster):
    release.deploy("install", {"auth.mode": "kubernetes", "grafana.datasource.credential": "forward"})
    datasource = release.manifests.datasource
    assert datasource["jsonData"]["oauthPassThru"] is True
    assert "secureJsonData" not in datasource
    user = Account(cluster, namespace="vision")
    user.grant(*Manifests((RBAC / "callers.yaml").read_text()).one("ClusterRole", "-user")["rules"], namespace="vision")
    # Grafana sends both: the access token, which Kubernetes does not know, and the ID token.
    forwarded = {**bearer("an-opaque-access-token"), "X-Id-Token": user.token}
    assert namespaces_shown_to_grafana(release, release.start(cluster.token), datasource, forwarded) == {"vision"}


@pytest.mark.parametrize(
    ("mode", "cluster_objects"), [("token", False), ("kubernetes", True)], ids=["roles-only", "with-cluster-objects"]
)
def test_a_release_for_some_namespaces(release, mode, cluster_objects):
    scope = {"scope": "namespaces", "namespaces": ["vision", "speech"], "clusterObjects": cluster_objects}
    release.deploy("install", {"rbac": scope, "auth.mode": mode})
    assert bool(release.manifests.of_kind("ClusterRole")) == cluster_objects
    token = release.secret(release.manifests.one("Secret", "-token")["metadata"]["name"], "token")
    service = release.start(token)
    shown = namespaces_shown_to_grafana(release, service, release.manifests.datasource, bearer(token))
    assert shown == {"vision", "speech"}
    assert any(row["position_in_cluster_queue"] is not None for row in service.rows("pending-workloads", token=token))
    assert service.get("/v1/quotas", token).status_code == (200 if cluster_objects else 403)
