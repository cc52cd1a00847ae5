"""Names as kubectl prints and takes them: `job.batch/train`, `jobs/train`."""

from . import kinds

_UNWATCHED = ("Deployment", "StatefulSet", "CronJob", "PodGroup")


def _kinds_by_spelling() -> dict[str, str]:
    """Return each kind's name by its singular and its plural, in lower case."""
    plurals = {name: f"{name.lower()}s" for name in _UNWATCHED}
    plurals.update({kind.name: kind.plural for kind in kinds.WATCHED})
    names = {}
    for name, plural in plurals.items():
        names[name.lower()] = name
        names[plural] = name
    return names


_KINDS_BY_SPELLING = _kinds_by_spelling()


def split_kind(text: str) -> tuple[str | None, str]:
    """Return the kind and the name in text such as `job.batch/train`.

    Text that does not begin with a known kind, such as `nvidia.com/gpu`, is all name.
    """
    prefix, _, name = text.partition("/")
    spelling, _, _group = prefix.partition(".")
    kind = _KINDS_BY_SPELLING.get(spelling.lower())
    if kind and name:
        return kind, name
    return None, text
