"""The site."""

from starlette.routing import BaseRoute

from ..desk import Desk


def routes(desk: Desk) -> list[BaseRoute]:
    return []
