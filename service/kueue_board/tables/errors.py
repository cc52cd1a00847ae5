"""Why a table cannot be given. Each error has the HTTP status that it is answered with."""

from ..model.errors import BoardError


class TableError(BoardError):
    status = 500


class BadQueryError(TableError):
    """A parameter is unknown, or has a value that cannot be used."""

    status = 400


class ForbiddenError(TableError):
    """The caller may not see the table, or the service may not read its sources."""

    status = 403


class NoSuchTableError(TableError):
    status = 404


class NotLoadedError(TableError):
    """None of the table's sources has been read yet."""

    status = 503
