"""Commands within sentences.

A command stands between backticks, after a colon and at the end of its sentence. JSON and CSV keep it so. A page and a
terminal give it a line of its own.
"""

import re
import shlex
from typing import NamedTuple

_COMMAND = re.compile(r"(?<=:) `([^`]+)`\.(?: |$)")


class Passage(NamedTuple):
    """Some sentences, or the command that they lead to."""

    text: str
    is_command: bool


def command(*words: object) -> str:
    """Return a command for a sentence. Each word is quoted for a shell, since an owner's name may be any text."""
    return f"`{shlex.join(without_backticks(str(word)) for word in words)}`"


def without_backticks(name: str) -> str:
    """Return a name that Kubernetes does not validate, so that no part of it is taken for a command."""
    return name.replace("`", "'")


def passages(text: str) -> list[Passage]:
    """Split a text into its sentences and its commands. A command loses its backticks and the full stop after it."""
    pieces = _COMMAND.split(text)
    return [Passage(piece, is_command=index % 2 == 1) for index, piece in enumerate(pieces) if piece]
