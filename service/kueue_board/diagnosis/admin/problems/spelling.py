"""Names that are one typing mistake apart, found without comparing each with every other."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

_SERIAL = re.compile(r"\d+|(?<![a-z])[a-z]{1,3}(?![a-z])")
"""A number or a word of up to three letters, which tells the members of a series apart."""


def _patterns(name: str) -> Iterator[str]:
    """Yield keys of which two names share one if a letter was added, left out, replaced, or swapped with the next."""
    for index in range(len(name) + 1):
        before = name[:index]
        yield f"{before}?{name[index:]}"
        yield f"{before}?{name[index + 1 :]}"
        yield f"{before}{sorted(name[index : index + 2])}{name[index + 2 :]}"


class SimilarNames:
    """An index of names, which is built when it is first asked."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = names

    @cached_property
    def _index(self) -> dict[str, list[tuple[str, str]]]:
        """By pattern, each name that has it and that name's series."""
        index: dict[str, list[tuple[str, str]]] = {}
        for name in self._names:
            entry = name, _SERIAL.sub("#", name)
            for pattern in _patterns(name.lower()):
                index.setdefault(pattern, []).append(entry)
        return index

    def to(self, *names: str) -> tuple[str, ...]:
        """Return the names that are one mistake from any of these.

        Members of a series, such as team-a and team-b, or cpu and gpu, are not mistakes for each other.
        """
        similar = set()
        for name in names:
            series = _SERIAL.sub("#", name)
            for pattern in _patterns(name.lower()):
                similar |= {other for other, its_series in self._index.get(pattern, ()) if its_series != series}
        return tuple(sorted(similar))
