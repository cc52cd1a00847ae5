"""Every query and variable of the committed dashboards, run against the real service as Infinity would run them."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import httpx
import pytest

from dashboards.queries import INFINITY
from kueue_board.tables.catalog import TABLES
from tests.dashboards.reading import DASHBOARDS, by_uid, columns_of, links_of, panels_of
from tests.support import recordings
from tests.support.accounts import Account, rule
from tests.support.infinity import QueryFailedError
from tests.support.scenes import NOW, admitted, cluster_queue, condition, core, flavor, local_queue, workload
from tests.support.viewer import Viewer
from tests.support.waiting import eventually

ZOO, GPUS = "zoo-v0.19.2", "gpus-v0.19.2"
WHAT_IF = "Jobs that it would affect: $what_if_resource in $what_if_flavor of $what_if_cluster_queue"
ON_INFINITY = [name for name, dashboard in DASHBOARDS.items() if panels_of(dashboard, INFINITY)]


class Screen:
    """What one dashboard shows: each panel's fields, or None where its request failed and `failing` allows that."""

    def __init__(self, name, client, failing=False, **choices):
        dashboard = DASHBOARDS[name]
        self.viewer = Viewer(dashboard, client, {k: [v] if isinstance(v, str) else v for k, v in choices.items()})
        self.panels = panels_of(dashboard, INFINITY)
        self.fields = {}
        for panel in self.panels:
            (target,) = panel["targets"]
            try:
                self.fields[panel["id"]] = {field.name: field.values for field in self.viewer.run(target)}
            except QueryFailedError:
                if not failing:
                    raise
                self.fields[panel["id"]] = None

    def id_of(self, title):
        (found,) = (panel["id"] for panel in self.panels if panel["title"] == title)
        return found

    def __getitem__(self, title):
        return self.fields[self.id_of(title)]

    def caption(self, title):
        return self.fields[self.id_of(title) + 1]

    def failure(self, title):
        """What its caption shows when the request fails."""
        (caption,) = (panel for panel in self.panels if panel["id"] == self.id_of(title) + 1)
        return caption["fieldConfig"]["defaults"]["noValue"]


class Remembering:
    """A client that makes each request once, since most recur from one screen to the next."""

    def __init__(self, client):
        self._client, self._replies = client, {}

    def get(self, url, params=(), **options):
        if (url, params) not in self._replies:
            self._replies[url, params] = self._client.get(url, params=params, **options)
        return self._replies[url, params]


def every_screen(client, **options):
    """All, one and several of each variable's choices; and the page of one Job for each reason."""
    client = Remembering(client)
    for name in ON_INFINITY:
        first = Screen(name, client, **options)
        yield name, first
        several = {variable["name"] for variable in DASHBOARDS[name]["templating"]["list"] if variable.get("multi")}
        for variable, choices in first.viewer.options.items():
            yield name, Screen(name, client, **options, **{variable: choices[-1:]})
            if variable in several:
                yield name, Screen(name, client, **options, **{variable: choices[:2]})
    for namespace in Screen("why", client, **options).viewer.options["namespace"][:3]:
        yield "why", Screen("why", client, **options, namespace=namespace, requests="nvidia.com/gpu=8")
    for quota in client.get("/v1/quotas").json().get("rows", [])[:3]:
        edited = {f"what_if_{name}": quota[name] for name in ("cluster_queue", "flavor", "resource")}
        for value in ("0", "1Pi"):
            yield "capacity", Screen("capacity", client, **options, **edited, what_if_nominal_quota=value)
        yield "capacity", Screen("capacity", client, **options, **edited, replay_quotas="0,1Pi")
    jobs = client.get("/v1/jobs").json().get("rows", [])
    for job in {job["reason"]: job for job in jobs}.values():
        yield "why", Screen("why", client, **options, namespace=job["namespace"], job=job["job"])


def as_file(tmp_path, objects, name="objects.json"):
    file = tmp_path / name
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return file


def serve_objects(serve, tmp_path, objects):
    return serve("--from-file", as_file(tmp_path, objects)).http


def gpus_with_fair_sharing_and_shared_nodes():
    recording = recordings.load(GPUS)
    (config,) = recording.of_kind("ConfigMap")
    config["data"]["controller_manager_config.yaml"] += "fairSharing: {preemptionStrategies: [LessThanInitialShare]}"
    recording.find("ResourceFlavor", "misspelt")["spec"]["nodeLabels"] = {"pool": "large"}
    container = {"name": "main", "resources": {"requests": {"nvidia.com/gpu": "1"}}}
    outside_kueue = core("Pod", "debug", "default", spec={"nodeName": "t0", "containers": [container]})
    return [*recording.objects, outside_kueue]


def a_borrower_about_to_be_preempted():
    """The Job `run-9` has a time limit, and earlier runs of its name. Its namespace uses a class that would be safe."""
    earlier = "2025-12-31T23:00:00Z"
    ran = [condition(kind, True, at=earlier) for kind in ("QuotaReserved", "Admitted")]
    ran.append(condition("Finished", True, "Succeeded"))
    high = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "high"}
    reclaims = {"reclaimWithinCohort": "LowerPriority"}
    return [
        flavor(),
        {**flavor("high"), "kind": "WorkloadPriorityClass", "value": 100},
        cluster_queue("cq", {"f": {"cpu": 2}}, used={"f": {"cpu": 6}}, cohortName="all"),
        cluster_queue("lender", {"f": {"cpu": 4}}, cohortName="all", preemption=reclaims),
        local_queue(),
        local_queue("lender", namespace="other"),
        *(admitted(f"run-{number}", {"cpu": 6}, status={"conditions": ran}) for number in range(6)),
        admitted("run-9", {"cpu": 6}, maximumExecutionTimeSeconds=36000),
        workload("big", {"cpu": 99}, priority=100, priorityClassRef=high),
        workload("urgent", {"cpu": 4}, namespace="other", priority=50),
    ]


def test_between_them_the_recordings_fill_every_column_of_every_panel(serve, tmp_path):
    filled = defaultdict(set)
    names = (ZOO, "zoo-v0.11.4", "owners-v0.19.2", "busy-v0.19.2", "random-v0.19.2", "fleet-v0.19.2/manager")
    edited = "--from-file", as_file(tmp_path, gpus_with_fair_sharing_and_shared_nodes())
    borrower = "--from-file", as_file(tmp_path, a_borrower_about_to_be_preempted(), "borrower.json"), "--now", NOW
    for source in (*map(recordings.file_arguments, names), edited, borrower):
        # The recordings name no users, so any label stands in.
        service = serve(*source, "--user-label", "kueue.x-k8s.io/job-uid,kueue.x-k8s.io/queue-name")
        for name, screen in every_screen(service.http):
            for number, fields in screen.fields.items():
                filled[name, number] |= {key for key, values in fields.items() if any(v is not None for v in values)}
        service.stop()
    never = {
        (name, panel["title"], column)
        for name in ON_INFINITY
        for panel in panels_of(DASHBOARDS[name], INFINITY)
        for column in columns_of(panel).keys() - filled[name, panel["id"]] - {"warning"}
    }
    assert never == set()


def test_a_cluster_without_queues_shows_real_zeros_and_no_errors(serve, new_cluster):
    client = serve("--kubeconfig", new_cluster().kubeconfig).http
    for _, screen in every_screen(client):
        assert not any(screen.viewer.options.values())
    overview = Screen("overview", client)
    assert overview["Waiting"]["pending"] == overview["Admitted"]["admitted"] == [0]
    assert overview["Data"] == {"stale": [False], "warning": [None]}
    assert overview["10 longest waits"] == {}
    assert Screen("why", client)["Verdict"]["reason"] == ["NotFound"]


def test_one_row_of_everything(serve, tmp_path):
    client = serve_objects(serve, tmp_path, recordings.backlog(1).objects)
    for name, screen in every_screen(client):
        if name.endswith("-queue"):
            assert screen["Pending Workloads"]["job"] == ["train-000000"]


def test_rows_that_are_mostly_null(serve, tmp_path):
    bare = [
        {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": "bare", **place}, "spec": spec}
        for kind, place, spec in [
            ("Workload", {"namespace": "team"}, {"podSets": []}),
            ("LocalQueue", {"namespace": "team"}, {"clusterQueue": "gone"}),
            *((kind, {}, {}) for kind in ("ClusterQueue", "Cohort", "ResourceFlavor")),
        ]
    ]
    client = serve_objects(serve, tmp_path, bare)
    assert {name for name, _ in every_screen(client)} == set(ON_INFINITY)
    pending = Screen("cluster-queue", client)["Pending Workloads"]
    assert pending["name"] == ["bare"]
    assert pending["job"] == pending["created"] == pending["position_in_cluster_queue"] == [None]


def test_the_top_line_says_that_kueue_is_not_working(serve):
    case = Path(__file__).parents[1] / "cases/kueue-crash-looping/objects.yaml"
    service = serve("--from-file", str(case), "--now", "2026-12-01T09:30:00Z")
    for name in ON_INFINITY:
        dashboard = DASHBOARDS[name]
        top = dashboard["panels"][0]
        (field,) = Viewer(dashboard, service.http, {}).run(top["targets"][0])
        (override,) = top["fieldConfig"]["overrides"]
        mappings = next(item["value"] for item in override["properties"] if item["id"] == "mappings")
        shown = next(item["options"] for item in mappings if re.fullmatch(item["options"]["pattern"], field.values[0]))
        assert shown["result"]["text"].startswith("Kueue is not working")


def test_a_cut_table_is_bounded_and_its_caption_has_the_whole_count(serve, tmp_path):
    client = serve_objects(serve, tmp_path, recordings.backlog(1200, 2).objects)
    for chosen, total in (([], 1200), (["team-0001"], 600)):
        screen = Screen("cluster-queue", client, cluster_queue=chosen)
        assert len(screen["Pending Workloads"]["job"]) == 500
        assert screen.caption("Pending Workloads")["total"] == screen["Waiting"]["pending"] == [total]


def test_variables_narrow_the_tables(recorded_service):
    client = recorded_service(ZOO).http

    def pending(name, column, **choices):
        return set(Screen(name, client, **choices)["Pending Workloads"][column])

    queues = sorted(pending("cluster-queue", "cluster_queue") - {None})
    assert len(queues) > 2
    for chosen in (queues[:1], queues[:2]):
        assert pending("cluster-queue", "cluster_queue", cluster_queue=chosen) == set(chosen)
    assert pending("cluster-queue", "reason", reason="ExceedsMaxQuota") == {"ExceedsMaxQuota"}
    assert pending("local-queue", "namespace", namespace="vision", local_queue="main") == {"vision"}
    assert pending("local-queue", "local_queue", namespace="vision", local_queue="main") == {"main"}
    assert Screen("local-queue", client, search="no such & name#")["Pending Workloads"] == {}


def test_the_user_variable_offers_the_users_and_narrows_the_pending_tables(serve, tmp_path):
    objects = recordings.backlog(3).objects
    for item, user in zip((each for each in objects if each["kind"] == "Workload"), ("ada", "bo"), strict=False):
        item["metadata"].setdefault("labels", {})["user"] = user
    client = serve_objects(serve, tmp_path, objects)
    for name in ("cluster-queue", "local-queue"):
        everyone = Screen(name, client)
        assert everyone.viewer.options["user"] == ["", "ada", "bo"]
        assert len(everyone["Pending Workloads"]["user"]) == 3
        assert Screen(name, client, user="bo")["Pending Workloads"]["user"] == ["bo"]


def test_why_has_the_options_the_preemption_and_the_timeline_of_the_job(recorded_service):
    client = recorded_service(GPUS).http
    patient = Screen("why", client, namespace="again", job="patient")
    assert "priority_class" in patient["What would start it now?"]["change"]
    victim = Screen("why", client, namespace="urgent", job="victim")
    assert victim["Was it preempted?"]["preempted_by"] == ["hotfix"]
    assert victim["What happened (the newest 50)"]["event"] == ["preempted", "admitted", "created"]


def test_the_overview_has_the_idle_gpus_and_the_problems(recorded_service):
    overview = Screen("overview", recorded_service(GPUS).http)
    idle = overview["Idle GPUs"]
    assert dict(zip(idle["flavor"], idle["free"], strict=True)) == {"large": 36, "racks": 28, "small": 0, "misspelt": 0}
    assert {"ClusterQueueMissing", "FlavorHasNoNodes"} <= set(overview["Problems"]["code"])


def test_a_borrower_without_quota_is_among_the_fullest(serve, tmp_path):
    def queue(name, nominal, used):
        return cluster_queue(name, {"f": {"cpu": nominal}}, used={"f": {"cpu": used}}, cohortName="all")

    queues = [queue("guest", 0, 30), *(queue(f"team-{number}", 10, 5) for number in range(12))]
    fullest = Screen("overview", serve_objects(serve, tmp_path, [flavor("f"), *queues]))["10 fullest quotas"]
    assert (fullest["cluster_queue"][0], fullest["borrowed"][0]) == ("guest", 30)


def test_the_what_if_answers_for_what_is_typed(recorded_service):
    def typed(value):
        client = recorded_service(GPUS).http
        return Screen("capacity", client, failing=True, what_if_cluster_queue="again", what_if_nominal_quota=value)

    raised = typed("64")
    assert (raised[WHAT_IF]["job"], raised[WHAT_IF]["effect"]) == (["patient"], ["starts"])
    assert raised["Problems that it would add"]["code"] == ["QuotaExceedsNodes"]
    assert typed("")[WHAT_IF] == {}
    refused = typed("many")
    assert refused[WHAT_IF] is None and "a quantity" in refused.failure(WHAT_IF)


def test_the_dry_run_answers_for_what_is_typed(recorded_service):
    def reasons(**typed):
        screen = Screen("why", recorded_service("single-queue-v0.19.2").http, failing=True, **typed)
        shown = screen["Dry run in $namespace: $pods × $requests"]
        return shown and shown["reason"]

    # Nine CPUs, all in use.
    assert reasons(pods="3", requests="cpu=3,memory=200Mi") == ["WaitingForQuota"]
    assert reasons(pods="4", requests="cpu=3,memory=200Mi") == ["ExceedsMaxQuota"]
    assert reasons(pods="many") is None


@pytest.mark.parametrize("recording", [ZOO, "owners-v0.19.2"])
def test_a_click_on_a_job_opens_its_verdict(recorded_service, recording):
    client = recorded_service(recording).http
    clicks = {}
    for _, screen in every_screen(client):
        for panel in screen.panels:
            fields = screen.fields[panel["id"]]
            for column, url in links_of(panel):
                for row, value in enumerate(fields.get(column, [])):
                    if value and by_uid(url) is DASHBOARDS["why"]:
                        cells = {f"${{__data.fields.{key}}}": values[row] for key, values in fields.items()}
                        cells |= {"${__value.raw}": value, "": ""}
                        choices = tuple(
                            (key, cells[cell] or "") for key, cell in re.findall(r"&var-(\w+)=([^&]*)", url)
                        )
                        clicks[choices] = panel["title"]
    assert len(clicks) > 10
    (verdict,) = (panel for panel in panels_of(DASHBOARDS["why"]) if panel["title"] == "Verdict")
    for choices, origin in clicks.items():
        viewer = Viewer(DASHBOARDS["why"], client, {key: [value] for key, value in choices})
        (reason,) = viewer.run(verdict["targets"][0])
        assert reason.values != ["NotFound"], (origin, choices)


def test_a_tenant_sees_only_its_namespace_and_is_told_which_panels_are_not_for_it(serve, recorded_cluster):
    cluster = recorded_cluster(ZOO)
    service = serve("--kubeconfig", cluster.kubeconfig, "--auth", "kubernetes", token=cluster.token)
    tenant = Account(cluster)
    tenant.grant(
        rule("kueue.x-k8s.io", "workloads", "list"),
        rule("visibility.kueue.x-k8s.io", "localqueues/pendingworkloads", "get"),
        namespace="vision",
    )
    with httpx.Client(base_url=service.url, headers={"Authorization": f"Bearer {tenant.token}"}, timeout=120) as client:
        screens = [screen for _, screen in every_screen(client)]
    for screen in screens:
        for panel in screen.panels:
            if panel["title"] and TABLES[panel["targets"][0]["url"].removeprefix("/v1/")].visible is None:
                assert screen[panel["title"]] == {}
                assert screen.caption(panel["title"])["warning"] == ["This is for administrators only."]
    tables = [fields for screen in screens for fields in screen.fields.values() if fields]
    named = {name for fields in tables for key in ("namespace", "blocker_namespace") for name in fields.get(key, [])}
    assert named - {None} == {"vision"}


def test_what_is_forbidden_or_stale_says_so(serve, new_cluster):
    cluster = new_cluster(ZOO)
    account = Account(cluster)
    account.grant(rule("kueue.x-k8s.io", "workloads localqueues"))
    client = serve("--kubeconfig", account.kubeconfig).http
    overview = Screen("overview", client, failing=True)
    sources = dict(zip(overview["Sources"]["source"], overview["Sources"]["state"], strict=True))
    assert sources["clusterqueues"] == "forbidden"
    assert overview["10 longest waits"]["job"]
    assert "forbidden" in overview.caption("10 longest waits")["warning"][0]
    assert overview["10 longest queues"] is overview.caption("10 longest queues") is None
    assert overview.failure("10 longest queues").startswith("Could not be read")

    assert overview["Data"]["stale"] == [False]
    cluster.api_server.kill()
    eventually(lambda: Screen("overview", client, failing=True)["Data"]["stale"] == [True], "the data to be stale")


RENAMING = """
import runpy, sys
from kueue_board.tables.catalog import TABLES

table, column = TABLES[sys.argv.pop(1)], sys.argv.pop(1)
object.__setattr__(table, "columns", [each.renamed("other") if each.name == column else each for each in table.columns])
for cached in ("by_name", "filters"):
    vars(table).pop(cached, None)
runpy.run_module("kueue_board", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("table", "column"),
    [("pending-workloads", "eta_high_seconds"), ("namespaces", "name"), ("jobs", "stage")],
    ids=["shown", "in a variable", "only filtered by"],
)
def test_the_contract_breaks_when_the_service_renames_a_column(serve, table, column):
    service = serve(*recordings.file_arguments(ZOO), program=(sys.executable, "-c", RENAMING, table, column))
    with pytest.raises(QueryFailedError, match=f"(?s)400 from .*/v1/{table}.*{column}"):
        list(every_screen(service.http))
