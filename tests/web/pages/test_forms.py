"""The pages that are asked a question: dry run, what-if, the past, fair share and search."""

import re

import pytest

from tests.support import scenes
from tests.web.pages.reading import Html, page

GPU = "nvidia.com/gpu"
MANIFEST = """\
apiVersion: batch/v1
kind: Job
metadata:
  name: pasted
  labels: {kueue.x-k8s.io/queue-name: %s}
spec:
  parallelism: 3
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-required-topology: %s}
    spec:
      containers:
      - name: "</textarea><blink>"
        resources: {limits: {nvidia.com/gpu: 8}}
"""


@pytest.fixture(scope="module")
def gpus(recorded_service):
    return recorded_service("gpus-v0.19.2")


@pytest.fixture(scope="module")
def example(module_serve):
    return module_serve(command="demo")


@pytest.fixture(scope="module")
def rack(gpus):
    levels = gpus.rows("domains", flavor="racks", columns="level")
    return next(row["level"] for row in levels if "rack" in row["level"])


def message_of(reply, field):
    """The text of the one message on the page, which must stand beside this field."""
    ((name, markup),) = re.findall(r'id="(\w+)-message" role="alert">(.*?)</p>', reply.text, re.DOTALL)
    assert (name, reply.text.count('role="alert"')) == (field, 1)
    return Html(markup).text


def test_a_dry_run_takes_a_topology(gpus, rack):
    asked = {"namespace": "racks", "pods": 3, "requests": f"{GPU}=8"}
    assert gpus.rows("dry-run", **asked)[0]["outcome"] != "never"
    for topology in (rack, f"required:{rack}"):
        assert gpus.rows("dry-run", **asked, topology=topology)[0]["outcome"] == "never"
    assert gpus.rows("dry-run", **asked, topology=f"preferred:{rack}")[0]["outcome"] != "never"
    assert "can never" in page(gpus, "/dry-run", **asked, topology=rack).text
    assert f"required:{rack}" in message_of(gpus.get("/dry-run", **asked, topology="rak"), "topology")
    assert "preferred:LEVEL" in message_of(gpus.get("/dry-run", **asked, topology="wanted:x"), "topology")


def test_a_dry_run_takes_a_manifest_and_gives_it_back_as_text(gpus, rack):
    manifest = MANIFEST % (gpus.rows("local-queues", namespace="racks")[0]["name"], rack)
    assert "textarea" in page(gpus, page(gpus, "/dry-run").link("Paste a manifest instead")).names
    reply = gpus.http.post("/dry-run", data={"manifest": manifest, "namespace": "racks"})
    html = Html(reply.text)
    assert (reply.status_code, "can never" in html.text, "blink" in html.names) == (200, True, False)
    assert "\nspec:\n  parallelism: 3\n" in reply.text
    for text, field, said in (
        (manifest, "namespace", "names no namespace"),
        ("a: [", "manifest", "not valid YAML"),
        ("kind: ConfigMap", "manifest", "no Job"),
        (f"{manifest}---\n{manifest}", "manifest", "holds 2 Jobs"),
    ):
        reply = gpus.http.post("/dry-run", data={"manifest": text})
        assert reply.status_code == 400
        assert said in message_of(reply, field)
    assert gpus.http.post("/jobs").status_code == 405


def test_each_option_leads_to_a_form_that_tries_it(gpus):
    options = gpus.rows("options", namespace="both", job="next")
    links = [target for target, text in page(gpus, "/why", namespace="both", job="next").links if text == "Try it"]
    assert links == [f"./{row['query']}" for row in options if row["query"]]
    filled = gpus.get(links[0][1:]).text
    assert 'name="namespace" value="both"' in filled
    assert 'name="instead_of" value="job-next-' in filled
    html = page(gpus, "/dry-run", namespace="racks", pods=40, requests=f"{GPU}=1")
    assert "Starts now" in page(gpus, html.link("Try it")).text


def test_a_mistyped_name_gets_one_message_and_a_link_that_mends_it(example):
    asked = {"namespace": "llm", "requests": "cpu=1"}
    assert len(example.rows("dry-run", **asked)) > 1
    for field, typed, meant in (
        ("priority_class", "urgnt", "urgent"),
        ("local_queue", "mian", "main"),
        ("requests", "cpu=1,gpu=1", f"{GPU}=1"),
    ):
        reply = example.get("/dry-run", **asked | {field: typed})
        assert meant in message_of(reply, field)
        assert "verdict" not in reply.text
        mended = example.get(Html(reply.text).link(meant))
        assert ("verdict" in mended.text, 'role="alert"' in mended.text) == (True, False)


def test_a_doubtful_or_wrong_value_gets_one_message_beside_its_field(demo):
    reply = demo.get("/dry-run", namespace="vision", requests="cpu=1,memory=16")
    assert "is 16 bytes" in message_of(reply, "requests")
    assert Html(reply.text).link("memory=16Gi").endswith("requests=cpu%3D1,memory%3D16Gi")
    assert 'role="alert"' not in demo.get("/dry-run", namespace="vision", requests="memory=16Gi").text
    reply = demo.get("/dry-run", namespace="vison", requests="cpu=1")
    assert "vision" in message_of(reply, "namespace")
    assert Html(reply.text).text.count("No LocalQueue") == 1
    assert "takes pairs" in message_of(demo.get("/dry-run", namespace="vision", requests="cpu"), "requests")
    assert "key=value" in message_of(demo.get("/dry-run?namespace=vision&requests=cpu=1&tolerations=:"), "tolerations")


def test_the_timeline_has_fields_and_keeps_them_after_a_wrong_time(gpus):
    fields = set(re.findall(r'<input name="(\w+)"', gpus.get("/timeline").text))
    assert fields >= {"event", "namespace", "user", "cluster_queue", "local_queue", "job", "from", "to"}
    for table in ("timeline", "usage", "runs", "replay"):
        reply = gpus.get(f"/{table}", **{"from": "yesterday"})
        assert reply.status_code == 400
        assert "now-7d" in message_of(reply, "from")
        assert 'name="from" value="yesterday"' in reply.text


def test_a_time_may_be_relative_or_copied_from_a_table(gpus):
    copied = page(gpus, "/timeline").column("Time")[0]
    for name in ("from", "time__gte", "time"):
        assert set(page(gpus, "/timeline", **{name: copied}).column("Time")) == {copied}
    assert gpus.rows("timeline", time__gte="now-7d", time__lte="now") == gpus.rows("timeline")
    assert not gpus.rows("timeline", time__lte="now-7d")
    assert gpus.rows("replay", **{"from": "now-7d", "to": "now"})
    assert "recorded" in page(gpus, "/replay", **{"from": "now-7d"}).column("Scenario")


@pytest.mark.parametrize("group_by", ["namespace", "user", "day,cluster_queue", "cohort", "flavor"])
def test_a_count_of_preemptions_opens_them(example, group_by):
    html = page(example, "/usage", group_by=group_by, **{"from": "2020-01-01"})
    counts = [(target, int(text)) for target, text in html.links if "preempted" in target and text.isdigit()]
    assert counts
    for target, count in counts[:1] + counts[-3:]:
        meta = example.get(f"/v1{target[1:]}").json()["meta"]
        untimed = re.search(r"(\d+) preemptions? that usage counts", meta["warning"] or "")
        assert meta["total"] + int(untimed[1] if untimed else 0) == count, target


def test_the_preemptions_of_a_month_are_those_within_it(gpus):
    (row,) = gpus.rows("usage", group_by="month")
    link = page(gpus, "/usage", group_by="month").link(str(row["preemptions"]))
    assert link == "/timeline?from=2026-12-01T00%3A00%3A00Z&to=2027-01-01T00%3A00%3A00Z&event=preempted"
    assert page(gpus, link).column("Event") == ["preempted"] * row["preemptions"]


def test_usage_has_a_total_and_calendar_ranges_and_says_which_day_is_left_out(gpus):
    html = page(gpus, "/usage")
    assert f"Total Runs {sum(row['runs'] for row in gpus.rows('usage'))} " in html.text
    assert html.link("Last month") == "/usage?from=2026-11-01T00%3A00%3A00Z&to=2026-12-01T00%3A00%3A00Z"
    assert html.link("Last week") == "/usage?from=2026-12-14T00%3A00%3A00Z&to=2026-12-21T00%3A00%3A00Z"
    html = page(gpus, "/usage", to="2026-12-25")
    assert "That leaves out the day 2026-12-25." in html.text
    assert page(gpus, html.link("Include 2026-12-25")).rows == page(gpus, "/usage").rows


def test_a_download_is_named_for_its_view(gpus):
    def name(query):
        return gpus.get(f"/v1/usage?format=csv&{query}").headers["content-disposition"].split('"')[1]

    assert name("") == "usage.csv"
    assert name("group_by=user&from=2026-12-01&to=2026-12-27") == "usage_by-user_from-2026-12-01_to-2026-12-27.csv"
    assert name("namespace=a%22%0D%0A/../b") == "usage_a-..-b.csv"


def test_what_if_restates_the_change_and_adds_what_has_a_plus(gpus):
    html = page(gpus, "/what-if", cluster_queue="urgent", nominal_quota="+8")
    assert re.search(rf"The change: In the ClusterQueue urgent, nominalQuota of {GPU} .* from 8 to 16\.", html.text)
    reply = gpus.get("/what-if", cluster_queue="urgent", nominal_quota="-2")
    assert "To lower it by 2" in message_of(reply, "nominal_quota")
    assert Html(reply.text).link("6").endswith("nominal_quota=6")
    unlimited = gpus.get("/what-if", cluster_queue="urgent", lending_limit="+2")
    assert "no limit" in message_of(unlimited, "lending_limit")
    node = gpus.rows("nodes", flavors="racks")[0]["name"]
    assert f"Drain 1 Node: {node}." in page(gpus, "/what-if", drain=f"kubernetes.io/hostname={node}").text
    assert message_of(gpus.get("/what-if", drain="rack=nowhere"), "drain")


def test_what_if_offers_its_choices(demo):
    html = page(demo, page(demo, "/what-if").link("basic"))
    assert html.link("cpu in general") == "/what-if?cluster_queue=basic&resource=cpu&flavor=general"
    reply = demo.get("/what-if", cluster_queue="basic", nominal_quota=20)
    assert "resource=" not in message_of(reply, "resource")
    assert "to 20." in page(demo, Html(reply.text).link("cpu")).text


def test_fair_share_is_a_tree_that_says_who_is_over(example):
    rows = [row for row in example.rows("fair-share") if row["kind"] != "LocalQueue"]
    path = []
    for row in rows:
        del path[row["depth"] :]
        assert row["parent"] == (path[-1] if path else None)
        path.append(row["name"])
        assert row["over_by"] == max(0, row["held"] - row["entitled"])
    assert any(row["over_by"] for row in rows)
    reply = example.get("/fair-share")
    assert "depth-2" in reply.text
    assert f"1 in {rows[0]['name']}" in Html(reply.text).column("Rank")


def test_capacity_marks_quota_beyond_the_nodes_and_draws_what_is_free(gpus):
    rows = gpus.rows("capacity", is_gpu="true")
    assert {row["quota_exceeds_nodes"] for row in rows} == {True, False}
    assert all(row["quota_exceeds_nodes"] == (row["nominal"] > row["allocatable"]) for row in rows)
    assert page(gpus, "/capacity", flavor="racks", is_gpu="true").column("Quota exceeds Nodes") == ["no"]
    body = gpus.get("/capacity", flavor="racks", is_gpu="true").text.partition("<tbody>")[2]
    assert sum(map(float, re.findall(r'width="([\d.]+)%"', body))) == pytest.approx(100 * 28 / 32, abs=0.2)


def test_search_and_its_suggestions_put_the_unfinished_first(serve_objects):
    done = {"conditions": [scenes.condition("Finished", True, "Succeeded", "")]}
    finished = [scenes.workload(f"lr-sweep-{index}", {"cpu": 1}, status=done) for index in range(20)]
    waiting = [scenes.workload(f"lr-sweep-9{index}", {"cpu": 1}) for index in range(4)]
    service = serve_objects(*finished, *waiting, scenes.local_queue())
    html = page(service, "/search", q="lr-sweep")
    assert html.column("Job")[:5] == [*(f"lr-sweep-9{index}" for index in range(4)), "lr-sweep-0"]
    assert "15 of 24" in html.text
    suggested = service.rows("why", job="lr-sweep")[0]["did_you_mean"].split(", ")
    assert [name[:-1] for name in suggested] == ["lr-sweep-9"] * 3
    misspelt = page(service, "/why", 404, job="lr-swep-17")
    assert "Did you mean lr-sweep-9" in misspelt.text
    assert misspelt.column("Job")[-1] == "lr-sweep-17"
