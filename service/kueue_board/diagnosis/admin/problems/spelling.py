"""Names that are one typing mistake apart, found without comparing each with every other."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

_SERIAL = re.compile(r"\d+|(?<![a-z])[a-z]{1,3}(?![a-z])")


def _patterns(name: str) -> Iterator[str]:
    """Two names share one if a letter was added, left out, replaced, or swapped with the next."""
    for at in range(len(name) + 1):
        yield f"{name[:at]}?{name[at:]}"
        yield f"{name[:at]}?{name[at + 1 :]}"
        yield f"{name[:at]}{sorted(name[at : at + 2])}{name[at + 2 :]}"


class SimilarNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = names

    @cached_property
    def _index(self) -> dict[str, list[tuple[str, str]]]:
        index: dict[str, list[tuple[str, str]]] = {}
        for name in self._names:
            entry = name, _SERIAL.sub("#", name)
            for pattern in _patterns(name.lower()):
                index.setdefault(pattern, []).append(entry)
        return index

    def to(self, *names: str) -> tuple[str, ...]:
        """Members of a series, such as team-a and team-b, or cpu and gpu, are not mistakes for each other."""
        found = set()
        for name in names:
            series = _SERIAL.sub("#", name)
            for pattern in _patterns(name.lower()):
                found |= {other for other, its_series in self._index.get(pattern, ()) if its_series != series}
        return tuple(sorted(found))
