"""A line on the terminal that says how far a long computation is."""

import sys


def show_progress(title: str, share: float) -> None:
    """Rewrite the line, and clear it once all is done. Nothing is written unless standard error is a terminal."""
    if not sys.stderr.isatty():
        return
    line = f"{title}: {share:.0%}"
    if share >= 1:
        line = " " * len(line)
    print(line, end="\r", file=sys.stderr, flush=True)
