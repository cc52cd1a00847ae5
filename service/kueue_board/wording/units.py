"""Amounts, durations and lists as people say them, and the names that a mistyped one may have meant."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from heapq import nsmallest

from ..model.quantity import is_bytes

_BINARY_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_SECONDS_IN = {"d": 86_400, "h": 3_600, "min": 60, "s": 1}
_RESOURCE_NOUNS = {"cpu": "CPU", "pods": "Pod"}
_LONGEST_NAME = 253
_MOST_SUGGESTIONS = 3
_MOST_CANDIDATES = 300


def decimal(value: float, places: int = 3) -> str:
    """Return a number with thousands separators and no trailing zeros."""
    return f"{value:,.{places}f}".rstrip("0").rstrip(".")


def size(value: float) -> str:
    """Return a number of bytes in the largest binary unit that it fills: `1.5 GiB`."""
    power = len(_BINARY_UNITS) - 1
    while power > 0 and abs(value) < 1024**power:
        power -= 1
    return f"{decimal(value / 1024**power, 2)} {_BINARY_UNITS[power]}"


def figure(resource: str, amount: float) -> str:
    """Return an amount without the resource's name. CPU is given in millicores and shown in cores."""
    if is_bytes(resource):
        return size(amount) if amount else "0"
    if resource == "cpu":
        return decimal(amount / 1000)
    return decimal(amount)


def quantity(resource: str, amount: int) -> str:
    """Return an amount with the resource's name: `2 GPUs`, `600 MiB of memory`."""
    number = figure(resource, amount)
    noun = "GPU" if resource.endswith("/gpu") else _RESOURCE_NOUNS.get(resource)
    if noun is None or is_bytes(resource):
        return f"{number} of {resource}"
    return f"1 {noun}" if number == "1" else f"{number} {noun}s"


def counted(number: int, noun: str) -> str:
    """Return `1 Pod` or `1,200 Pods`."""
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"


def is_or_are(number: int) -> str:
    return "is" if number == 1 else "are"


def capitalized(phrase: str) -> str:
    """Return a phrase as the start of a sentence. Unlike `str.capitalize`, this keeps the capitals within it."""
    return phrase[:1].upper() + phrase[1:]


def duration(seconds: float) -> str:
    """Return a duration in its largest unit and the next: `45 s`, `3 min 20 s`, `2 d 4 h`."""
    remainder = round(seconds)
    parts: list[tuple[int, str]] = []
    for unit, unit_seconds in _SECONDS_IN.items():
        if parts or remainder >= unit_seconds:
            number, remainder = divmod(remainder, unit_seconds)
            parts.append((number, unit))
    text = " ".join(f"{number} {unit}" for number, unit in parts[:2] if number)
    return text or "0 s"


def listing(names: Iterable[str], most: int = 5, last: str = "and") -> str:
    """Return `a, b and c`, or `a, b and 7 more` where there are more than `most`."""
    items = list(names)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    if len(items) <= 1:
        return "".join(items)
    return f"{', '.join(items[:-1])} {last} {items[-1]}"


def flavor_names(names: Collection[str]) -> str:
    """Return `flavor a` or `flavors a and b`, as a bare name such as `general` would read as an ordinary word."""
    if all("flavor" in name for name in names):
        return listing(names)
    noun = "flavor" if len(names) == 1 else "flavors"
    return f"{noun} {listing(names)}"


def did_you_mean(name: str, among: Iterable[str]) -> str:
    """Return a note that suggests the names near to this one, if there are any."""
    return suggestion_note(near_names(name, among))


def suggestion_note(names: Sequence[str], most: int = 5) -> str:
    return f" Did you mean {listing(names, most, last='or')}?" if names else ""


def near_names(name: str, among: Iterable[str]) -> list[str]:
    """Return up to three names that may have been meant: those spelled alike, and then those that contain it."""
    name = name[:_LONGEST_NAME].lower()
    candidates = list(among)
    containing = nsmallest(_MOST_SUGGESTIONS, {candidate for candidate in candidates if name in candidate})
    if len(candidates) > _MOST_CANDIDATES:
        candidates = _shortlist(name, candidates)
    spelled_alike = get_close_matches(name, set(candidates))
    suggestions = list(dict.fromkeys(spelled_alike + containing))
    return suggestions[:_MOST_SUGGESTIONS]


def _shortlist(name: str, candidates: list[str]) -> list[str]:
    """Return the candidates that share the most trigrams with the name, as comparing 100,000 would take seconds.

    A common trigram narrows the candidates, and a rare one puts all that have it on the list.
    """
    stride = max(2, len(name) // 8)
    trigrams = [name[start : start + 3] for start in range(0, len(name), stride)]
    shortlist: set[str] = set()
    for trigram in trigrams:
        matches = [candidate for candidate in candidates if trigram in candidate]
        if len(matches) > _MOST_CANDIDATES:
            candidates = matches
        else:
            shortlist.update(matches)
    shortlist.update(candidates[:_MOST_CANDIDATES])

    def most_shared_first(candidate: str) -> tuple[int, str]:
        shared = sum(trigram in candidate for trigram in trigrams)
        return -shared, candidate

    return nsmallest(_MOST_CANDIDATES, shortlist, key=most_shared_first)
