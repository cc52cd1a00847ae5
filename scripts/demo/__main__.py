import gzip
import json
from pathlib import Path

from kueue_board.model.times import format_time
from kueue_board.sources.snapshot_format import FORMAT, HEADER

from .cluster import NOW
from .objects import objects
from .week import Week

TARGET = Path(__file__).resolve().parents[2] / "service/kueue_board/sources/demo.json.gz"
SEED = 2
"""One whose week ends with all that tests/test_demo.py looks for."""


def render(seed: int = SEED) -> bytes:
    header = {"format": FORMAT, "time": format_time(NOW)}
    document = {"apiVersion": "v1", "kind": "List", HEADER: header, "items": list(objects(Week(seed)))}
    return json.dumps(document, separators=(",", ":")).encode()


if __name__ == "__main__":
    TARGET.write_bytes(gzip.compress(render(), mtime=0))
