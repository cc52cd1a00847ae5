"""The dashboards, as the text of their files."""

import json
from dataclasses import replace

from dashboards.notices import kueue_notice
from dashboards.pages import capacity, cluster_queue, history, local_queue, overview, usage, why


def files() -> dict[str, str]:
    """Return each dashboard's JSON, by the name of its file."""
    texts = {}
    for module in (overview, cluster_queue, local_queue, why, capacity, usage, history):
        dashboard = module.dashboard()
        if module is not history:  # It needs Prometheus alone.
            dashboard = replace(dashboard, rows=[kueue_notice(), *dashboard.rows])
        texts[f"{dashboard.page}.json"] = json.dumps(dashboard.to_json(), indent=1, ensure_ascii=False) + "\n"
    return texts
