"""Caches for what a tenant or a caller can make large. A limit on the number of entries alone would not bound them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Value = TypeVar("_Value", bound=Hashable)

_LONGEST_TEXT = 64
_MOST_ENTRIES, _LONGEST_KEY = 32, 4_096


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


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class WithMemo:
    """It compares by identity, which makes it a cheap key, and has room for one `memoized` function's first result."""

    memo: tuple[Any, ...] = field(default=(), init=False, repr=False)


def memoized(function: _Function) -> _Function:
    """As `interned`, in a third of the memory, for a first argument whose other arguments seldom differ."""
    others = interned(function)

    @wraps(function)
    def shared(owner: WithMemo, *rest: Hashable) -> Any:
        if not owner.memo:
            object.__setattr__(owner, "memo", (function(owner, *rest), *rest))
        return owner.memo[0] if owner.memo[1:] == rest else others(owner, *rest)

    return cast("_Function", shared)


def cached_if_short(function: _Function) -> _Function:
    """For a function whose first argument is text."""
    cached = lru_cache(maxsize=8192)(function)
    return cast("_Function", lambda text, *rest: (cached if len(text) <= _LONGEST_TEXT else function)(text, *rest))


def recent_values(most: int, most_characters: int) -> Callable[[_Value], _Value]:
    """A function that returns an equal value that it was given lately. It starts afresh once they may be too large."""
    characters = 0

    @lru_cache(maxsize=most, typed=True)
    def recent(value: Any) -> Any:
        nonlocal characters
        characters += len(value if type(value) is str else repr(value))
        if characters > most_characters:
            characters = 0
            recent.cache_clear()
        return value

    return recent


def make_room(cache: dict[Any, Any], key: object, most: int = _MOST_ENTRIES) -> None:
    """Call it before adding a key. The first entry goes from a full cache, and all go for a large key."""
    if len(repr(key)) > _LONGEST_KEY:
        cache.clear()
    elif len(cache) >= most:
        del cache[next(iter(cache))]
