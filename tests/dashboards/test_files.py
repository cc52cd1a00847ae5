"""The committed dashboard files: current, fit for import and provisioning, and consistent with each other."""

import json
import re
from itertools import combinations

import pytest

from dashboards import JSON_FOLDER, styles
from dashboards.generate import files
from dashboards.queries import INFINITY, PROMETHEUS, Query
from kueue_board.diagnosis.reasons.codes import REASONS
from tests.dashboards.reading import (
    DASHBOARDS,
    by_uid,
    columns_of,
    links_of,
    panels_of,
    parameters_of,
    properties_of,
    unfolded,
)

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=list(DASHBOARDS))


def test_the_committed_files_are_what_the_generator_writes():
    committed = {path.name: path.read_text(encoding="utf-8") for path in JSON_FOLDER.iterdir()}
    written = files()
    outdated = [name for name in {*committed, *written} if committed.get(name) != written.get(name)]
    assert outdated == [], "run `python -m dashboards`"


def test_the_uids_never_change():
    pages = ("overview", "cluster-queue", "local-queue", "why", "capacity", "usage", "history")
    assert {name: each["uid"] for name, each in DASHBOARDS.items()} == {page: f"kueue-board-{page}" for page in pages}


def test_a_column_that_is_not_declared_stops_the_generator():
    with pytest.raises(LookupError, match="'waited', but workloads declares only: namespace"):
        Query("workloads").target(["waited"])


@each_dashboard
def test_one_file_serves_import_provisioning_and_the_operator(dashboard):
    assert not {"id", "__inputs", "dashboard"} & dashboard.keys()
    assert dashboard["editable"] is False
    variables = dashboard["templating"]["list"]
    assert variables[0]["type"] == "datasource"
    queried = [variable for variable in variables if variable["type"] == "query"]
    targets = [target for panel in panels_of(dashboard) for target in panel["targets"]]
    assert all(each["datasource"] in (INFINITY, PROMETHEUS) for each in (*queried, *panels_of(dashboard), *targets))


@each_dashboard
def test_a_refresh_is_at_hand_and_keeps_the_chosen_names(dashboard):
    assert dashboard["timepicker"]["hidden"] is False
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            assert variable["refresh"] == (1 if variable["datasource"] == INFINITY else 2)


@each_dashboard
def test_grafana_11_wraps_one_column_and_can_show_all_of_the_others(dashboard):
    for panel in panels_of(dashboard, INFINITY):
        long = {name: each for name, each in properties_of(panel).items() if each.get("custom.wrapText")}
        wrapped = [name for name, each in long.items() if each["custom.cellOptions"].get("wrapText")]
        assert wrapped == list(long)[-1:], panel["title"]
        assert all(name in wrapped or each["custom.inspect"] for name, each in long.items())
        if panel["targets"][0]["url"] in ("/v1/why", "/v1/dry-run"):
            assert {"summary", "action"} & columns_of(panel).keys() <= set(wrapped), panel["title"]


def test_a_job_that_blocks_or_preempts_opens_in_its_own_namespace():
    links = {column: url for panel in panels_of(DASHBOARDS["why"]) for column, url in links_of(panel)}
    for column in ("blocked_by", "preempted_by", "blocker"):
        assert f"&var-namespace=${{__data.fields.{column}_namespace}}&" in links[column]


@each_dashboard
def test_a_null_cell_puts_nothing_into_a_link(dashboard):
    for panel in panels_of(dashboard, INFINITY):
        for _, url in links_of(panel):
            for name in re.findall(r"__data\.fields\.(\w+)", url):
                assert properties_of(panel)[name]["noValue"] == "", (panel["title"], name)


def test_each_file_fits_the_annotation_that_kubectl_apply_keeps_of_its_config_map():
    assert max(len(json.dumps(text)) for text in files().values()) < 250_000


@each_dashboard
def test_every_variable_that_is_used_is_declared_and_the_reverse(dashboard):
    declared = {variable["name"] for variable in dashboard["templating"]["list"]}
    assert set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(dashboard))) == declared


@each_dashboard
def test_panels_fill_the_grid_without_overlapping(dashboard):
    def cells(x, y, w, h):
        return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}

    taken = [cells(**panel["gridPos"]) for panel in unfolded(dashboard)]
    assert not any(one & other for one, other in combinations(taken, 2))
    covered = set().union(*taken)
    assert covered == cells(0, 0, 24, max(row for _, row in covered) + 1)
    assert len({panel["id"] for panel in unfolded(dashboard)}) == len(taken)


@each_dashboard
def test_every_panel_has_a_description_an_empty_state_and_units(dashboard):
    for panel in panels_of(dashboard):
        defaults = panel["fieldConfig"]["defaults"]
        assert panel["description"] and defaults["noValue"]
        assert panel["title"] or panel["gridPos"]["h"] == 1
        if panel["type"] in ("timeseries", "bargauge"):
            assert defaults["unit"]
        else:
            numbers = [name for name, kind in columns_of(panel).items() if kind == "number"]
            assert all("unit" in properties_of(panel)[name] for name in numbers), panel["title"]


@each_dashboard
def test_orders_overrides_and_filters_name_the_fields_that_are_asked_for(dashboard):
    for panel in panels_of(dashboard, INFINITY):
        columns, properties = columns_of(panel), properties_of(panel)
        tiles = panel["options"].get("reduceOptions", {}).get("values")
        assert properties.keys() == {name for name in columns if columns[name] == "number" or not tiles}, panel["title"]
        labels = [each["displayName"] for each in properties.values() if "displayName" in each]
        assert len(labels) == len(set(labels)), panel["title"]
        if panel["targets"][0]["root_selector"] == "rows":
            order, *filters = (each["options"] for each in panel["transformations"])
            assert list(order["indexByName"]) == list(columns) == parameters_of(panel)["columns"].split(",")
            assert all(each["fieldName"] in columns for options in filters for each in options["filters"])
        assert int(parameters_of(panel)["limit"]) <= 500


@each_dashboard
def test_every_table_has_a_caption_that_asks_the_same_question(dashboard):
    places = {(panel["gridPos"]["x"], panel["gridPos"]["y"]): panel for panel in panels_of(dashboard)}
    for (x, y), panel in places.items():
        if panel["type"] != "table" and not panel["options"].get("reduceOptions", {}).get("values"):
            continue
        caption, asked = places.get((x, y + panel["gridPos"]["h"])), parameters_of(panel)
        if caption is None or caption["title"]:
            # These show one reply in several panels, or the same runs in several groupings.
            url = panel["targets"][0]["url"]
            assert url in ("/v1/why", "/v1/usage")
            caption = next(each for each in places.values() if not each["title"] and each["targets"][0]["url"] == url)
            asked |= {"group_by": "none"} if "group_by" in asked else {}
        assert caption["targets"][0]["url"] == panel["targets"][0]["url"]
        assert parameters_of(caption) == {k: v for k, v in asked.items() if k not in ("columns", "sort")} | {
            "limit": "0"
        }
        assert "warning" in columns_of(caption)
        if total := properties_of(caption).get("total"):
            assert total["mappings"][0]["options"]["to"] == int(asked["limit"])
        else:
            assert asked["limit"] in panel["title"] or panel["targets"][0]["url"] == "/v1/why"


@each_dashboard
def test_links_lead_to_real_dashboards_and_variables_and_keep_the_data_source(dashboard):
    assert {by_uid(link["url"])["uid"] for link in dashboard["links"]} == {
        other["uid"] for other in DASHBOARDS.values() if other is not dashboard
    }
    for panel in panels_of(dashboard):
        for _, url in links_of(panel):
            variables = {variable["name"] for variable in by_uid(url)["templating"]["list"]}
            assert "?${datasource:queryparam}&" in url
            assert {"datasource", *re.findall(r"&var-(\w+)=", url)} <= variables, url
            assert all(name in columns_of(panel) for name in re.findall(r"__data\.fields\.(\w+)", url)), url


@each_dashboard
def test_every_name_links_onward(dashboard):
    names = {"job", "blocker", "blocked_by", "namespace", "local_queue", "cluster_queue", "cohort", "flavor"}
    for panel in panels_of(dashboard, INFINITY):
        for column, properties in properties_of(panel).items():
            assert column not in names or "links" in properties or properties.get("custom.hidden"), panel["title"]


def test_start_estimates_are_shown_and_only_ever_as_a_range_whose_basis_is_on_why():
    showing = set()
    for name, dashboard in DASHBOARDS.items():
        by_table = {}
        for panel in panels_of(dashboard, INFINITY):
            columns = columns_of(panel).keys()
            assert ("eta_low_seconds" in columns) == ("eta_high_seconds" in columns)
            by_table.setdefault(panel["targets"][0]["url"], set()).update(columns)
        for url, columns in by_table.items():
            assert not {"eta_seconds", "estimated_start"} & columns
            if "eta_low_seconds" in columns:
                assert ("eta_basis" if name == "why" else "job") in columns
                showing.add((name, url))
    queues = {(name, "/v1/pending-workloads") for name in ("overview", "cluster-queue", "local-queue")}
    assert showing == queues | {("why", "/v1/why"), ("why", "/v1/dry-run")}


@pytest.mark.parametrize("name", ["cluster-queue", "local-queue"])
def test_the_queue_dashboards_have_all_the_columns_of_kueues_own(name):
    (panel,) = (panel for panel in panels_of(DASHBOARDS[name]) if panel["title"] == "Pending Workloads")
    shown = {column for column, properties in properties_of(panel).items() if "custom.hidden" not in properties}
    kueues = {"name", "namespace", "created", "job", "priority", "local_queue"}
    positions = {"position_in_cluster_queue", "position_in_local_queue"}
    assert shown >= kueues | positions | {"wait_seconds", "cpu", "memory_bytes", "gpu", "reason", "user"}


def test_a_graph_has_each_reason_in_a_shade_of_its_tone():
    shades = styles.reason_shades()
    assert all(shades[reason].endswith(styles.TONE_COLOURS[info.tone]) for reason, info in REASONS.items())
