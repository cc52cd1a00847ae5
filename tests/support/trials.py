"""Random cohort trees in each of which one thing was done, with what Kueue then did: 0.19.2, unless the folder says.

Those marked `racy` depend on timing, and are left out.
"""

import json
import tempfile
from functools import cache
from pathlib import Path

from kueue_board.cli.manifest import read_manifests
from tests.support import recordings
from tests.support.scenes import Scene

FOLDER = Path(__file__).resolve().parent.parent / "trials"


def trials_of(kind: str) -> list[dict]:
    return [each for each in json.loads((FOLDER / kind / "expected.json").read_bytes())["trials"] if not each["racy"]]


@cache
def trial_scene(kind: str) -> Scene:
    return Scene.of(recordings.load(kind, FOLDER))


def dry_run_parameters(manifest: dict) -> dict:
    """As `kueue-board dry-run -f` sends them."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(manifest, file)
        file.flush()
        (read,), _ = read_manifests([Path(file.name)])
    return read.parameters
