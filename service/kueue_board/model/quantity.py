"""Kubernetes quantities, in exact arithmetic.

Two integer scales are used. *Nanos* (billionths) are what Kubernetes adds up inside a Pod. An *amount* is what
Kueue counts: millicores for `cpu` and whole units for everything else, rounded up.
"""

import re
from fractions import Fraction

from .caches import cached_if_short
from .errors import MalformedError, excerpt

NANO = 10**9
_LARGEST = (2**63 - 1) * NANO
_EXACT_IN_JSON = 2**53
_SUFFIXES = {
    "": Fraction(1),
    **{suffix: Fraction(1, 1000**power) for power, suffix in enumerate("mun", 1)},
    **{suffix: Fraction(1000**power) for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{suffix}i": Fraction(1024**power) for power, suffix in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,64}(?:\.[0-9]{0,64})?|\.[0-9]{1,64}))(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE])?)"
)
_SIZE = re.compile(r"([0-9]{1,16}(?:\.[0-9]{1,16})?) *([KMGTP])i?B?", re.IGNORECASE | re.ASCII)
"""A size as people write it, such as 16GB."""


def parse_nanos(value: object) -> int:
    """Read a quantity. None that Kueue counts may be negative."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise MalformedError(f"{excerpt(value)} is not a quantity")
    return _parse(str(value))


@cached_if_short
def _parse(text: str) -> int:
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        size = _SIZE.fullmatch(text.strip())
        offer = f"; did you mean {size[1]}{size[2].upper()}i?" if size else ""
        raise MalformedError(f"{excerpt(text)} is not a quantity{offer}")
    number, exponent, suffix = match.groups()
    exact = Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _SUFFIXES[suffix or ""]) * NANO
    if exact < 0:
        raise MalformedError(f"{excerpt(text)} is a negative quantity")
    return min(-(-exact.numerator // exact.denominator), _LARGEST)


def to_amount(resource: str, nanos: int) -> int:
    return -(-nanos // (NANO // 1000 if resource == "cpu" else NANO))


def to_nanos(resource: str, amount: int) -> int:
    return amount * (NANO // 1000 if resource == "cpu" else NANO)


def parse_amount(resource: str, value: object) -> int:
    return to_amount(resource, parse_nanos(value))


def base_units(resource: str, amount: int | None) -> float | None:
    """Cores, bytes or a count, as a number that JSON carries."""
    if amount is None:
        return None
    if resource == "cpu":
        if amount % 1000:
            return amount / 1000
        amount //= 1000
    return amount if abs(amount) <= _EXACT_IN_JSON else float(amount)


def is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage", "storage") or resource.startswith("hugepages-")


def is_extended(resource: str) -> bool:
    domain, slash, _ = resource.partition("/")
    return bool(slash) and domain != "kubernetes.io" and not domain.endswith(".kubernetes.io")


def quantity_text(resource: str, amount: int) -> str:
    """As a manifest would have it."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    suffixes = ("Ti", "Gi", "Mi", "Ki") if is_bytes(resource) and amount else ()
    suffix = next((each for each in suffixes if amount % _SUFFIXES[each] == 0), "")
    return f"{amount // _SUFFIXES[suffix]}{suffix}"
