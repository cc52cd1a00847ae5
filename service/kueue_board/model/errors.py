"""The root of our exceptions."""


class BoardError(Exception):
    """A failure whose message is one line that a person can act on."""


class MalformedError(BoardError):
    """A Kubernetes object, or a value in one, cannot be understood."""


def excerpt(value: object, limit: int = 60) -> str:
    """Quote somebody's text for an error message: short, and on one line."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def one_line(cause: object, limit: int = 300) -> str:
    """Somebody's message, safe for a log or a terminal."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(cause)[: limit * 4]).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"
