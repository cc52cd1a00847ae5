"""One request's reading of the tables. All of it is in the caller's scope, and from one cluster state.

A page asks several tables. What they lack is gathered here, so that the page can say each thing once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from starlette.datastructures import QueryParams

from ...scope import ScopedState
from ...tables.errors import BadQueryError, TableError
from ...tables.health import Source, describe
from ...tables.reply import Reply, Row, ask_in_steps
from ...tables.unknown_values import UnknownValue
from ...wording.health import NOTICE
from ..context import AppContext
from .links import Pairs, with_changes

REFRESH = "refresh"
_MOST_SUGGESTED_NAMES = 1_000


@dataclass(frozen=True)
class Answer:
    """A table's rows, or why there are none."""

    table: str
    pairs: Sequence[tuple[str, str]]
    """The query that was asked."""
    rows: Sequence[Row] = ()
    meta: Row = field(default_factory=dict)
    error: TableError | None = None
    troubled: Sequence[Source] = ()
    unknown: Sequence[UnknownValue] = ()
    notes: Sequence[str] = ()
    """The sentences of its warning that are about neither a troubled source nor an unknown value."""
    sees_all: bool = False

    def required(self) -> "Answer":
        """Return the answer, or raise its error. This is for a table without which there is no page."""
        if self.error:
            raise self.error
        return self


class PageContext:
    """What a page is made with: its parameters, a way to ask the tables, and the warnings that they have given."""

    def __init__(
        self, app_context: AppContext, scoped: ScopedState, parameters: QueryParams, posted: Mapping[str, str]
    ) -> None:
        self._app_context = app_context
        self._scoped = scoped
        self.sees_all = scoped.sees_all
        self.now = scoped.now
        self.kueue_notice = NOTICE if scoped.cluster.health.not_working else None
        self.pairs = [(key, text.strip()) for key, text in parameters.multi_items() if text.strip() and key != REFRESH]
        """The page's parameters. A form sends its empty fields too; they are left out."""
        self.posted = posted
        """The fields of a form that was posted."""
        self.answer_pasted = app_context.answer_pasted

        # These two are sets that keep their order.
        self.troubled: dict[Source, None] = {}
        self._notes: dict[str, None] = {}
        self.as_of: str | None = None
        """The oldest `as_of` of the answers so far."""
        self.stale = False

    def given(self, name: str) -> str:
        """Return a parameter's values joined with commas, or an empty string."""
        return ",".join(value for key, value in self.pairs if key == name)

    def required(self, name: str) -> str:
        """Return a parameter without which there is no page."""
        value = self.given(name)
        if not value:
            raise BadQueryError(f"the address must give a {name}")
        return value

    def knows_namespace(self, name: str) -> bool:
        """Return whether a visible namespace holds anything, if only Jobs that run outside Kueue."""
        return bool(self._scoped.namespaces([name]))

    @property
    def warnings(self) -> list[str]:
        """The sentences for the top of the page: each cause once, whichever tables it has affected."""
        notes = [note for note in self._notes if note != NOTICE]
        return [*describe(list(self.troubled), self._scoped), *notes]

    def footnotes(self, answer: Answer) -> list[str]:
        """Return what an answer lacks that the top of the page does not say."""
        troubled = [source for source in answer.troubled if source not in self.troubled]
        notes = [note for note in answer.notes if note not in self._notes and note != NOTICE]
        return [*describe(troubled, self._scoped), *notes]

    async def ask(self, table: str, pairs: Pairs = (), /, **changes: object) -> Answer:
        """Ask a table, and add all that it lacks to the warnings at the top of the page."""
        answer = await self.ask_aside(table, pairs, **changes)
        self.troubled.update(dict.fromkeys(answer.troubled))
        self._notes.update(dict.fromkeys(answer.notes))
        return answer

    async def ask_aside(self, table: str, pairs: Pairs = (), /, **changes: object) -> Answer:
        """Ask a table for a part of the page whose gaps have no bearing on the rest. Only an outage goes to the top."""
        query = with_changes(pairs, changes)
        await self._app_context.take_turn()
        try:
            reply = await self._app_context.in_turns(ask_in_steps(self._scoped, table, query))
        except TableError as error:
            return Answer(table, query, error=error)
        self._record_outages(reply)
        rows = await self._app_context.in_turns(reply.rows_in_steps())
        return Answer(
            table=table,
            pairs=query,
            rows=rows,
            meta=reply.meta,
            troubled=reply.troubled,
            unknown=reply.unknown,
            notes=reply.other_notes,
            sees_all=self.sees_all,
        )

    async def names(self, table: str) -> list[str]:
        """Return the names in a table, for a form to suggest."""
        answer = await self.ask_aside(table, columns="name", limit=_MOST_SUGGESTED_NAMES)
        return [row["name"] for row in answer.rows]

    def _record_outages(self, reply: Reply) -> None:
        """Record how old a reply is, and the sources that it lacks but for those that are withheld."""
        for source in reply.troubled:
            if not source.source_status.withheld:
                self.troubled[source] = None
        if self.as_of is None or reply.meta["as_of"] < self.as_of:
            self.as_of = reply.meta["as_of"]
        if reply.meta["stale"]:
            self.stale = True
