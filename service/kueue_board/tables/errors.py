"""Why a table cannot be given."""

from ..model.errors import BoardError


class TableError(BoardError):
    status = 500


class BadQueryError(TableError):
    status = 400


class ForbiddenError(TableError):
    status = 403


class NoSuchTableError(TableError):
    status = 404


class NotLoadedError(TableError):
    status = 503
