"""The generated cluster that ships in the package. `python -m scripts.demo` writes it."""

import gzip
import re
from importlib.resources import files

from ..model.store import Store
from ..model.times import format_time, parse_time
from .files import load_documents
from .files.documents import objects_in

STORED_AT = parse_time("2000-01-01T00:00:00Z")
"""The moment at which the stored cluster stands."""
_TIME = re.compile(r'(?<=")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z(?=")')


def shifted(text: str, seconds: int) -> str:
    """Return the JSON text with every time in it moved later by `seconds`."""
    return _TIME.sub(lambda match: format_time(parse_time(match[0]) + seconds), text)


def load_demo(store: Store, now: int) -> None:
    """Fill the store with the demo cluster, moved in time so that it stands at `now`."""
    packed = files(__package__).joinpath("demo.json.gz").read_bytes()
    text = gzip.decompress(packed).decode()
    load_documents(store, objects_in(shifted(text, now - STORED_AT)))
