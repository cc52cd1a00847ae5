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


async def _error(_: Request, error: Exception) -> Response:
    if isinstance(error, TableError):
        return JSONResponse({"error": str(error)}, error.status, CHALLENGE if error.status == 401 else None)
    if isinstance(error, HTTPException):
        missing = f"there is nothing here; the tables are at /v1/<table>: {', '.join(TABLES)}"
        return JSONResponse(
            {"error": missing if error.status_code == 404 else error.detail}, error.status_code, error.headers
        )
    return JSONResponse({"error": "kueue-board failed; see its log"}, 500)


def create_app(
    app_context: AppContext, allowed_hosts: Collection[str] | None = None, metrics_by_user: bool = False
) -> ASGIApp:
    async def healthz(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readyz(_: Request) -> Response:
        return PlainTextResponse("ok\n") if app_context.engine.ready else PlainTextResponse("not loaded yet\n", 503)

    async def schema(request: Request) -> Response:
        await app_context.scoped(request)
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
        exception_handlers=dict.fromkeys((TableError, HTTPException, Exception), _error),
    )
    app.router.redirect_slashes = False
    return Guard(measured(app, metrics.registry), allowed_hosts)
