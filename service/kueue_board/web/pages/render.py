"""From a page's content to HTML."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ... import __version__
from ...model.errors import one_line
from ..context import CHALLENGE
from .bars import bar_of
from .cells import cell_for, clock_text
from .context import PageContext
from .links import href
from .navigation import Tab, navigation

ASSETS = {"site.css": "text/css", "favicon.svg": "image/svg+xml"}
_LONGEST_TEXT = 4_000
_ERROR_TITLES = {
    400: "That cannot be asked",
    401: "Sign in",
    403: "No access",
    404: "Not found",
    503: "Not available right now",
}


class Page(NamedTuple):
    template: str
    title: str
    content: Mapping[str, Any]
    status: int = 200


def error_page(status: int, message: str, near: Sequence[Tab] = ()) -> Page:
    return Page("error", _ERROR_TITLES.get(status, "Something failed"), {"message": message, "near": near}, status)


@cache
def _asset_body(name: str) -> bytes:
    return (files(__package__) / "static" / name).read_bytes()


@cache
def _asset_href(name: str) -> str:
    return href(name, v=hashlib.sha256(_asset_body(name)).hexdigest()[:12])


async def asset(name: str, _: Request) -> Response:
    """They hold nothing of the cluster, and the sign-in page needs them, so they take no token."""
    return Response(_asset_body(name), media_type=ASSETS[name], headers={"Cache-Control": "max-age=86400"})


def _as_text(value: object) -> object:
    """Escaping stops markup. This stops control characters, such as those that reverse a line."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return value if len(value) <= _LONGEST_TEXT and value.isprintable() else one_line(value, _LONGEST_TEXT)


def _sentence(text: str) -> str:
    """Only an ordinary first word gets a capital: the message may begin with a name or a parameter."""
    ordinary = text.partition(" ")[0] in ("a", "the", "there", "give", "no")
    return (text[0].upper() + text[1:] if ordinary else text) + ("" if text.endswith((".", "?")) else ".")


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(href=href, bar_of=bar_of, cell_for=cell_for, asset=_asset_href, version=__version__)
_templates.filters.update(sentence=_sentence, clock=clock_text, number="{:,}".format)


def compile_templates() -> None:
    """Otherwise a page's first visitor would hold up every other request."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(
    request: Request, page: Page, page_context: PageContext | None = None, refresh: int | None = None
) -> Response:
    here = request.scope["path"].rpartition("/")[2]
    groups, tabs = navigation(here, bool(page_context and page_context.sees_all))
    html = _templates.get_template(f"{page.template}.html").render(
        page.content,
        title=page.title,
        status=page.status,
        page_context=page_context,
        here=here,
        groups=groups,
        tabs=tabs,
        refresh=refresh,
    )
    headers = {**(CHALLENGE if page.status == 401 else {}), **({"Refresh": str(refresh)} if refresh else {})}
    return HTMLResponse(html, page.status, headers)
