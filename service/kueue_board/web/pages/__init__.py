"""The site. Each page is a view of the tables, and lies directly under `/` so that every link can be relative."""

from collections.abc import Awaitable, Callable
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from ...tables.catalog import TABLES
from ...tables.errors import TableError
from ...tables.query import whole_number
from ..context import AppContext, named_namespaces
from .context import REFRESH, PageContext
from .dry_run import dry_run_page
from .objects import KINDS, object_page
from .overview import overview_page
from .pasted import posted_fields
from .render import ASSETS, Page, asset, compile_templates, error_page, render
from .replay import replay_page
from .search import search_page
from .table import index_page, table_page
from .what_if import what_if_page
from .why import why_page

PageHandler = Callable[[PageContext], Awaitable[Page]]

_SHORTEST_REFRESH_SECONDS = 5
_LONGEST_REFRESH_SECONDS = 3_600

PAGES: dict[str, PageHandler] = {
    **{name: partial(table_page, name) for name in TABLES},
    **{name: partial(object_page, name) for name in KINDS},
    "": overview_page,
    "why": why_page,
    "dry-run": dry_run_page,
    "what-if": what_if_page,
    "replay": replay_page,
    "search": search_page,
    "browse": index_page,
}
"""By path. A page of its own, such as `why`, takes the place of the plain page of the table with that name."""


def routes(app_context: AppContext) -> list[BaseRoute]:
    """Return the routes of the pages and their assets, and last the one for any other name."""
    compile_templates()
    page_routes = [Route(f"/{name}", partial(_respond, app_context, handler)) for name, handler in PAGES.items()]
    page_routes.append(Route("/dry-run", partial(_respond, app_context, dry_run_page), methods=["POST"]))
    asset_routes = [Route(f"/{name}", partial(asset, name)) for name in ASSETS]
    return [*page_routes, *asset_routes, Route("/{page}", _no_such_page)]


async def _respond(app_context: AppContext, handler: PageHandler, request: Request) -> Response:
    """Render a page in the caller's scope, or else the error that prevents it."""
    page_context = None
    refresh = None
    try:
        refresh = _refresh_seconds(request)
        scoped = await app_context.scoped(request, _namespaces_of(request))
        page_context = PageContext(app_context, scoped, request.query_params, await posted_fields(request))
        page = await handler(page_context)
    except TableError as error:
        page = error_page(error.status, str(error))
    # An error page refreshes too, so that a wall screen comes back after an outage.
    return render(request, page, page_context, refresh)


def _refresh_seconds(request: Request) -> int | None:
    seconds = request.query_params.get(REFRESH)
    if not seconds:
        return None
    return whole_number(REFRESH, seconds, _SHORTEST_REFRESH_SECONDS, _LONGEST_REFRESH_SECONDS)


def _namespaces_of(request: Request) -> list[str] | None:
    """Return the namespaces that a request asks about. A namespace's own page has it in `name=`."""
    name = request.query_params.get("name")
    if request.url.path == "/namespace" and name:
        return [name]
    return named_namespaces(request)


async def _no_such_page(request: Request) -> Response:
    """Answer a browser with a page, and leave any other caller to the JSON error."""
    if "text/html" not in request.headers.get("accept", ""):
        raise HTTPException(404)
    return render(request, error_page(404, "there is no such page"))
