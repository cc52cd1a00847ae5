"""Objects whose text would run as markup if a page let it."""

from tests.support import scenes

MARKUP = """"'></title><blink onblink=1>&amp;{{7*7}}</blink>"""
_FREE_TEXT = ("message", "description", "controllerName", "cohortName")


def with_markup(objects):
    """Every name is changed wherever it stands, so that the objects still refer to each other."""
    names = {each["metadata"]["name"] for each in objects}

    def changed(value, key=None):
        if isinstance(value, dict):
            extra = {"user": MARKUP} if key in ("labels", "nodeLabels") else {}
            return {inner: changed(each, inner) for inner, each in value.items()} | extra
        if isinstance(value, list):
            return [changed(each, key) for each in value]
        return value + MARKUP if isinstance(value, str) and (value in names or key in _FREE_TEXT) else value

    placed = scenes.admitted("placed", {"cpu": "1"})
    placement = {"levels": [MARKUP], "domains": [{"values": [MARKUP], "count": 1}]}
    placed["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] = placement
    return [*changed(objects), placed, scenes.flavor(), *scenes.multikueue("fleet", {MARKUP: MARKUP})]
