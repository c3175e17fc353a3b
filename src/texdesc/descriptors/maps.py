"""The functions that return a code for each pixel."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from .._engine import threads
from .._shared.validation import check_image
from .registry import remembered


def code_maps(kind: Any, image: ArrayLike, workers: int | None, /, **params: Any) -> Any:
    """The whole maps that `kind(**params).code_maps(block)` gives for a block."""
    is_hashable = all(isinstance(value, Hashable) for value in params.values())
    # Checking the parameters takes as long as a small image does.
    descriptor = remembered(kind, **params) if is_hashable else kind(**params)
    with threads.limit(workers):
        source = descriptor.source_of(check_image(image))
        return descriptor.plan.assemble(source, descriptor.code_maps)
