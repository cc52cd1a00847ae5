"""`/metrics`."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from ..desk import Desk


class Metrics:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    async def respond(self, request: Request) -> Response:
        await self._desk.authority.allow_metrics(request.headers)
        return Response(status_code=501)

    def measuring(self, app: ASGIApp) -> ASGIApp:
        return app
