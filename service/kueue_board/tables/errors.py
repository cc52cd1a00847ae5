"""Why a table cannot be given. Each error has the HTTP status that it is answered with."""

from collections.abc import Sequence

from ..model.errors import BoardError


class TableError(BoardError):
    status = 500


class BadQueryError(TableError):
    """A parameter is unknown, or has a value that cannot be used.

    For a form, it may tell the `parameter` at fault, `choices` of its value, and the message in `plain` words.
    """

    status = 400

    def __init__(
        self, message: str, parameter: str | None = None, choices: Sequence[str] = (), plain: str = ""
    ) -> None:
        super().__init__(message)
        self.parameter = parameter
        self.choices = choices
        self.plain = plain


class ForbiddenError(TableError):
    """The caller may not see the table, or the service may not read its sources."""

    status = 403


class NoSuchTableError(TableError):
    status = 404


class NotLoadedError(TableError):
    """None of the table's sources has been read yet."""

    status = 503
