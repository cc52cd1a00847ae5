"""What every command's process needs: a log that is safe on a terminal, and an event loop."""

import logging
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

from ..model.escapes import escape_controls

Result = TypeVar("Result")


class _EscapingFormatter(logging.Formatter):
    """Escapes control characters, which tracebacks and libraries' messages may quote. Any log ends up on a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(super().format(record))


def set_up_logging(level: str = "warning", timestamps: bool = False) -> None:
    """Log to standard error: our own messages from `level` up, and the libraries' from warnings up."""
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s"
    handler = logging.StreamHandler()
    handler.setFormatter(_EscapingFormatter(layout, datefmt="%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    # Only our own: the libraries' debug output could hold a token.
    logging.getLogger("kueue_board").setLevel(level.upper())


def run(main: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine to its end, on uvloop where the platform has it."""
    if sys.platform == "win32":
        import asyncio

        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)
