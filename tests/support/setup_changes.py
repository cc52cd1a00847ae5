"""Every small mistake in every field of a sound set-up, and what a real API server says to each.

The tests' own API server has no schemas, so the verdicts are recorded. To record them again, against a cluster that
runs Kueue with its webhooks (nothing is created):

    kubectl proxy &
    python -m tests.support.setup_changes http://127.0.0.1:8001
"""

import copy
import json
import sys
from pathlib import Path

import httpx
import yaml

from tests.support import kinds

FOLDER = Path(__file__).resolve().parent.parent / "setups"
SOUND = FOLDER / "every-field.yaml"
VERDICTS = FOLDER / "verdicts.json"
_REMOVED = object()


def sound_objects() -> list[dict]:
    return json.loads(json.dumps(list(yaml.safe_load_all(SOUND.read_text()))))


def title(item: dict) -> str:
    return f"{item['apiVersion'].partition('/')[2]} {item['kind']} {item['metadata']['name']}"


def changes(item: dict):
    """Yield the name of each mistake, with a copy of the object that has it."""
    for path, value in _members(item):
        if path in (("apiVersion",), ("kind",), ("metadata", "namespace")):
            continue  # They decide where the object is sent.
        place = ".".join(map(str, path))
        key = path[-1]
        if isinstance(key, str):
            misspelt = (*path[:-1], key[:-2] + key[-1] + key[-2] + "x")
            yield f"{place} misspelt", _with(_with(item, path, _REMOVED), misspelt, value)
            yield f"{place} removed", _with(item, path, _REMOVED)
        for name, other in _other_values(value).items():
            yield f"{place} {name}", _with(item, path, other)


def _members(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        yield (*path, key), member
        yield from _members(member, (*path, key))


def _other_values(value) -> dict:
    if isinstance(value, dict):
        return {"null": None, "empty": {}, "list": [value], "nine-more": value | {f"k{n}": "v" for n in range(9)}}
    if isinstance(value, list):
        others = {"null": None, "empty": [], "unlisted": value[0], "repeated": [*value, value[0]]}
        return others | {f"{count}-entries": _many(value[0], count) for count in (8, 9, 16, 17, 20, 21, 64, 65, 101)}
    others = {"null": None, "empty": "", "number": 7, "fraction": 0.5, "boolean": True, "word": "Always"}
    if isinstance(value, str):
        return others | {"spaced": "a b", "64-long": "a" * 64, "254-long": "a" * 254, "3000-long": "a" * 3000}
    return others | {"quoted": str(value), "negative": -1, "huge": 2**31}


def _many(entry, count):
    """Return the entry, and copies of it with other names."""
    if isinstance(entry, str):
        return [entry, *(f"{entry}{n}" for n in range(1, count))]
    key = next((key for key in ("name", "key", "nodeLabel") if key in entry), None)
    return [entry, *(entry | ({key: f"{entry[key]}{n}"} if key else {}) for n in range(1, count))]


def _with(item, path, value):
    changed = copy.deepcopy(item)
    parent = changed
    for key in path[:-1]:
        parent = parent[key]
    if value is _REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return changed


def record(url: str) -> None:
    """Write down, for each object, how many mistakes were tried and which of them the API server accepted."""
    verdicts = {}
    with httpx.Client(base_url=url, params={"dryRun": "All", "fieldValidation": "Strict"}, trust_env=False) as http:
        for item in sound_objects():
            path = kinds.collection_path(item)
            http.post(path, json=item).raise_for_status()
            accepted: dict[str, str] = {}
            tried = list(changes(item))
            for name, changed in tried:
                reply = http.post(path, json=changed)
                assert reply.status_code in (201, 400, 403, 422, 500), reply.text
                assert "failed calling webhook" not in reply.text, reply.text
                if reply.is_success:
                    place, _, mistake = name.rpartition(" ")
                    accepted[place] = f"{accepted.get(place, '')} {mistake}".strip()
            verdicts[title(item)] = {"tried": len(tried), "accepted": accepted}
    VERDICTS.write_text(json.dumps(verdicts, indent=1) + "\n")


if __name__ == "__main__":
    record(sys.argv[1])
