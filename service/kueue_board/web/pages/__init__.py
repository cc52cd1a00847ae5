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
from .render import ASSETS, Page, asset, compile_templates, error_page, render
from .search import search_page
from .table import index_page, table_page
from .what_if import what_if_page
from .why import why_page

PageHandler = Callable[[PageContext], Awaitable[Page]]
_REFRESH_SECONDS = 5, 3_600

PAGES: dict[str, PageHandler] = {
    **{name: partial(table_page, name) for name in TABLES},
    **{name: partial(object_page, name) for name in KINDS},
    "": overview_page,
    "why": why_page,
    "dry-run": dry_run_page,
    "what-if": what_if_page,
    "search": search_page,
    "browse": index_page,
}


def _namespaces_of(request: Request) -> list[str] | None:
    if request.url.path == "/namespace" and (name := request.query_params.get("name")):
        return [name]
    return named_namespaces(request)


def _endpoint(app_context: AppContext, view: PageHandler) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        page_context = refresh = None
        try:
            if seconds := request.query_params.get(REFRESH):
                refresh = whole_number(REFRESH, seconds, *_REFRESH_SECONDS)
            page_context = PageContext(
                app_context, await app_context.scoped(request, _namespaces_of(request)), request.query_params
            )
            page = await view(page_context)
        except TableError as error:
            page = error_page(error.status, str(error))
        # An error page refreshes too, so that a wall screen comes back after an outage.
        return render(request, page, page_context, refresh)

    return respond


async def _no_such_page(request: Request) -> Response:
    if "text/html" not in request.headers.get("accept", ""):
        raise HTTPException(404)
    return render(request, error_page(404, "there is no such page"))


def routes(app_context: AppContext) -> list[BaseRoute]:
    compile_templates()
    return [
        *(Route(f"/{name}", _endpoint(app_context, view)) for name, view in PAGES.items()),
        *(Route(f"/{name}", partial(asset, name)) for name in ASSETS),
        Route("/{page}", _no_such_page),
    ]
