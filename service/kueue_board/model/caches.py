"""Caches for what a tenant or a caller can make large. A limit on the number of entries alone would not bound them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Value = TypeVar("_Value", bound=Hashable)

_LONGEST_TEXT = 64
_MOST_ENTRIES = 32
_LONGEST_KEY = 4_096


def interned(function: _Function) -> _Function:
    """Make a function return the same object for equal arguments, for as long as anything else refers to it.

    Results are held weakly, so the cache keeps nothing alive.
    """
    results: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    @wraps(function)
    def shared(*arguments: Hashable) -> Any:
        result = results.get(arguments)
        if result is not None:
            return result
        result = function(*arguments)
        if result is not arguments[0]:  # Its own key would keep it alive.
            results[arguments] = result
        return result

    return cast("_Function", shared)


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class WithMemo:
    """A base for shared values, with room for the first result of one `memoized` function.

    It compares by identity, which makes it a cheap key.
    """

    memo_arguments: tuple[Hashable, ...] | None = field(default=None, init=False, repr=False)
    memo_result: Any = field(default=None, init=False, repr=False)


def memoized(function: _Function) -> _Function:
    """Make a function keep its first result on its first argument, a `WithMemo`. Other results are `interned`.

    Where the other arguments seldom differ, this takes a third of the memory that `interned` alone does.
    """
    interned_function = interned(function)

    @wraps(function)
    def shared(owner: WithMemo, *arguments: Hashable) -> Any:
        if owner.memo_arguments is None:
            object.__setattr__(owner, "memo_result", function(owner, *arguments))
            object.__setattr__(owner, "memo_arguments", arguments)
        if owner.memo_arguments == arguments:
            return owner.memo_result
        return interned_function(owner, *arguments)

    return cast("_Function", shared)


def cached_if_short(function: _Function) -> _Function:
    """Cache a function whose first argument is text, except in the calls where that text is long."""
    cached_function = lru_cache(maxsize=8192)(function)

    @wraps(function)
    def call(text: str, *arguments: Hashable) -> Any:
        if len(text) <= _LONGEST_TEXT:
            return cached_function(text, *arguments)
        return function(text, *arguments)

    return cast("_Function", call)


def recent_values(most: int, most_characters: int) -> Callable[[_Value], _Value]:
    """Return a function that swaps a value for an equal one that it was given lately.

    It remembers up to `most` values, and forgets them all once it has taken in `most_characters`.
    """
    characters = 0

    @lru_cache(maxsize=most, typed=True)
    def recent(value: Any) -> Any:
        # This runs only for a value that is not in the cache.
        nonlocal characters
        characters += len(value if type(value) is str else repr(value))
        if characters > most_characters:
            characters = 0
            recent.cache_clear()
        return value

    return recent


def make_room(cache: dict[Any, Any], key: object, most: int = _MOST_ENTRIES) -> None:
    """Make room in a cache for a key that is about to be added.

    A full cache loses its oldest entry. A large key empties the cache, so that it never holds two of those.
    """
    if len(repr(key)) > _LONGEST_KEY:
        cache.clear()
    elif len(cache) >= most:
        oldest_key = next(iter(cache))
        del cache[oldest_key]
