"""The ASGI application: its routes and its error replies."""

from collections.abc import Collection

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ..tables.catalog import TABLES
from ..tables.errors import TableError
from . import openapi, pages
from .api import TableRoute
from .context import CHALLENGE, AppContext
from .guard import Guard
from .long_requests import LongRequests
from .metrics import Metrics
from .metrics.traffic import measured


async def _error_response(_: Request, error: Exception) -> Response:
    """Return an error as JSON. The text of an unexpected one goes only to the log."""
    if isinstance(error, TableError):
        headers = CHALLENGE if error.status == 401 else None
        return JSONResponse({"error": str(error)}, error.status, headers)
    if isinstance(error, HTTPException):
        message = error.detail
        if error.status_code == 404:
            message = f"there is nothing here; the tables are at /v1/<table>: {', '.join(TABLES)}"
        return JSONResponse({"error": message}, error.status_code, error.headers)
    return JSONResponse({"error": "kueue-board failed; see its log"}, 500)


def create_app(
    app_context: AppContext, allowed_hosts: Collection[str] | None = None, metrics_by_user: bool = False
) -> ASGIApp:
    """Return the whole service. A request passes the guard, the traffic metrics and the limit on long requests."""

    async def healthz(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readyz(_: Request) -> Response:
        if app_context.engine.ready:
            return PlainTextResponse("ok\n")
        return PlainTextResponse("not loaded yet\n", 503)

    async def schema(request: Request) -> Response:
        await app_context.scoped(request)  # Refuses a caller who may see nothing.
        return Response(openapi.document(), media_type="application/json")

    metrics = Metrics(app_context, metrics_by_user)
    app = Starlette(
        routes=[
            Route("/healthz", healthz),
            Route("/readyz", readyz),
            Route("/v1/{table}", TableRoute(app_context).respond),
            Route("/openapi.json", schema),
            Route("/metrics", metrics.respond, middleware=[Middleware(GZipMiddleware, compresslevel=1)]),
            *pages.routes(app_context),
        ],
        middleware=[Middleware(LongRequests)],
        exception_handlers={TableError: _error_response, HTTPException: _error_response, Exception: _error_response},
    )
    app.router.redirect_slashes = False
    return Guard(measured(app, metrics.registry), allowed_hosts)
