"""A metric's declaration, which is the one source of its samples and of its line in the reference."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Literal, TypeVar

PREFIX = "kueue_board_"
_BATCH = 200
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

Subject = TypeVar("Subject")
Sample = tuple[tuple[str, ...], float | None]
"""The values of the labels, and the figure. None is unknown, and gives no series."""


@dataclass(frozen=True)
class Declaration:
    short_name: str
    labels: tuple[str, ...]
    help: str
    type: Literal["gauge", "counter", "histogram", "untyped"] = "gauge"

    @property
    def name(self) -> str:
        return PREFIX + self.short_name


@dataclass(frozen=True)
class MetricFamily(Generic[Subject]):
    declared: Declaration
    read: Callable[[Subject], Iterable[Sample]]

    def text(self, subjects: Iterable[Subject]) -> Iterator[bytes]:
        """The text format, a few lines at a time. prometheus-client's writer takes several times as long."""
        declared = self.declared
        labels = ",".join(f'{label}="%s"' for label in declared.labels)
        line = f"{declared.name}{{{labels}}} %r\n" if labels else f"{declared.name} %r\n"
        lines = (
            line % (*_escaped(values), +figure)  # The plus makes a number of a bool.
            for subject in subjects
            for values, figure in self.read(subject)
            if figure is not None
        )
        yield f"# HELP {declared.name} {declared.help}\n# TYPE {declared.name} {declared.type}\n".encode()
        while batch := "".join(islice(lines, _BATCH)):
            yield batch.encode(errors="replace")


def _escaped(values: tuple[str, ...]) -> Iterable[str]:
    """The API server allows no such names, but a file may hold anything."""
    joined = "".join(values)
    if '"' in joined or "\\" in joined or "\n" in joined:
        return (value.translate(_ESCAPES) for value in values)
    return values
