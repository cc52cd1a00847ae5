import json

import pytest

from tests.support import recordings
from tests.web.pages import side_by_side
from tests.web.pages.markup import with_markup


@pytest.fixture(scope="module")
def demo(module_serve, tmp_path_factory):
    """Recordings, which have more reasons and fewer Jobs than `kueue-board demo`."""
    path = tmp_path_factory.mktemp("recordings") / "objects.json"
    path.write_text(json.dumps({"kind": "List", "items": side_by_side.objects()}))
    return module_serve("--from-file", path, "--now", side_by_side.NOW)


@pytest.fixture
def serve_objects(serve, tmp_path):
    def start(*objects):
        (tmp_path / "objects.json").write_text(json.dumps({"kind": "List", "items": objects}))
        return serve("--from-file", tmp_path / "objects.json")

    return start


@pytest.fixture(scope="module")
def marked_up(module_serve, tmp_path_factory):
    """The zoo, with markup in every name, label and message."""
    path = tmp_path_factory.mktemp("markup") / "objects.json"
    path.write_text(json.dumps({"kind": "List", "items": with_markup(recordings.load("zoo-v0.19.2").objects)}))
    return module_serve("--from-file", path, "--user-label", "user")
