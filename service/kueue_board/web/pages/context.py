"""One request's reading of the tables. All of it is in the caller's scope, and from one cluster state."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from starlette.datastructures import QueryParams

from ...scope import ScopedState
from ...tables.errors import BadQueryError, TableError
from ...tables.health import Source, describe
from ...tables.reply import Row, ask_in_steps
from ...tables.unknown_values import UnknownValue
from ..context import AppContext
from .links import Pairs, changed

REFRESH = "refresh"


@dataclass(frozen=True)
class Answer:
    """A table's rows, or why there are none."""

    table: str
    pairs: Sequence[tuple[str, str]]
    rows: Sequence[Row] = ()
    meta: Row = field(default_factory=dict)
    error: TableError | None = None
    troubled: Sequence[Source] = ()
    unknown: Sequence[UnknownValue] = ()
    notes: Sequence[str] = ()
    """The sentences of its warning that are about neither of those."""
    sees_all: bool = False

    def required(self) -> "Answer":
        """For a table without which there is no page."""
        if self.error:
            raise self.error
        return self


class PageContext:
    def __init__(self, app_context: AppContext, scoped: ScopedState, parameters: QueryParams) -> None:
        self._app_context, self._scoped = app_context, scoped
        self.pairs = [(key, text.strip()) for key, text in parameters.multi_items() if text.strip() and key != REFRESH]
        """A form sends its empty fields too; they are left out."""
        self.troubled: dict[Source, None] = {}
        self._notes: dict[str, None] = {}
        self.as_of: str | None = None
        self.stale = False
        self.sees_all, self.now = scoped.sees_all, scoped.now

    def given(self, name: str) -> str:
        return ",".join(value for key, value in self.pairs if key == name)

    def named(self, name: str) -> str:
        if not (value := self.given(name)):
            raise BadQueryError(f"the address must give a {name}")
        return value

    def knows_namespace(self, name: str) -> bool:
        """It may hold nothing but Jobs that run outside Kueue."""
        return bool(self._scoped.namespaces([name]))

    @property
    def warnings(self) -> list[str]:
        """For the top of the page: each cause once, whichever tables it has affected."""
        return [*describe([*self.troubled], self._scoped), *self._notes]

    def footnotes(self, answer: Answer) -> list[str]:
        """What an answer lacks that the top of the page does not say."""
        troubled = [source for source in answer.troubled if source not in self.troubled]
        return [*describe(troubled, self._scoped), *(note for note in answer.notes if note not in self._notes)]

    async def ask(self, table: str, pairs: Pairs = (), /, **changes: object) -> Answer:
        answer = await self.ask_aside(table, pairs, **changes)
        self.troubled.update(dict.fromkeys(answer.troubled))
        self._notes.update(dict.fromkeys(answer.notes))
        return answer

    async def ask_aside(self, table: str, pairs: Pairs = (), /, **changes: object) -> Answer:
        """For a part of the page whose gaps have no bearing on the rest. Only an outage is told at the top."""
        asked = changed(pairs, changes)
        await self._app_context.take_turn()
        try:
            reply = await self._app_context.in_turns(ask_in_steps(self._scoped, table, asked))
        except TableError as error:
            return Answer(table, asked, error=error)
        meta = reply.meta
        self.troubled.update({source: None for source in reply.troubled if not source.source_status.withheld})
        self.as_of = min(self.as_of or meta["as_of"], meta["as_of"])
        self.stale |= meta["stale"]
        told = {*describe(reply.troubled, self._scoped), *(each.sentence for each in reply.unknown)}
        notes = [note for note in reply.notes if note not in told]
        rows = await self._app_context.in_turns(reply.rows_in_steps())
        return Answer(table, asked, rows, meta, None, reply.troubled, reply.unknown, notes, self.sees_all)

    async def names(self, table: str) -> list[str]:
        """To suggest in a form."""
        return [row["name"] for row in (await self.ask_aside(table, columns="name", limit=1_000)).rows]
