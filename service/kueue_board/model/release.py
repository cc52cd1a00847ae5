"""Which release of Kueue runs, as far as that is known."""

from typing import NamedTuple

LAST_PATCH = 999
"""Stands for a minor release's latest patch, whichever that is."""


class Version(NamedTuple):
    """A release's number."""

    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        if self.patch == LAST_PATCH:
            return f"{self.major}.{self.minor}"
        return f"{self.major}.{self.minor}.{self.patch}"


class Release(NamedTuple):
    """The releases that may be running. Both ends are included, and are equal where the release is known."""

    oldest: Version
    newest: Version
    assumed: bool = False
    """Nothing tells the release, so what Kueue has written on an object outranks it."""
    command_line_gates: tuple[tuple[str, bool], ...] | None = None
    """The feature gates among Kueue's arguments, or None where those cannot be read."""

    def __str__(self) -> str:
        if self.oldest == self.newest:
            return str(self.oldest)
        first = self.oldest if self.oldest.patch else self.oldest._replace(patch=LAST_PATCH)
        if first == self.newest:
            return str(first)
        return f"{first} to {self.newest}"


def minor_releases(first: int, last: int) -> Release:
    """Return the range of all patches from 0.`first` to 0.`last`."""
    return Release(Version(0, first, 0), Version(0, last, LAST_PATCH))


ASSUMED_RELEASE = Release(Version(0, 19, 2), Version(0, 19, 2), assumed=True)
"""That of objects of v1beta2 which tell no more."""
BEFORE_V1BETA2 = minor_releases(11, 14)
