"""The dry run of a pasted manifest. It is posted, so that what it holds gets into no address and no log."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from ...tables.errors import BadQueryError
from .context import Answer, PageContext

_POSTED = "kueue_board.posted"
"""The key of a form's fields in an ASGI scope. A long request may be started over, and its body comes only once."""


async def posted_fields(request: Request) -> dict[str, str]:
    """Return the fields of the form in a request's body. The connection bounds its size."""
    if request.method != "POST":
        return {}
    if _POSTED not in request.scope:
        try:
            body = await request.body()
        except ClientDisconnect:
            raise BadQueryError("the form was cut short") from None
        request.scope[_POSTED] = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    fields: dict[str, str] = request.scope[_POSTED]
    return fields


async def answer_for_manifest(page_context: PageContext, text: str, given: Mapping[str, str]) -> Answer:
    """Return the manifest's rows of `dry-run`, with the query that they answer."""
    assert page_context.answer_pasted
    loop = asyncio.get_running_loop()
    dry_runs: list[Answer] = []

    def ask(table: str, pairs: Sequence[tuple[str, str]]) -> dict[str, Any]:
        answer = asyncio.run_coroutine_threadsafe(page_context.ask_aside(table, pairs), loop).result()
        answer.required()
        if table == "dry-run":
            dry_runs.append(answer)
        return {"meta": answer.meta, "rows": answer.rows}

    # The command's code waits for each reply, so it runs in a thread, and the tables answer on the event loop.
    try:
        reply = await run_in_threadpool(page_context.answer_pasted, text, given, ask)
    except BadQueryError as error:
        field = "namespace" if error.parameter == "namespace" else "manifest"
        return Answer("dry-run", (), error=BadQueryError(str(error), field))
    return Answer("dry-run", dry_runs[0].pairs, reply["rows"], reply["meta"])
