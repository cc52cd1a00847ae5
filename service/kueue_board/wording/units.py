"""Amounts, durations and lists as people say them."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from heapq import nsmallest

from ..model.quantity import is_bytes

_BINARY = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_SPANS = ((86_400, "d"), (3_600, "h"), (60, "min"), (1, "s"))
_MOST_CANDIDATES = 300


def decimal(value: float, places: int = 3) -> str:
    return f"{value:,.{places}f}".rstrip("0").rstrip(".")


def size(value: float) -> str:
    power = next((power for power in range(len(_BINARY) - 1, 0, -1) if abs(value) >= 1024**power), 0)
    return f"{decimal(value / 1024**power, 2)} {_BINARY[power]}"


def figure(resource: str, amount: float) -> str:
    """An amount without the resource's name."""
    if is_bytes(resource):
        return size(amount) if amount else "0"
    return decimal(amount / 1000 if resource == "cpu" else amount)


def quantity(resource: str, amount: int) -> str:
    shown = figure(resource, amount)
    if is_bytes(resource):
        return f"{shown} of {resource}"
    noun = "GPU" if resource.endswith("/gpu") else {"cpu": "CPU", "pods": "Pod"}.get(resource)
    return f"{shown} {noun}{'' if shown == '1' else 's'}" if noun else f"{shown} of {resource}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """The two largest units: `45 s`, `3 min 20 s`, `2 d 4 h`."""
    left = round(seconds)
    parts: list[tuple[int, str]] = []
    for span, unit in _SPANS:
        if left >= span or parts:
            parts.append((left // span, unit))
            left %= span
    return " ".join(f"{number} {unit}" for number, unit in parts[:2] if number) or "0 s"


def listing(names: Iterable[str], most: int = 5, last: str = "and") -> str:
    items = list(names)
    if len(items) > most:
        items[most:] = [f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def flavor_names(names: Collection[str]) -> str:
    """A bare name, such as `general`, would read as a word of the sentence."""
    if all("flavor" in name for name in names):
        return listing(names)
    return f"{'flavor' if len(names) == 1 else 'flavors'} {listing(names)}"


def near_names(name: str, among: Iterable[str]) -> list[str]:
    name, candidates = name[:253].lower(), list(among)
    containing = nsmallest(3, {each for each in candidates if name in each})
    if len(candidates) > _MOST_CANDIDATES:
        candidates = _with_most_pieces(name, candidates)
    return list(dict.fromkeys((*get_close_matches(name, {*candidates}), *containing)))[:3]


def _with_most_pieces(name: str, names: list[str]) -> list[str]:
    """Comparing with each of 100,000 would take seconds. A common piece narrows them, and a rare one picks its own."""
    pieces = [name[start : start + 3] for start in range(0, len(name), max(2, len(name) // 8))]
    picked: list[str] = []
    for piece in pieces:
        having = [each for each in names if piece in each]
        if len(having) > _MOST_CANDIDATES:
            names = having
        else:
            picked += having
    pool = {*picked, *names[:_MOST_CANDIDATES]}
    return nsmallest(_MOST_CANDIDATES, pool, key=lambda each: (-sum(piece in each for piece in pieces), each))


def did_you_mean(name: str, among: Iterable[str]) -> str:
    near = near_names(name, among)
    return f" Did you mean {listing(near, last='or')}?" if near else ""
