"""The terminal, the site and Grafana show a column as its one declaration says."""

import json

import pytest

from dashboards import panels
from dashboards.columns import Shown
from dashboards.queries import INFINITY, Query
from kueue_board.cli import layouts, terminal
from kueue_board.cli.rows import RowPrinter
from kueue_board.diagnosis.reasons.codes import REASONS
from kueue_board.tables.catalog import TABLES
from kueue_board.tables.declare import Columns, Link, Table
from kueue_board.web.pages.cells import cell_for
from kueue_board.web.pages.context import Answer
from kueue_board.web.pages.grid import section_of
from kueue_board.web.pages.render import _asset_body
from scripts import table_reference
from tests.dashboards.reading import DASHBOARDS, panels_of, properties_of
from tests.support.scenes import Scene

TERMINAL = {"ok": "32", "waiting": "33", "blocked": "31", "unknown": "2"}
GRAFANA = {"ok": "green", "waiting": "yellow", "blocked": "red", "unknown": "#8e8e9e"}


@pytest.fixture(scope="module")
def zoo():
    return Scene.of("zoo-v0.19.2")


def colours(properties):
    return {value: each["color"] for value, each in properties["mappings"][0]["options"].items()}


@pytest.mark.parametrize("reason", REASONS)
def test_a_reason_has_its_tone_in_the_terminal_and_on_the_site(reason, zoo, capsys, monkeypatch):
    row, tone = zoo.why("small", "etl") | {"reason": str(reason)}, REASONS[reason].tone
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    terminal.print_why(row, [], [])
    assert f"\x1b[1;{TERMINAL[tone]}m{reason}\x1b" in capsys.readouterr().out
    assert cell_for("why", row, "reason").tone == tone
    assert f"\n.{tone} {{ --tone".encode() in _asset_body("site.css")


def test_every_code_has_its_tone_on_the_committed_dashboards():
    seen = set()
    for panel in (panel for dashboard in DASHBOARDS.values() for panel in panels_of(dashboard, INFINITY)):
        table = TABLES[panel["targets"][0]["url"].removeprefix("/v1/")]
        for name, properties in properties_of(panel).items():
            if name in table.by_name and table.by_name[name].type == "string" and table.by_name[name].tones:
                tones = {code: info.tone for code, info in REASONS.items()} if name == "reason" else None
                expected = tones or table.by_name[name].tones
                # Whether an admission is good news depends on `nodes_have_room`, in the next cell.
                by_tone = {**GRAFANA, "ok": "text"} if "nodes_have_room" in table.by_name and not tones else GRAFANA
                assert colours(properties) == {code: by_tone[tone] for code, tone in expected.items()}
                seen.add(name)
    assert seen >= {"reason", "state", "verdict", "relation"}


def test_a_pods_reason_is_not_taken_for_one_of_ours():
    cell = cell_for("pods", {"reason": "Running"}, "reason")
    assert (cell.tone, cell.parts[0].href) == (None, None)


@pytest.mark.parametrize("table", TABLES.values(), ids=list(TABLES))
def test_brief_columns_exist_and_labels_differ(table):
    assert set(filter(None, table.brief.split(","))) <= table.by_name.keys()
    assert len({column.label for column in table.columns}) == len(table.columns)


def test_a_new_table_needs_only_its_declaration(monkeypatch, capsys):
    row = {"cluster_queue": "q", "lender": "all", "severity": "error", "idle_seconds": 60, "gpu": 2, "note": "x"}
    column = Columns()
    columns = (
        column.name("cluster_queue", "", None, link=Link("cluster_queue")),
        column.name("lender", "", None, label="Lent by", link=Link("cohort")),
        column.text("severity", "", None, tones={"error": "blocked"}),
        column.number("idle_seconds", "", None, "seconds"),
        column.number("gpu", "", None, brief=True),
        column.text("note", "", None),
    )
    brief = "cluster_queue,lender,severity,idle_seconds"
    monkeypatch.setitem(TABLES, "loans", Table("loans", "", columns, None, brief=brief))
    labels = ["ClusterQueue", "Lent by", "Severity", "Idle"]

    monkeypatch.setattr(layouts, "_tables", lambda: json.loads(table_reference.render_layouts()))
    RowPrinter("loans").print([{name: row[name] for name in brief.split(",")}])
    assert capsys.readouterr().out.splitlines()[0].split() == ["CLUSTER_QUEUE", "LENT_BY", "SEVERITY", "IDLE"]

    grid = section_of("", Answer("loans", [], [row]))
    queue, lender, severity, *_ = grid.rows[0]
    assert [heading.label for heading in grid.headings] == [*labels, "GPU"]
    assert [each.parts[0].href for each in (queue, lender)] == ["./cluster-queue?name=q", "./cohort?name=all"]
    assert severity.tone == "blocked"

    shown = properties_of(
        panels.table("", "", Query("loans"), [*map(Shown, brief.split(","))], width=24, empty="").body
    )
    assert [each["displayName"] for each in shown.values()] == labels
    assert shown["lender"]["links"][0]["url"].endswith("&var-cohort=${__value.raw}")
    assert colours(shown["severity"]) == {"error": "red"}


def test_a_page_goes_by_what_a_column_declares_and_not_by_its_name(monkeypatch):
    column = Columns()
    plain = [column.number(name, "", None) for name in ("pods", "idle_hours", "market_share", "rank")]
    declared = [
        column.number("size", "", None, place="last"),
        column.number("burnt", "", None, format="hours"),
        column.number("claim", "", None, format="share", smallest_first=True),
        column.number("cap", "", None, if_null=lambda _: "no cap", place="always"),
        column.text("would_preempt", "", None),
        column.text("victims", "", None, link=Link("qualified_job", many=True), place="first"),
    ]
    names = [each.name for each in (*plain, *declared)]
    monkeypatch.setitem(TABLES, "odd", Table("odd", "", (*plain, *declared), None, brief=",".join(names)))
    row = dict(zip(names, [1, 12.34, 2**63 - 1, 1, 1, 12.34, 2**63 - 1, None, "a/b", "a/b"], strict=True))

    grid = section_of("", Answer("odd", [], [row]))
    sorts = [heading.href.partition("sort=")[2] for heading in grid.headings]
    assert " ".join(sorts) == "victims would_preempt -pods -idle_hours -market_share -rank -burnt claim -cap -size"
    parts = {name: cell_for("odd", row, name).parts[0] for name in names}
    assert [parts[name].text for name in ("idle_hours", "burnt", "claim", "cap")] == [
        "12.34",
        "12.3",
        "infinite",
        "no cap",
    ]
    assert parts["market_share"].text != "infinite"
    assert (parts["would_preempt"].href, parts["victims"].href) == (None, "./why?namespace=a&job=b")


def test_a_heading_sorts_amounts_within_each_resource(zoo):
    grid = section_of("", Answer("quotas", [], zoo.rows("quotas")))
    (nominal,) = (heading for heading in grid.headings if heading.label == "Nominal")
    sort = nominal.href.partition("sort=")[2]
    rows = zoo.rows("quotas", sort=sort)
    assert rows[0]["nominal"] == max(row["nominal"] for row in rows if row["resource"] == rows[0]["resource"])
    assert rows[0]["is_gpu"]
    again = section_of("", Answer("quotas", [("sort", sort)], rows), keep=["sort"])
    assert [(heading.label, heading.order) for heading in again.headings if heading.order] == [
        ("Nominal", "descending")
    ]


def test_similar_names_are_a_column_and_only_for_a_name_that_is_not_found(zoo):
    assert zoo.why("backfil", "etl")["did_you_mean"] == "backfill"
    assert zoo.why("backfill", "etl")["did_you_mean"] is None
    assert zoo.why("zzzz", "etl")["did_you_mean"] is None
    assert zoo.why("backfil", "etl", tenant="other")["did_you_mean"] is None
