"""The six dashboards, as the text of their files."""

import json

from dashboards.pages import capacity, cluster_queue, history, local_queue, overview, why


def files() -> dict[str, str]:
    dashboards = [module.dashboard() for module in (overview, cluster_queue, local_queue, why, capacity, history)]
    return {f"{each.page}.json": json.dumps(each.to_json(), indent=2, ensure_ascii=False) + "\n" for each in dashboards}
