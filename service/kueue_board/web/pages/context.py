"""One request's reading of the tables. All of it is in the caller's scope, and from one cluster state."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from starlette.datastructures import QueryParams

from ...scope import ScopedState
from ...tables.errors import BadQueryError, TableError
from ...tables.reply import Row, ask_in_steps
from ..context import AppContext
from .links import Pairs, changed


@dataclass(frozen=True)
class Answer:
    """A table's rows, or why there are none."""

    table: str
    pairs: Sequence[tuple[str, str]]
    rows: Sequence[Row] = ()
    meta: Row = field(default_factory=dict)
    error: TableError | None = None

    def required(self) -> "Answer":
        """For a table without which there is no page."""
        if self.error:
            raise self.error
        return self


class PageContext:
    def __init__(self, app_context: AppContext, scoped: ScopedState, parameters: QueryParams) -> None:
        self._app_context, self._scoped = app_context, scoped
        self.pairs = [(key, value.strip()) for key, value in parameters.multi_items() if value.strip()]
        """A form sends its empty fields too; they are left out."""
        self.warnings: dict[str, None] = {}
        """Each sentence once, though several tables may say it."""
        self.as_of: str | None = None
        self.stale = False
        self.sees_all = scoped.sees_all

    def given(self, name: str) -> str:
        return ",".join(value for key, value in self.pairs if key == name)

    def named(self, name: str) -> str:
        if not (value := self.given(name)):
            raise BadQueryError(f"the address must give a {name}")
        return value

    async def ask(self, table: str, pairs: Pairs = (), /, **changes: object) -> Answer:
        asked = changed(pairs, changes)
        await self._app_context.take_turn()
        try:
            reply = await self._app_context.in_turns(ask_in_steps(self._scoped, table, asked))
        except TableError as error:
            return Answer(table, asked, error=error)
        meta = reply.meta
        self.warnings.update(dict.fromkeys(reply.notes))
        self.as_of = min(self.as_of or meta["as_of"], meta["as_of"])
        self.stale |= meta["stale"]
        return Answer(table, asked, reply.rows(), meta)
