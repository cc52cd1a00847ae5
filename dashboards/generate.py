"""The six dashboards, as the text of their files."""

import json

from dashboards.boards import capacity, cluster_queue, history, local_queue, overview, why


def files() -> dict[str, str]:
    boards = [module.board() for module in (overview, cluster_queue, local_queue, why, capacity, history)]
    return {f"{board.page}.json": json.dumps(board.to_json(), indent=2, ensure_ascii=False) + "\n" for board in boards}
