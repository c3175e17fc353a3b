"""The classes of descriptor that are known by name."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

DESCRIPTORS: dict[str, Any] = {}
#: Each of our functions that gives a map, with the descriptor that it stands for, or None if there is none.
MAP_FUNCTIONS: list[tuple[Callable[..., Any], Any]] = []


@functools.lru_cache(maxsize=64, typed=True)
def remembered(make: Callable[..., Result], /, *args: Any, **params: Any) -> Result:
    """What `make` gave for these arguments, unless a name has had a new meaning since."""
    return make(*args, **params)
