"""What the chart renders without a cluster, as `helm template` and Argo CD do."""

import base64
import json

import pytest
import yaml

import kueue_board
from tests.support import tools
from tests.support.manifests import CHART, IMAGE, RBAC, ROOT, Manifests, helm, render, rights, template

DASHBOARDS = [json.loads(path.read_text()) for path in sorted((ROOT / "dashboards" / "json").glob("*.json"))]
MONITORING = {"serviceMonitor.enabled": True, "prometheusRule.enabled": True}
OPERATOR = {"grafana.provisioner": "operator"}
STACK = ("--values", CHART / "values-kube-prometheus-stack.yaml")


def embedded_dashboards(manifests: Manifests) -> list[dict]:
    texts = [text for item in manifests.of_kind("ConfigMap") for text in item["data"].values()]
    return [
        json.loads(text) for text in texts + [item["spec"]["json"] for item in manifests.of_kind("GrafanaDashboard")]
    ]


def alerts_in(rules: dict) -> list[dict]:
    return [rule for group in rules["groups"] for rule in group["rules"] if "alert" in rule]


def by_uid(dashboards: list[dict]) -> dict[str, dict]:
    return {dashboard["uid"]: dashboard for dashboard in dashboards}


def test_the_defaults_are_secure_and_need_no_crd():
    manifests = render()
    (container,) = manifests.pod["containers"]
    assert container["image"] == f"{IMAGE}:{kueue_board.__version__}"
    assert "--auth=token" in container["args"]
    assert container["securityContext"]["readOnlyRootFilesystem"] is True
    assert manifests.pod["enableServiceLinks"] is False
    assert container["resources"]["requests"].keys() == {"cpu", "memory"}
    assert {item["apiVersion"] for item in manifests} == {"v1", "apps/v1", "rbac.authorization.k8s.io/v1"}
    # A file mounted through subPath never sees a rotated Secret.
    assert not any("subPath" in mount for mount in container["volumeMounts"])


@pytest.mark.parametrize("flags", [(), STACK], ids=["defaults", "stack"])
def test_lint_passes(flags):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, *flags, settings={"image.repository": IMAGE}).stdout


@pytest.mark.parametrize("settings", [{}, OPERATOR], ids=["sidecar", "operator"])
def test_the_package_carries_dashboards_and_alerts_unchanged(tmp_path, settings):
    helm("package", CHART, "--destination", tmp_path)
    manifests = render({**settings, **MONITORING}, chart=tmp_path / f"kueue-board-{kueue_board.__version__}.tgz")
    assert len(DASHBOARDS) >= 6
    assert by_uid(embedded_dashboards(manifests)) == by_uid(DASHBOARDS)
    assert manifests.one("PrometheusRule")["spec"] == yaml.safe_load((CHART / "files" / "alerts.yaml").read_text())
    # Client-side apply, Argo CD's default, copies an object into an annotation of at most 256 KiB.
    assert max(len(json.dumps(item)) for item in manifests) < 256 * 1024


def test_the_dashboards_select_the_provisioned_data_source():
    datasource = render().datasource
    selected = {
        variable["current"]["value"]
        for dashboard in DASHBOARDS
        for variable in dashboard["templating"]["list"]
        if variable["type"] == "datasource" and variable["query"] == datasource["type"]
    }
    assert selected == {datasource["uid"]}


@pytest.mark.parametrize(
    "settings",
    [
        {"auth.existingSecret": "mine"},
        {"auth.existingSecret": "mine", **OPERATOR},
        {"auth.mode": "kubernetes"},
        {"auth.mode": "kubernetes", "grafana.datasource.credential": "forward"},
    ],
    ids=["env", "operator", "kubernetes", "forward"],
)
def test_two_renders_are_identical_unless_the_chart_makes_up_a_token(settings):
    first, second = (render(settings, *STACK) for _ in range(2))
    assert first.text == second.text
    assert not any("data" in secret for secret in first.of_kind("Secret"))


def test_a_made_up_token_is_random_and_the_same_wherever_it_is_needed():
    manifests = render({"serviceMonitor.namespace": "metrics"}, *STACK)
    copies = {
        secret["metadata"]["namespace"]: base64.b64decode(secret["data"]["token"]).decode()
        for secret in manifests.of_kind("Secret")
        if "data" in secret
    }
    token = manifests.datasource["secureJsonData"]["bearerToken"]
    assert copies == {"board": token, "metrics": token}
    assert len(token) >= 32
    assert token != render().datasource["secureJsonData"]["bearerToken"]


def test_with_an_existing_secret_grafana_takes_the_token_from_its_environment():
    manifests = render({"auth.existingSecret": "mine", "auth.existingSecretKey": "key", **MONITORING})
    assert manifests.datasource["secureJsonData"] == {"bearerToken": "$KUEUE_BOARD_TOKEN"}
    (endpoint,) = manifests.one("ServiceMonitor")["spec"]["endpoints"]
    assert endpoint["authorization"]["credentials"] == {"name": "mine", "key": "key"}


def test_the_operator_refers_to_a_secret_beside_the_data_source():
    manifests = render({**OPERATOR, "grafana.datasource.namespace": "grafana"})
    spec = manifests.one("GrafanaDatasource")["spec"]
    (source,) = spec["valuesFrom"]
    reference = source["valueFrom"]["secretKeyRef"]
    assert spec["datasource"]["secureJsonData"]["bearerToken"] == "${" + reference["key"] + "}"
    (secret,) = (item for item in manifests.of_kind("Secret") if item["metadata"]["namespace"] == "grafana")
    assert (secret["metadata"]["name"], list(secret["data"])) == (reference["name"], [reference["key"]])
    # A sidecar would take a Secret with this label for a provisioning file.
    assert "grafana_datasource" not in secret["metadata"]["labels"]
    assert "plugins" in spec
    assert "plugins" not in render({**OPERATOR, "grafana.operator.pluginVersion": ""}).one("GrafanaDatasource")["spec"]


@pytest.mark.parametrize("settings", [{}, OPERATOR], ids=["sidecar", "operator"])
def test_every_grafana_and_prometheus_object_takes_a_namespace_and_labels(settings):
    kinds = {
        "grafana.datasource": ("GrafanaDatasource",) if settings else ("Secret",),
        "grafana.dashboards": ("GrafanaDashboard", "ConfigMap"),
        "serviceMonitor": ("ServiceMonitor",),
        "prometheusRule": ("PrometheusRule",),
    }
    placed = {f"{name}.namespace": f"place-{index}" for index, name in enumerate(kinds)}
    labelled = {f"{name}.labels.part": name for name in kinds}
    manifests = render({**settings, **MONITORING, **placed, **labelled, "auth.existingSecret": "mine"})
    for name, of_name in kinds.items():
        found = {
            (item["metadata"]["namespace"], item["metadata"]["labels"]["part"]) for item in manifests.of_kind(*of_name)
        }
        assert found == {(placed[f"{name}.namespace"], name)}


def test_the_stack_values_meet_its_selectors():
    manifests = render({}, *STACK)
    datasource = manifests.one("Secret", "-datasource")["metadata"]
    assert (datasource["namespace"], datasource["labels"]["grafana_datasource"]) == ("monitoring", "1")
    assert {item["metadata"]["labels"]["grafana_dashboard"] for item in manifests.of_kind("ConfigMap")} == {"1"}
    for kind in ("ServiceMonitor", "PrometheusRule"):
        assert manifests.one(kind)["metadata"]["labels"]["release"] == "kube-prometheus-stack"
    monitor, service = manifests.one("ServiceMonitor")["spec"], manifests.one("Service")
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["namespaceSelector"]["matchNames"] == [service["metadata"]["namespace"]]
    (endpoint,) = monitor["endpoints"]
    assert (endpoint["port"], endpoint["honorLabels"]) == (service["spec"]["ports"][0]["name"], True)


def test_alerts_can_be_left_out_and_labelled(tmp_path):
    first, *others = (rule["alert"] for rule in alerts_in(render(MONITORING).one("PrometheusRule")["spec"]))
    settings = {"prometheusRule.disabledAlerts": [first], "prometheusRule.alertLabels": {"team": "batch"}}
    rules = render({**MONITORING, **settings}).one("PrometheusRule")["spec"]
    assert [rule["alert"] for rule in alerts_in(rules)] == [name for name in others if name != first]
    assert all(rule["labels"]["team"] == "batch" and "severity" in rule["labels"] for rule in alerts_in(rules))
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    tools.run("promtool", "check", "rules", tmp_path / "rules.yaml")


def test_the_network_policy_admits_grafana_and_prometheus():
    policy = render({"networkPolicy.enabled": True}, *STACK).one("NetworkPolicy")["spec"]
    peers = [peer["namespaceSelector"]["matchLabels"] for peer in policy["ingress"][0]["from"]]
    assert peers == [{"kubernetes.io/metadata.name": name} for name in ("board", "monitoring")]
    assert policy["policyTypes"] == ["Ingress"]


@pytest.mark.parametrize(("prometheus", "admitted"), [("metrics", ["board", "metrics"]), (None, ["board"])])
def test_prometheus_need_not_run_beside_the_service_monitor(prometheus, admitted):
    """None removes the value, which is how an earlier release's `--reuse-values` has it."""
    manifests = render({**MONITORING, "networkPolicy.enabled": True, "networkPolicy.prometheusNamespace": prometheus})
    peers = manifests.one("NetworkPolicy")["spec"]["ingress"][0]["from"]
    assert [peer["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"] for peer in peers] == admitted


@pytest.mark.parametrize("settings", [{}, {"grafana.datasource.recreate": None}])
def test_the_data_source_is_updated_in_place(settings):
    """Grafana skips an update whose `version` is below the stored one, so a new token needs a file without any."""
    (text,) = render(settings).one("Secret", "-datasource")["stringData"].values()
    provisioning = yaml.safe_load(text)
    assert provisioning.keys() == {"apiVersion", "datasources"}
    assert "version" not in provisioning["datasources"][0]


def test_recreate_deletes_the_data_source_of_its_name_in_its_organisation_only():
    manifests = render(
        {"grafana.datasource.recreate": True, "grafana.datasource.name": "Kueue $east", "grafana.datasource.orgId": 2}
    )
    (text,) = manifests.one("Secret", "-datasource")["stringData"].values()
    assert yaml.safe_load(text)["deleteDatasources"] == [{"name": "Kueue $$east", "orgId": 2}]


@pytest.mark.parametrize("mode", ["token", "kubernetes"])
def test_the_secret_that_the_operator_reads_has_the_label_that_it_watches(mode):
    labels = render({**OPERATOR, "auth.mode": mode}).one("Secret")["metadata"]["labels"]
    assert labels["app.kubernetes.io/managed-by"] == "grafana-operator"


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({}, ["service"]),
        ({"auth.mode": "kubernetes", "grafana.datasource.enabled": False}, ["service", "service-auth", "callers"]),
        ({"rbac.scope": "cluster-queue-view"}, ["cluster-queue-view"]),
        ({"rbac.scope": "local-queue-view"}, ["local-queue-view"]),
        ({"rbac.scope": "namespaces"}, ["team-service"]),
        ({"rbac.create": False, "auth.mode": "kubernetes"}, []),
    ],
)
def test_each_scope_grants_what_its_plain_manifest_does(settings, files):
    def granted(manifests):
        roles = manifests.of_kind("Role", "ClusterRole")
        return {(role["kind"], *right) for role in roles for right in rights(role["rules"])}

    plain = Manifests("\n---\n".join((RBAC / f"{name}.yaml").read_text() for name in files))
    assert granted(render(settings, namespace="kueue-system")) == granted(plain)


@pytest.mark.parametrize("role", ["admin", "user", "metrics"])
def test_the_callers_roles_are_those_of_the_plain_manifest_and_bound_to_nobody(role):
    manifests = render({"auth.mode": "kubernetes"})
    made = manifests.one("ClusterRole", f"kueue-board:board:{role}")
    plain = Manifests((RBAC / "callers.yaml").read_text()).one("ClusterRole", f"-{role}")
    assert rights(made["rules"]) == rights(plain["rules"])
    bindings = manifests.of_kind("RoleBinding", "ClusterRoleBinding")
    assert made["metadata"]["name"] not in [binding["roleRef"]["name"] for binding in bindings]


@pytest.mark.parametrize("settings", [{}, {"auth.mode": "kubernetes", "rbac.create": False}], ids=["token", "no-rbac"])
def test_the_callers_roles_are_made_only_where_they_are_used(settings):
    assert "kueue-board:board:user" not in render(settings).text


def test_kueues_release_can_be_stated():
    arguments = render({"config": {"kueueVersion": "0.20"}}).pod["containers"][0]["args"]
    assert "--kueue-version=0.20" in arguments


def test_kueues_config_map_is_granted_where_the_service_is_told_to_read_it():
    manifests = render({"config": {"kueueNamespace": "batch", "kueueConfigMap": "mine", "nodeCapacity": "never"}})
    role = manifests.one("Role", ":configuration")
    assert role["metadata"]["namespace"] == "batch"
    assert rights(role["rules"]) == {(verb, "", "configmaps:mine") for verb in ("get", "list", "watch")}
    assert "configmaps" not in str(manifests.of_kind("ClusterRole"))
    flags = {"--kueue-namespace=batch", "--kueue-config-map=mine", "--node-capacity=never"}
    assert flags <= set(manifests.pod["containers"][0]["args"])


def test_kueues_lease_and_pods_are_granted_as_narrowly_as_its_namespace_is_known():
    lease = {(verb, "coordination.k8s.io", "leases:c1f6bfd2.kueue.x-k8s.io") for verb in ("list", "watch")}
    pods = {(verb, "", "pods") for verb in ("list", "watch")}
    team = {"rbac": {"scope": "namespaces", "namespaces": ["vision"], "clusterObjects": True}}
    for settings, wanted in (({}, lease), (team, lease | pods)):
        manifests = render({**settings, "config.kueueNamespace": "batch"})
        role = manifests.one("Role", ":health")
        assert (role["metadata"]["namespace"], rights(role["rules"])) == ("batch", wanted)
        assert "leases" not in str(manifests.of_kind("ClusterRole"))
    unnamed = rights(render(team).one("ClusterRole", ":reader")["rules"])
    assert (lease <= unnamed, pods & unnamed) == (True, set())


def test_alerts_are_tuned_by_values():
    tuned = {
        "enabled": True,
        "runbookURL": "https://wiki.example/alerts",
        "thresholds": {"longWaitHours": 0.5, "idleGPUPercent": 25},
        "for": {"KueueQueueLeftStopped": "1d"},
        "severity": {"KueueQueueLeftStopped": "info"},
    }
    groups = render({"prometheusRule": tuned}).one("PrometheusRule")["spec"]["groups"]
    rules = {rule["alert"]: rule for group in groups for rule in group["rules"]}
    assert "> 0.5 * 3600" in rules["KueueWorkloadWaitsLong"]["expr"]
    assert "* 25 / 100" in rules["KueueGPUsIdleWhileJobsWait"]["expr"]
    stopped = rules["KueueQueueLeftStopped"]
    assert (stopped["for"], stopped["labels"]["severity"]) == ("1d", "info")
    for name, rule in rules.items():
        assert rule["annotations"]["runbook_url"] == f"https://wiki.example/alerts#{name.lower()}"


def test_releases_in_two_namespaces_do_not_clash():
    def names(namespace):
        manifests = render({"auth.mode": "kubernetes", **MONITORING}, namespace=namespace)
        return {(item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]) for item in manifests}

    assert not names("one") & names("1234")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"image.repository": ""}, "Set image.repository"),
        ({"image.repository": f"{IMAGE}:1.0"}, "/image/repository"),
        ({"replicas": 2}, "replicas"),
        ({"auth.mode": "tokens"}, "/auth/mode"),
        ({"grafana.datasource.namspace": "x"}, "namspace"),
        ({"prometheusRule": {"enabled": True, "for": {"KueueTypo": "1h"}}}, "no alert is named KueueTypo"),
        ({"prometheusRule.for": {"KueueSetupError": "soon"}}, "/prometheusRule/for"),
        ({"rbac.namespaces": ["a"]}, "rbac.scope=namespaces"),
        ({"rbac.scope": "namespaces", "rbac.namespaces": [""]}, "/rbac/namespaces/0"),
        ({"serviceAccount.name": "default"}, "must not be default"),
        ({"serviceAccount.create": False}, "set serviceAccount.name"),
        ({"auth.mode": "none", "auth.existingSecret": "mine"}, "only with auth.mode=token"),
        ({"auth.tokenAudiences": ["x"]}, "only with auth.mode=kubernetes"),
        ({"grafana.datasource.credential": "forward"}, "needs auth.mode=kubernetes"),
        ({"grafana.datasource.credential": "env", **OPERATOR}, "needs grafana.provisioner=sidecar"),
        ({"grafana.datasource.credential": "secret", "auth.existingSecret": "mine"}, "Use env"),
        ({"ingress.enabled": True}, "set ingress.host"),
        ({"ingress.enabled": True, "ingress.host": "a", "networkPolicy.enabled": True}, "set networkPolicy.from"),
        ({**MONITORING, "prometheusRule.disabledAlerts": ["Typo"]}, "no alert is named Typo"),
    ],
)
def test_values_that_cannot_work_are_refused_by_name(settings, complaint):
    done = template(settings, check=False)
    assert done.returncode != 0
    assert complaint in done.stderr
