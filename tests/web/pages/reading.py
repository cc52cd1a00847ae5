"""Reading the site's pages without a browser."""

from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlsplit

from kueue_board.tables.catalog import TABLES

_ARRANGEMENT = ("sort", "columns", "offset", "format", "group_by", "from")


class Html(HTMLParser):
    """A page's text, links, table rows, and the names of all its elements and attributes."""

    def __init__(self, source):
        super().__init__()
        self.names, self.links, self.rows, self._pieces = set(), [], [], []
        self._link = self._cell = None
        self.feed(source)
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.names |= {tag, *given}
        if target := given.get("href") or given.get("src"):
            self.links.append([target, ""])
            self._link = self.links[-1] if tag == "a" else None
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._cell = []

    def handle_endtag(self, tag):
        if tag == "a":
            self._link = None
        elif tag in ("td", "th"):
            self.rows[-1].append(" ".join("".join(self._cell).split()))
            self._cell = None

    def handle_data(self, data):
        self._pieces.append(data)
        if self._link:
            self._link[1] += data
        if self._cell is not None:
            self._cell.append(data)

    def link(self, text):
        """Where the first link with this text leads."""
        return next(target for target, shown in self.links if shown.strip() == text).removeprefix(".")

    def column(self, heading):
        """Of a page with one table."""
        headings, *rows = self.rows
        return [row[headings.index(heading)] for row in rows]


def page(service, path, status=200, **parameters):
    reply = service.get(path, **parameters)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8"), reply.text
    return Html(reply.text)


def _identity(path):
    """Each object's page is its own. Of the links to a table, one stands for all that arrange or filter it alike."""
    address = urlsplit(path)
    pairs = parse_qsl(address.query)
    arranged = tuple(pair for pair in pairs if pair[0] in _ARRANGEMENT)
    if not arranged and address.path[1:] in TABLES.keys() - {"why"}:
        return address.path, frozenset(dict(pairs))
    return (address.path, arranged) if arranged else path


def crawl(service, **options):
    """Follows the links from `/`, and gives the pages by their paths. Every link must answer 200."""
    waiting, seen, pages = [("/", None)], {"/"}, {}
    while waiting:
        path, origin = waiting.pop()
        reply = service.get(path, **options)
        assert reply.status_code == 200, f"{origin} links to {path}: {reply.text[-1500:]}"
        if reply.headers["content-type"].startswith("text/html"):
            pages[path] = Html(reply.text)
            for target, _ in pages[path].links:
                assert target.startswith(("./", "#")), f"{path} has a link that is not relative: {target}"
                target = target.removeprefix(".")
                rearranged_again = "sort=" in path and "sort=" in target
                if target.startswith("/") and not rearranged_again and _identity(target) not in seen:
                    seen.add(_identity(target))
                    waiting.append((target, path))
    return pages
