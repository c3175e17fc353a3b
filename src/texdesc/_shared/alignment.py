"""A metric that a descriptor brings with it."""

from collections.abc import Callable
from typing import NamedTuple

from .types import Array


class Aligned(NamedTuple):
    """The least χ² between any alignment of a query and any of a reference.

    Each function gives a list of alignments of some rows. None leaves them as they are.
    """

    queries: Callable[[Array], list[Array]]
    references: Callable[[Array], list[Array]] | None
