"""A manifest that was pasted into the site, answered as `dry-run -f` answers a file."""

from collections.abc import Callable, Mapping

import orjson

from ...model.errors import MalformedError
from ...sources.files import FileError
from ...sources.files.documents import objects_in
from ...sources.files.text import ContentError
from ...tables.errors import BadQueryError
from ..clients import Body, JsonReply, OnReply, QueryPairs
from .answers import dry_run_reply
from .reader import manifests_in

Ask = Callable[[str, QueryPairs], JsonReply]


class _PageClient:
    """Answers through the page's own way of asking, and so in its caller's scope."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def body(self, table: str, pairs: QueryPairs) -> Body:
        reply = self._ask(table, pairs)
        return Body(iter([orjson.dumps(reply)]), reply["meta"])

    def watch(self, table: str, pairs: QueryPairs, on_reply: OnReply) -> None:
        on_reply(self._ask(table, pairs))


def answer_pasted(text: str, given: Mapping[str, str], ask: Ask) -> JsonReply:
    """Return the dry run of the one Job in a text. The `given` parameters outrank the manifest's."""
    try:
        objects = list(objects_in(text))
        manifests, notes = manifests_in(objects, "the manifest", otherwise="describe its Pods in the other form")
    except (ContentError, FileError, MalformedError) as error:
        raise BadQueryError(str(error), "manifest") from None
    if len(manifests) > 1:
        message = f"the manifest holds {len(manifests):,} Jobs; paste one, or use kueue-board dry-run -f FILE"
        raise BadQueryError(message, "manifest")
    parameters = {**manifests[0].parameters, **given}
    if "namespace" not in parameters:
        raise BadQueryError("the manifest names no namespace, so give one here", "namespace")
    return dry_run_reply(_PageClient(ask), [manifests[0]._replace(parameters=parameters)], notes)
