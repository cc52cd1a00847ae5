"""The usual views of a table, one click away."""

from collections.abc import Iterator, Mapping

from ...model.times import format_time
from ...tables.declare import label_of
from .context import PageContext
from .links import href
from .navigation import Tab

_DAY = 86_400
_RANGES = {"Today": 1, "7 days": 7, "30 days": 30}
_GROUPS = {
    "usage": ("namespace", "user", "cluster_queue", "local_queue", "flavor"),
    "summary": ("reason", "namespace", "user", "cluster_queue", "priority_class"),
}


def _choices(table: str, now: int) -> Iterator[tuple[str, str, Mapping[str, str | None]]]:
    """A title, a parameter, and its values by label. None is the default."""
    if table in _GROUPS:
        default = {"Namespace": None} if table == "usage" else {"Total": None}
        yield "By", "group_by", {**default, **{label_of(name): name for name in _GROUPS[table]}, **default}
    if table in ("usage", "timeline"):
        midnight = now // _DAY * _DAY + _DAY
        starts = {label: format_time(midnight - days * _DAY) for label, days in _RANGES.items()}
        yield "Range", "from", {"All": None, **starts}
    if table in ("capacity", "domains"):
        yield "Show", "is_gpu", {"All resources": None, "GPUs": "true"}


def shortcuts(table: str, page_context: PageContext) -> list[tuple[str, list[Tab]]]:
    def tab(key: str, label: str, value: str | None) -> Tab:
        changes = {key: value, "offset": None, **({"to": None} if key == "from" else {})}
        return Tab(label, href(table, page_context.pairs, **changes), page_context.given(key) == (value or ""))

    return [
        (title, [tab(key, *each) for each in values.items()])
        for title, key, values in _choices(table, page_context.now)
    ]
