"""The dashboards, as the text of their files."""

import json

from dashboards.pages import capacity, cluster_queue, history, local_queue, overview, usage, why


def files() -> dict[str, str]:
    pages = (overview, cluster_queue, local_queue, why, capacity, usage, history)
    dashboards = [module.dashboard() for module in pages]
    return {f"{each.page}.json": json.dumps(each.to_json(), indent=1, ensure_ascii=False) + "\n" for each in dashboards}
