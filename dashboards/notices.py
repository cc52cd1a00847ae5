"""Panels that say when a table is cut, stale, incomplete or unreadable. Infinity shows none of that by itself."""

from dashboards import Json, styles
from dashboards.layout import Panel, PanelRow
from dashboards.queries import INFINITY, Query
from kueue_board.wording.health import NOT_WORKING, NOTICE

UNREADABLE = "Could not be read: see Sources on the Overview"
# Grafana would show its own "No data" in place of an empty text.
_BLANK = " "
# In two lines of small type, on a laptop's screen.
_LETTERS_PER_COLUMN = 14


def unanswered(query: Query) -> str:
    """Return what to say when the query fails. Infinity does not pass on the service's own words."""
    return query.refused or UNREADABLE


def caption(query: Query, width: int) -> Json:
    """Return the line under a table, which is blank while all is well."""
    fields: dict[str, Json] = {"warning": {"noValue": _BLANK, "color": styles.fixed(styles.HELD)}}
    if not query.top:
        fields["total"] = {
            "unit": f"suffix: rows match; only the first {query.limit} are shown",
            "decimals": 0,
            "color": styles.fixed(styles.HELD),
            "mappings": [styles.in_place_of(0, query.limit, _BLANK)],
        }
    most_letters = width * _LETTERS_PER_COLUMN // len(fields)
    too_long = {"pattern": rf"([\s\S]{{{most_letters}}})[\s\S]+", "result": {"text": "$1…"}}
    fields["warning"]["mappings"] = [{"type": "regex", "options": too_long}]
    about = "Says when the table above is cut, stale or incomplete, or could not be read."
    return _on_meta("", about, query, fields) | {"transparent": True, "options": styles.stat_options(12, named=False)}


def kueue_notice() -> PanelRow:
    """Return the top line of a dashboard, which says when Kueue is not working, and when the caller is a tenant."""
    notice = {"text": f"{NOTICE} See Problems on the Overview.", "color": styles.NEEDS_A_PERSON}
    mappings = [
        {"type": "regex", "options": {"pattern": rf"^{NOT_WORKING}[\s\S]*", "result": notice}},
        {"type": "regex", "options": {"pattern": r"[\s\S]+", "result": {"text": _BLANK}}},
    ]
    fields = {"warning": {"noValue": _BLANK, "mappings": mappings}}
    body = _on_meta("", "Says when Kueue is not working.", Query("summary"), fields)
    body |= {"transparent": True, "options": styles.stat_options(16, named=False)}
    return PanelRow(1, [Panel(body, width=17), _scope_notice(width=7)])


def _scope_notice(*, width: int) -> Panel:
    """Return a panel that is blank unless the dashboard lists and counts only a tenant's own part."""
    words = {"all": _BLANK, "yours": "Only yours are listed and counted"}
    style = styles.by_value(dict.fromkeys(words, styles.ON_ITS_WAY), words)
    body = {
        "type": "stat",
        "title": "",
        "description": "A tenant sees its own Jobs and the queues that they use. Reserved quota covers every team.",
        "datasource": INFINITY,
        "targets": [Query("summary", limit=1).target(["scope"])],
        "transformations": [{"id": "organize", "options": {"indexByName": {"scope": 0}}}],
        "fieldConfig": {"defaults": {"noValue": _BLANK}, "overrides": [styles.override("byName", "scope", style)]},
        "transparent": True,
        "options": styles.stat_options(16, named=False),
    }
    return Panel(body, width)


def freshness(query: Query, *, width: int) -> Panel:
    """Return a panel that says whether the query's answer is fresh and complete."""
    whole = {"type": "special", "options": {"match": "null", "result": {"text": "Complete", "color": styles.FINE}}}
    partial = {"type": "regex", "options": {"pattern": r"[\s\S]+", "result": {"text": "Partial", "color": styles.HELD}}}
    age = styles.by_value({"false": styles.FINE, "true": styles.NEEDS_A_PERSON}, {"false": "Fresh", "true": "Stale"})
    fields = {
        "stale": {"displayName": "Age", **age},
        "warning": {"displayName": "Coverage", "mappings": [whole, partial]},
    }
    about = (
        "Stale: kueue-board has lost touch with Kubernetes and shows what it last saw. Partial: something could not "
        "be read. Sources on the Overview says what, and how to mend it."
    )
    return Panel(_on_meta("Data", about, query, fields) | {"options": styles.stat_options(22, named=True)}, width)


def _on_meta(title: str, about: str, query: Query, fields: dict[str, Json]) -> Json:
    """Return a panel that shows these fields of a reply's `meta`, each with its properties."""
    return {
        "type": "stat",
        "title": title,
        "description": about,
        "datasource": INFINITY,
        "targets": [query.meta_target(*fields)],
        "fieldConfig": {
            # Every good reply has a `meta`, so no data can only mean a failed request.
            "defaults": {"noValue": unanswered(query), "color": styles.fixed(styles.NEEDS_A_PERSON)},
            "overrides": [styles.override("byName", name, properties) for name, properties in fields.items()],
        },
    }
