"""The root of our exceptions, and safe ways to put somebody else's text in their messages."""


class BoardError(Exception):
    """A failure whose message is one line that a person can act on."""


class MalformedError(BoardError):
    """A Kubernetes object, or a value in one, cannot be understood."""


def excerpt(value: object, limit: int = 60) -> str:
    """Quote somebody's text for an error message: short, and on one line."""
    return _shorten(repr(value), limit)


def one_line(cause: object, limit: int = 300) -> str:
    """Return somebody's message as one short line that is safe for a log or a terminal."""
    beginning = str(cause)[: limit * 4]  # It leaves room for white space, and bounds the work.
    printable = "".join(character if character.isprintable() else " " for character in beginning)
    return _shorten(" ".join(printable.split()), limit)


def _shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"
