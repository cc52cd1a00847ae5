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


def _serving_objects(serve, folder):
    def start(*objects):
        (folder / "objects.json").write_text(json.dumps({"kind": "List", "items": objects}))
        return serve("--from-file", folder / "objects.json")

    return start


@pytest.fixture
def serve_objects(serve, tmp_path):
    return _serving_objects(serve, tmp_path)


@pytest.fixture(scope="module")
def module_serve_objects(module_serve, tmp_path_factory):
    return _serving_objects(module_serve, tmp_path_factory.mktemp("objects"))


@pytest.fixture(scope="module")
def marked_up(module_serve, tmp_path_factory):
    """The zoo, with markup in every name, label and message."""
    path = tmp_path_factory.mktemp("markup") / "objects.json"
    path.write_text(json.dumps({"kind": "List", "items": with_markup(recordings.load("zoo-v0.19.2").objects)}))
    return module_serve("--from-file", path, "--user-label", "user")
