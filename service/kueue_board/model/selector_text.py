"""Reading a label selector as people write it for `kubectl -l`."""

import re

from .errors import MalformedError, excerpt
from .selectors import Requirement, Selector

_KEY = r"(?P<key>[A-Za-z0-9][-A-Za-z0-9_./]*)"
_VALUE = re.compile(r"[-A-Za-z0-9_.]*")
_EXISTENCE = re.compile(rf"(?P<negated>!?)\s*{_KEY}")
_COMPARISON = re.compile(rf"{_KEY}\s*(?P<operator>==|!=|=|>|<)(?P<values>.*)")
_MEMBERSHIP = re.compile(rf"{_KEY}\s+(?P<operator>in|notin)\s*\((?P<values>.*)\)")
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}
_TERM = re.compile(r"(?:^|,)((?:[^,(]|\([^)]*\)?)*)")
"""Up to the next comma outside parentheses."""


def parse_selector(text: str) -> Selector:
    """Return the requirements of a selector such as `rack in (r1,r2),!spot`, or raise MalformedError."""
    return tuple(_requirement(term.strip()) for term in _TERM.findall(text))


def _requirement(term: str) -> Requirement:
    existence = _EXISTENCE.fullmatch(term)
    if existence:
        return Requirement(existence["key"], "DoesNotExist" if existence["negated"] else "Exists")

    found = _COMPARISON.fullmatch(term) or _MEMBERSHIP.fullmatch(term)
    if found:
        operator = _OPERATORS[found["operator"]]
        values = tuple(value.strip() for value in found["values"].split(","))
        is_valid = str.isdecimal if operator in ("Gt", "Lt") else _VALUE.fullmatch
        if all(map(is_valid, values)):
            return Requirement(found["key"], operator, values)
    raise MalformedError(f"{excerpt(term)} is not a label selector such as rack=r1, rack!=r1 or rack in (r1,r2)")
