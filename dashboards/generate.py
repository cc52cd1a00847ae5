"""The dashboards, as the text of their files."""

import json
import re
from dataclasses import replace

from dashboards import Json
from dashboards.notices import kueue_notice
from dashboards.pages import capacity, cluster_queue, history, local_queue, overview, usage, why

_FLAT_OBJECT = re.compile(r"\{\n(?:.*[^{\[\n]\n)+? *\}")
"""In indented JSON, an object none of whose lines opens another object or a list."""


def files() -> dict[str, str]:
    """Return each dashboard's JSON, by the name of its file."""
    texts = {}
    for module in (overview, cluster_queue, local_queue, why, capacity, usage, history):
        dashboard = module.dashboard()
        if module is not history:  # It needs Prometheus alone.
            dashboard = replace(dashboard, rows=[kueue_notice(), *dashboard.rows])
        texts[f"{dashboard.page}.json"] = _as_text(dashboard.to_json())
    return texts


def _as_text(dashboard: Json) -> str:
    """Return indented JSON with each flat object on one line, so that `kubectl apply` takes it in a ConfigMap."""
    indented = json.dumps(dashboard, indent=1, ensure_ascii=False)
    return _FLAT_OBJECT.sub(lambda found: json.dumps(json.loads(found[0]), ensure_ascii=False), indented) + "\n"
