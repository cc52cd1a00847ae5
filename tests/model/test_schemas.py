"""A list from the API server is decoded without the fields that no reader looks at."""

from typing import Any, get_args, is_typeddict

import orjson
import pytest

from kueue_board.model import kinds, pod_set
from kueue_board.model.store import Store
from kueue_board.sources.kube.decoding import decode
from tests.support import recordings
from tests.support.scenes import workload

WITH_SCHEMA = [kind for kind in kinds.ALL if kind.schema]


@pytest.fixture(scope="module")
def objects():
    return [item for name in ("zoo-v0.11.4", "zoo-v0.19.2", "gpus-v0.19.2") for item in recordings.load(name).objects]


class Forgetful(dict):
    """So that every pod set is read."""

    def __setitem__(self, key, value):
        pass


def spied(value, schema, unnamed: set):
    """The value, noting each field that is asked for and that the schema does not name."""

    class Spy(dict):
        def get(self, key, default=None):
            unnamed.update({key} - schema.__annotations__.keys())
            return super().get(key, default)

    if isinstance(value, list) and schema is not Any:
        return [spied(each, get_args(schema)[0], unnamed) for each in value]
    if isinstance(value, dict) and is_typeddict(schema):
        return Spy({key: spied(each, schema.__annotations__.get(key, Any), unnamed) for key, each in value.items()})
    return value


@pytest.mark.parametrize("kind", WITH_SCHEMA, ids=lambda kind: kind.source)
def test_a_schema_names_every_field_that_is_read(kind, objects, monkeypatch):
    monkeypatch.setattr(pod_set, "_recent_shapes", Forgetful())
    store, unnamed = Store(("user",)), set()
    items = [item for item in objects if item["kind"] == kind.name]
    assert items
    for item in items:
        fewer = decode(orjson.dumps(item), kind.schema)
        assert "managedFields" not in fewer["metadata"]
        assert store.parse(kind, fewer) == store.parse(kind, spied(item, kind.schema, unnamed))
    assert not unnamed


@pytest.mark.parametrize(
    ("pod_sets", "fault"),
    [("three", "podSets must be a list, not 'three'"), ([{"template": 3}], "template must be a mapping, not 3")],
)
def test_an_object_that_does_not_match_its_schema_gets_its_readers_error(pod_sets, fault):
    item = workload("a", {"cpu": 1})
    item["spec"]["podSets"] = pod_sets
    parsed = Store().parse(kinds.WORKLOADS, decode(orjson.dumps(item), kinds.WORKLOADS.schema))
    assert (parsed.name, parsed.fault.message) == ("wl-a", fault)
