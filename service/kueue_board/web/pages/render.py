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
from ...wording.commands import passages
from ...wording.dry_run_verdict import dry_run_verdict
from ..context import CHALLENGE
from .bars import bar_of
from .cells import cell_for, clock_text
from .context import PageContext
from .links import href
from .navigation import Tab, navigation

ASSETS = {"site.css": "text/css", "favicon.svg": "image/svg+xml"}
_LONGEST_TEXT = 4_000
_ORDINARY_FIRST_WORDS = ("a", "the", "there", "give", "no")
_ERROR_TITLES = {
    400: "That cannot be asked",
    401: "Sign in",
    403: "No access",
    404: "Not found",
    503: "Not available right now",
}


class Page(NamedTuple):
    """A template's name, and what to fill it with."""

    template: str
    title: str
    content: Mapping[str, Any]
    status: int = 200


def error_page(status: int, message: str, near: Sequence[Tab] = ()) -> Page:
    """Return the page for an error. `near` are links to what the caller may have meant."""
    title = _ERROR_TITLES.get(status, "Something failed")
    return Page("error", title, {"message": message, "near": near}, status)


@cache
def _asset_body(name: str) -> bytes:
    return (files(__package__) / "static" / name).read_bytes()


@cache
def _asset_href(name: str) -> str:
    """Return an address that changes with the asset's content, so that browsers may cache it."""
    digest = hashlib.sha256(_asset_body(name)).hexdigest()
    return href(name, v=digest[:12])


async def asset(name: str, _: Request) -> Response:
    """Serve an asset, without a token: it holds nothing of the cluster, and the sign-in page needs it."""
    return Response(_asset_body(name), media_type=ASSETS[name], headers={"Cache-Control": "max-age=86400"})


def _printable(value: object) -> object:
    """Return a template's value as one line of bounded length.

    Escaping stops markup. This stops control characters, such as those that reverse a line.
    """
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    if len(value) <= _LONGEST_TEXT and value.isprintable():
        return value
    return one_line(value, _LONGEST_TEXT)


def _sentence(message: str) -> str:
    """Return an error message as a sentence. Only an ordinary first word gets a capital: it may be a name."""
    first_word, _, _ = message.partition(" ")
    if first_word in _ORDINARY_FIRST_WORDS:
        message = message[0].upper() + message[1:]
    if not message.endswith((".", "?", ":")):
        message += "."
    return message


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    href=href, bar_of=bar_of, cell_for=cell_for, dry_run_verdict=dry_run_verdict, asset=_asset_href, version=__version__
)
_templates.filters.update(sentence=_sentence, passages=passages, clock=clock_text, number="{:,}".format)


def compile_templates() -> None:
    """Compile every template now. Otherwise a page's first visitor would hold up every other request."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(
    request: Request, page: Page, page_context: PageContext | None = None, refresh: int | None = None
) -> Response:
    """Return a page as a response. There is no `page_context` if the request failed before its caller was known."""
    _, _, here = request.scope["path"].rpartition("/")
    sees_all = page_context is not None and page_context.sees_all
    links = navigation(here, sees_all)
    template = _templates.get_template(f"{page.template}.html")
    html = template.render(
        page.content,
        title=page.title,
        status=page.status,
        page_context=page_context,
        here=here,
        groups=links.groups,
        tabs=links.pages,
        refresh=refresh,
    )

    headers = {}
    if page.status == 401:
        headers.update(CHALLENGE)
    if refresh:
        headers["Refresh"] = str(refresh)
    return HTMLResponse(html, page.status, headers)
