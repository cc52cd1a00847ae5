"""Caches for what a tenant or a caller can make large. A limit on the number of entries alone would not bound them."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Parsed = TypeVar("_Parsed")

_LONGEST_TEXT = 64
_MOST_ENTRIES, _MOST_KEY_CHARACTERS = 32, 16_384


def interned(function: _Function) -> _Function:
    """Equal arguments give the same object for as long as anything else refers to it. It keeps nothing alive."""
    results: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    @wraps(function)
    def shared(*arguments: Hashable) -> Any:
        if (result := results.get(arguments)) is None:
            result = function(*arguments)
            if result is not arguments[0]:  # Its own key would keep it alive.
                results[arguments] = result
        return result

    return cast("_Function", shared)


def cached_if_short(parse: Callable[[str], _Parsed]) -> Callable[[str], _Parsed]:
    cached = lru_cache(maxsize=8192)(parse)
    return lambda text: cached(text) if len(text) <= _LONGEST_TEXT else parse(text)


def make_room(cache: dict[Any, Any]) -> None:
    """Before adding an entry, drop the first ones until the rest are few and their keys are small."""
    while len(cache) >= _MOST_ENTRIES or len(repr([*cache])) > _MOST_KEY_CHARACTERS:
        del cache[next(iter(cache))]
