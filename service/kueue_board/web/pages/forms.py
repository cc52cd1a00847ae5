"""What a form says about its input. Each message comes once, beside its field."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ...tables.errors import BadQueryError, TableError
from .links import Pairs, href
from .navigation import Tab


class Message(NamedTuple):
    """A fault or a doubt about one field, with links to the same page with another value in it."""

    text: str
    choices: Sequence[Tab] = ()
    is_error: bool = True


def choices_for(page: str, pairs: Pairs, field: str, values: Iterable[str]) -> list[Tab]:
    """Return a link for each value, to the page with that value in the field."""
    return [Tab(value, href(page, pairs, **{field: value})) for value in values]


def messages_for(error: TableError | None, fields: Collection[str], page: str, pairs: Pairs) -> dict[str, Message]:
    """Return an error as a message by its field's name, or nothing if it is about none of the fields."""
    if not isinstance(error, BadQueryError) or error.parameter is None or error.parameter not in fields:
        return {}
    text = error.plain or str(error).removeprefix(f"{error.parameter}: ")
    return {error.parameter: Message(text, choices_for(page, pairs, error.parameter, error.choices))}
