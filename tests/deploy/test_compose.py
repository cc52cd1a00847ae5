"""compose.yaml without an engine: Compose reads it, and its commands run as processes on loopback.

Each container's mounts and addresses are rewritten to this machine's. Grafana is a model that reads its provisioning.
"""

import contextlib
import json
import os
import re
import shlex
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from dashboards.preview.frames import collect
from tests.dashboards.reading import DASHBOARDS, panels_of
from tests.support import infinity, tools
from tests.support.manifests import CHART, ROOT
from tests.support.processes import Process, clean_environment, free_port
from tests.support.service import SOURCE
from tests.support.waiting import eventually, eventually_equal
from tests.web.metrics.queries import variable_queries

SNAPSHOT = "tests/snapshots/format-1.json.gz"


def services(home: Path, **variables: str) -> dict:
    env = clean_environment(home, **variables)
    done = tools.run("docker-compose", "--env-file", os.devnull, "config", "--format", "json", cwd=ROOT, env=env)
    assert done.stderr == ""
    return json.loads(done.stdout)["services"]


class Stack:
    def __init__(self, home: Path, running: contextlib.ExitStack, **variables: str):
        self.home, self.running, self.services = home, running, services(home, **variables)
        self.addresses, self.processes = {}, []
        self.start_service()
        self.start_prometheus()
        self.sources = {each["type"]: each for each in self.provisioned("datasources")["datasources"]}
        self.infinity, self.prometheus = (self.client(self.sources[kind]) for kind in (infinity.PLUGIN, "prometheus"))

    def local(self, name: str, text: str) -> str:
        """Rewrites what a container sees, and nothing that it could not: its own mounts, and the others' addresses."""
        replacements = {"/tmp/": f"{self.home}/{name}-", **self.addresses}
        for mount in self.services[name]["volumes"]:
            source = Path(mount["source"]) if mount["type"] == "bind" else self.home / mount["source"]
            if mount["type"] == "volume":
                source.mkdir(exist_ok=True)
            replacements[mount["target"]] = str(source)
        return re.sub("|".join(map(re.escape, replacements)), lambda found: replacements[found[0]], text)

    def spawn(self, name: str, command: list[str], **env: str) -> None:
        self.processes.append(Process(command, self.home / f"{name}.log", clean_environment(self.home, **env)))
        self.running.callback(self.processes[-1].terminate)

    def start_service(self) -> None:
        name, port = "kueue-board", free_port()
        service = self.services[name]
        *command, host, listening = (self.local(name, word) for word in service["entrypoint"] + service["command"])
        assert host == "--host=0.0.0.0"
        inside = listening.removeprefix("--port=")
        self.addresses[f"{name}:{inside}"] = f"127.0.0.1:{port}"
        for program, arguments in {"python": "", "kueue-board": "-m kueue_board"}.items():
            (self.home / program).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
            (self.home / program).chmod(0o755)
        env = {key: self.local(name, value) for key, value in service["environment"].items()}
        env |= {"PATH": f"{self.home}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": SOURCE}
        self.spawn(name, [*command, "--host=127.0.0.1", f"--port={port}"], **env)

        def healthy():
            self.processes[0].require_running()
            _, *check = (word.replace(f":{inside}", f":{port}") for word in service["healthcheck"]["test"])
            return Process(check, self.home / "health.log", clean_environment(self.home, **env)).popen.wait() == 0

        eventually(healthy, "the service's health check")

    def start_prometheus(self) -> None:
        name, port = "prometheus", free_port()
        flags = dict(self.local(name, flag).split("=") for flag in self.services[name]["command"])
        self.addresses[flags["--web.listen-address"].replace("0.0.0.0", name)] = f"127.0.0.1:{port}"
        (self.home / "prometheus.yaml").write_text(self.local(name, Path(flags["--config.file"]).read_text()))
        flags |= {"--config.file": self.home / "prometheus.yaml", "--web.listen-address": f"127.0.0.1:{port}"}
        self.spawn(name, [tools.program(name), *(f"{flag}={value}" for flag, value in flags.items())])

    def provisioned(self, kind: str) -> dict:
        (file,) = Path(self.local("grafana", f"/etc/grafana/provisioning/{kind}")).glob("*.yaml")
        return yaml.safe_load(self.local("grafana", file.read_text()))

    def client(self, source: dict) -> httpx.Client:
        assert source["url"].removeprefix("http://") in self.addresses.values()
        headers = {}
        if source["jsonData"].get("auth_method") == "bearerToken":
            assert source["jsonData"]["allowedHosts"] == [f"{source['url']}/"]
            file = re.fullmatch(r"\$__file\{(.+)\}", source["secureJsonData"]["bearerToken"])[1]
            headers["Authorization"] = f"Bearer {Path(file).read_text().strip()}"
        client = httpx.Client(base_url=source["url"], headers=headers, trust_env=False, timeout=120)
        return self.running.enter_context(client)

    def ask_prometheus(self, query: str) -> list:
        self.processes[1].require_running()
        with contextlib.suppress(httpx.TransportError):
            reply = self.prometheus.get("/api/v1/query", params={"query": re.sub(r"\$[a-z]\w*", ".*", query)})
            return reply.json()["data"]["result"] if reply.is_success else []
        return []

    def namespaces(self) -> set[str]:
        eventually(lambda: self.infinity.get("/readyz").is_success, "the service to load")
        return {row["namespace"] for row in self.infinity.get("/v1/workloads").json()["rows"]}


@pytest.fixture
def up(tmp_path):
    with contextlib.ExitStack() as running:
        yield lambda **variables: Stack(tmp_path, running, **variables)


def test_only_grafana_is_published_and_only_on_loopback(tmp_path):
    found = services(tmp_path, GRAFANA_PORT="3100")
    ports = [(name, port["host_ip"], port["published"]) for name in found for port in found[name].get("ports", ())]
    assert ports == [("grafana", "127.0.0.1", "3100")]
    assert found["grafana"]["environment"]["GF_SERVER_ROOT_URL"] == "http://127.0.0.1:3100/"
    binds = [mount for each in found.values() for mount in each["volumes"] if mount["type"] == "bind"]
    assert all(mount["read_only"] and Path(mount["source"]).exists() for mount in binds)


def test_grafana_gets_the_infinity_that_the_chart_asks_for(tmp_path):
    version = yaml.safe_load((CHART / "values.yaml").read_text())["grafana"]["operator"]["pluginVersion"]
    assert services(tmp_path)["grafana"]["environment"]["GF_PLUGINS_PREINSTALL_SYNC"] == f"{infinity.PLUGIN}@{version}"


@pytest.mark.server
def test_every_query_of_every_provisioned_dashboard_is_answered(up):
    stack = up()
    source = stack.sources[infinity.PLUGIN]
    health = source["jsonData"]["customHealthCheckUrl"]
    assert stack.infinity.get(health).status_code == 200
    assert stack.infinity.get(health, headers={"Authorization": "Bearer another"}).status_code == 401
    home = stack.local("grafana", stack.services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert json.loads(Path(home).read_text())["uid"] == "kueue-board-overview"
    for query in variable_queries():
        eventually(lambda query=query: stack.ask_prometheus(query.expr), query.owner)

    (provider,) = stack.provisioned("dashboards")["providers"]
    files = {path.stem: json.loads(path.read_text()) for path in Path(provider["options"]["path"]).iterdir()}
    assert files == DASHBOARDS
    for dashboard in files.values():
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "datasource":
                uid = stack.sources[variable["query"]]["uid"]
                assert variable.get("current", {"value": uid})["value"] == uid

    def empty_panels():
        empty = set()
        for dashboard in files.values():
            shown = collect(dashboard, stack.infinity, stack.prometheus, {}, 1)
            assert shown["errors"] == {}
            empty |= {panel["title"] for panel in panels_of(dashboard) if not shown["frames"][panel["id"]]}
        return empty

    # A sum over time is empty until a whole step has passed since the first scrape.
    eventually_equal(empty_panels, {"Sources that could not be read"})


@pytest.mark.server
def test_one_variable_points_it_at_a_snapshot(up, serve):
    expected = {row["namespace"] for row in serve("--from-file", ROOT / SNAPSHOT).rows("workloads")}
    assert up(KUEUE_BOARD_SOURCE=SNAPSHOT).namespaces() == expected != set()


@pytest.mark.parametrize("form", ["yaml", "json", "one line"])
def test_the_same_variable_points_it_at_a_kubeconfig(up, recorded_cluster, tmp_path, form):
    cluster = recorded_cluster("single-queue-v0.19.2")
    text = cluster.kubectl("config", "view", "--minify", "--flatten", "-o", "yaml" if form == "yaml" else "json").stdout
    (tmp_path / "config").write_text(json.dumps(json.loads(text)) if form == "one line" else text)
    expected = {item["metadata"]["namespace"] for item in cluster.recording.of_kind("Workload")}
    assert up(KUEUE_BOARD_SOURCE=str(tmp_path / "config")).namespaces() == expected
