"""Escaping the characters that a terminal would obey instead of showing."""

import re
from collections.abc import Iterable
from typing import IO

_CONTROLS = re.compile(
    r"[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f]"  # C0 but for line ends, DEL and C1
    r"|\r(?!\n)"  # Alone, it lets what follows overwrite the line.
    r"|[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"  # Bidirectional controls, and Unicode's line separators
)


def escape_controls(text: str) -> str:
    """Return the text with each control character written as in a JSON string, so that JSON keeps its value."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def write_data(out: IO[bytes], chunks: Iterable[bytes]) -> None:
    """Write JSON or CSV: escaped to a terminal, and exactly to anything else. No chunk may end within a character."""
    if out.isatty():
        chunks = (escape_controls(chunk.decode(errors="replace")).encode() for chunk in chunks)
    out.writelines(chunks)
    out.flush()  # Or a note on standard error would land in the middle of it.
