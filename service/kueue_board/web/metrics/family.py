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
    """A metric's name, labels and help text."""

    short_name: str
    labels: tuple[str, ...]
    help: str
    type: Literal["gauge", "counter", "histogram", "untyped"] = "gauge"

    @property
    def name(self) -> str:
        return PREFIX + self.short_name


@dataclass(frozen=True)
class MetricFamily(Generic[Subject]):
    """A metric, and how to read its samples from a subject such as a queue's counts."""

    declared: Declaration
    read: Callable[[Subject], Iterable[Sample]]

    def text(self, subjects: Iterable[Subject]) -> Iterator[bytes]:
        """Yield the family in Prometheus's text format, a few lines at a time.

        prometheus-client's own writer takes several times as long.
        """
        declared = self.declared
        yield f"# HELP {declared.name} {declared.help}\n# TYPE {declared.name} {declared.type}\n".encode()
        lines = self._lines(subjects)
        while batch := "".join(islice(lines, _BATCH)):
            yield batch.encode(errors="replace")

    def _lines(self, subjects: Iterable[Subject]) -> Iterator[str]:
        labels = ",".join(f'{label}="%s"' for label in self.declared.labels)
        series = f"{self.declared.name}{{{labels}}}" if labels else self.declared.name
        template = f"{series} %r\n"
        for subject in subjects:
            for label_values, figure in self.read(subject):
                if figure is not None:
                    yield template % (*_escaped(label_values), +figure)  # The plus makes a number of a bool.


def _escaped(values: tuple[str, ...]) -> Iterable[str]:
    """Return label values with quotes and line breaks escaped. Objects in a file may have any name."""
    joined = "".join(values)
    if '"' in joined or "\\" in joined or "\n" in joined:
        return (value.translate(_ESCAPES) for value in values)
    return values
