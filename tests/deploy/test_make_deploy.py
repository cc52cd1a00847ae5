"""`make deploy` with the real kubectl and helm on a real API server. Only docker is a stand-in."""

import json
import os
import secrets
import subprocess
from pathlib import Path

import pytest

import kueue_board
from tests.support import kinds, tools
from tests.support.manifests import ROOT, Manifests, helm
from tests.support.processes import clean_environment

REPOSITORY = "registry.example.com:5000/team/kueue-board"
DIGEST = f"sha256:{'a' * 64}"
DOCKER = f"""#!/bin/sh
echo "$@" >>"$HOME/docker.log"
[ "$1" != "${{FAILING:-}}" ] || exit 1
[ "$1" != push ] || [ -n "${{SILENT:-}}" ] || echo "tag: digest: {DIGEST} size: 1234"
"""
GROUP = "monitoring.coreos.com"


@pytest.fixture(scope="module")
def cluster(new_module_cluster):
    cluster = new_module_cluster(kueue=False, visibility=False)
    for index, architecture in enumerate(("arm64", "amd64", "amd64")):
        metadata = {"name": f"node-{index}", "labels": {"kubernetes.io/arch": architecture}}
        cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    return cluster


class Deployer:
    def __init__(self, cluster, home: Path):
        self.cluster, self.home, self.namespace, self.created = cluster, home, f"board-{secrets.token_hex(3)}", []
        (home / "docker").write_text(DOCKER)
        (home / "docker").chmod(0o755)
        for name in ("kubectl", "helm"):
            (home / name).symlink_to(tools.program(name))

    def make(self, **variables: str) -> subprocess.CompletedProcess:
        path = f"{self.home}{os.pathsep}{os.environ['PATH']}"
        env = clean_environment(self.home, PATH=path, KUBECONFIG=str(self.cluster.kubeconfig))
        variables = {"IMAGE": REPOSITORY, "NAMESPACE": self.namespace, **variables}
        command = ["make", "deploy", *(f"{name}={value}" for name, value in variables.items())]
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=600)

    def deploy(self, **variables: str) -> Manifests:
        done = self.make(**variables)
        assert done.returncode == 0, done.stderr
        self.left = done.stdout.partition("Left to do:")[2]
        return Manifests(self.helm("get", "manifest", "kueue-board").stdout)

    def helm(self, *arguments):
        return helm(*arguments, "--namespace", self.namespace, kubeconfig=self.cluster.kubeconfig)

    @property
    def docker_calls(self) -> list[str]:
        log = self.home / "docker.log"
        return log.read_text().splitlines() if log.exists() else []

    def add(self, item: dict, namespace: str, name: str, release: str, labels: dict) -> None:
        self.cluster.ensure_namespace(namespace)
        labels = {"app.kubernetes.io/instance": release, **labels}
        self.created.append(json.dumps(item | {"metadata": {"name": name, "namespace": namespace, "labels": labels}}))
        self.cluster.kubectl("create", "-f", "-", stdin=self.created[-1])

    def add_grafana(self, namespace: str, release: str) -> None:
        labels = {"app.kubernetes.io/name": "grafana"}
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "grafana", "image": "grafana"}]}}
        spec = {"selector": {"matchLabels": labels}, "template": pod}
        deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}
        self.add(deployment, namespace, f"{release}-grafana", release, labels)

    def add_stack(self, namespace: str, release: str) -> None:
        names = ("Prometheus", "ServiceMonitor", "PrometheusRule")
        crds = [kinds.crd(name, "v1", group=GROUP, namespaced=True) for name in names]
        self.cluster.install_crds(*crds)
        labels = {"app.kubernetes.io/part-of": "kube-prometheus-stack"}
        self.add({"apiVersion": f"{GROUP}/v1", "kind": "Prometheus"}, namespace, release, release, labels)
        self.add_grafana(namespace, release)


@pytest.fixture
def deployer(cluster, tmp_path):
    deployer = Deployer(cluster, tmp_path)
    yield deployer
    for text in deployer.created:
        cluster.kubectl("delete", "-f", "-", stdin=text)


def image_of(manifests: Manifests) -> str:
    return manifests.pod["containers"][0]["image"]


def grafana_namespace(manifests: Manifests) -> str:
    return manifests.one("Secret", "-datasource")["metadata"]["namespace"]


def test_on_a_bare_cluster_it_installs_and_says_what_is_missing_and_a_later_run_finds_it(deployer):
    first = deployer.deploy(ARGS="--set replicaCount=2 --set networkPolicy.enabled=true")
    tagged = f"{REPOSITORY}:{kueue_board.__version__}"
    assert deployer.docker_calls == [f"build --platform linux/amd64,linux/arm64 --tag {tagged} .", f"push {tagged}"]
    assert image_of(first) == f"{REPOSITORY}@{DIGEST}"
    assert not first.of_kind("ServiceMonitor", "PrometheusRule")
    assert "No Grafana" in deployer.left and "No kube-prometheus-stack" in deployer.left

    deployer.add_grafana("another", "own")
    deployer.add_stack("observability", "kps")
    second = deployer.deploy(IMAGE=f"{REPOSITORY}:123", PLATFORM="linux/arm64", SILENT="1")
    assert deployer.docker_calls[2] == f"build --platform linux/arm64 --tag {REPOSITORY}:123 ."
    assert image_of(second) == f"{REPOSITORY}:123"
    assert grafana_namespace(second) == "observability"
    for kind in ("ServiceMonitor", "PrometheusRule"):
        assert second.one(kind)["metadata"]["labels"]["release"] == "kps"
    assert second.one("Deployment")["spec"]["replicas"] == 2
    assert second.datasource == first.datasource
    assert "release kps in observability" in deployer.left and "service/kps-grafana" in deployer.left
    assert "no digest" in deployer.left and "was found" not in deployer.left


def test_it_does_not_guess_between_two_grafanas(deployer):
    deployer.add_grafana("east", "one")
    deployer.add_grafana("west", "two")
    refused = deployer.make()
    assert (refused.returncode, deployer.docker_calls) == (2, [])
    assert "(east west): choose one with GRAFANA_NAMESPACE" in refused.stderr
    assert grafana_namespace(deployer.deploy(GRAFANA_NAMESPACE="west")) == "west"
    assert "release two in west" in deployer.left


@pytest.mark.parametrize(
    ("variables", "complaint", "calls"),
    [
        ({"IMAGE": ""}, "set IMAGE", 0),
        ({"IMAGE": f"{REPOSITORY}@{DIGEST}"}, "not a digest", 0),
        ({"DOCKER": "no-such-engine"}, "no-such-engine is not on the PATH", 0),
        ({"ARGS": "--set replicas=2"}, "replicas", 0),
        ({"FAILING": "build"}, "Error 1", 1),
        ({"FAILING": "push"}, "Error 1", 2),
    ],
    ids=["no image", "digest", "no engine", "wrong value", "build", "push"],
)
def test_after_a_failure_nothing_is_installed(deployer, variables, complaint, calls):
    done = deployer.make(**variables)
    assert (done.returncode, len(deployer.docker_calls)) == (2, calls)
    assert complaint in done.stderr
    assert deployer.helm("list", "--short").stdout == ""
