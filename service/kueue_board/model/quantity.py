"""Kubernetes quantities, in exact arithmetic.

Two integer scales are used. *Nanos* (billionths) are what Kubernetes adds up inside a Pod. An *amount* is what
Kueue counts: millicores for `cpu` and whole units for everything else, rounded up.
"""

import math
import re
from fractions import Fraction

from .caches import cached_if_short
from .errors import MalformedError, excerpt

NANO = 10**9
_NANOS_PER_MILLICORE = NANO // 1000
_LARGEST = (2**63 - 1) * NANO
_EXACT_IN_JSON = 2**53
_SUFFIXES = {
    "": Fraction(1),
    **{suffix: Fraction(1, 1000**power) for power, suffix in enumerate("mun", 1)},
    **{suffix: Fraction(1000**power) for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{suffix}i": Fraction(1024**power) for power, suffix in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,64}(?:\.[0-9]{0,64})?|\.[0-9]{1,64}))"  # A number,
    r"(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE])?)"  # then an exponent, a suffix or neither.
)
_SIZE = re.compile(r"([0-9]{1,16}(?:\.[0-9]{1,16})?) *([KMGTP])i?B?", re.IGNORECASE | re.ASCII)
"""A size as people write it, such as 16GB."""


def parse_nanos(value: object) -> int:
    """Return a quantity in nanos. A negative one is an error, since Kueue counts none."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise MalformedError(f"{excerpt(value)} is not a quantity")
    return _parse(str(value))


@cached_if_short
def _parse(text: str) -> int:
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        raise MalformedError(f"{excerpt(text)} is not a quantity{_suggestion(text)}")
    number, exponent, suffix = match.groups()
    multiplier = Fraction(10) ** int(exponent) if exponent else _SUFFIXES[suffix or ""]
    nanos = Fraction(number) * multiplier * NANO
    if nanos < 0:
        raise MalformedError(f"{excerpt(text)} is a negative quantity")
    return min(math.ceil(nanos), _LARGEST)


def _suggestion(text: str) -> str:
    """Return the end of an error message that offers `16Gi` for `16GB`. It is empty if the text is no size."""
    size = _SIZE.fullmatch(text.strip())
    if size is None:
        return ""
    number, prefix = size.groups()
    return f"; did you mean {number}{prefix.upper()}i?"


def to_amount(resource: str, nanos: int) -> int:
    """Return nanos as an amount, rounded up."""
    nanos_per_unit = _NANOS_PER_MILLICORE if resource == "cpu" else NANO
    return (nanos + nanos_per_unit - 1) // nanos_per_unit


def to_nanos(resource: str, amount: int) -> int:
    nanos_per_unit = _NANOS_PER_MILLICORE if resource == "cpu" else NANO
    return amount * nanos_per_unit


def parse_amount(resource: str, value: object) -> int:
    return to_amount(resource, parse_nanos(value))


def base_units(resource: str, amount: int | None) -> float | None:
    """Return an amount as cores, bytes or a count, in a number that JSON carries."""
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
    """Return whether Kubernetes takes this for an extended resource, such as `nvidia.com/gpu`."""
    domain, slash, _ = resource.partition("/")
    return bool(slash) and domain != "kubernetes.io" and not domain.endswith(".kubernetes.io")


def quantity_text(resource: str, amount: int) -> str:
    """Return an amount as a manifest would have it, such as `500m` or `16Gi`."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if is_bytes(resource) and amount:
        for suffix in ("Ti", "Gi", "Mi", "Ki"):
            multiple, remainder = divmod(amount, _SUFFIXES[suffix])
            if not remainder:
                return f"{multiple}{suffix}"
    return str(amount)
