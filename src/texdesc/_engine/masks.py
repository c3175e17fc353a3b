"""Continuing an image beyond its mask, so that what lies outside never matters."""

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.reflect import reflection_sources
from .._shared.types import Array
from .boxes import Box, plain

#: What a mirrored pixel holds depends on the mask within this many times its distance from the edge.
MIRROR_REACH = 7


def bounding_box(mask: Array) -> Box:
    return box_of_lines(mask.any(axis=1), mask.any(axis=0))


def box_of_lines(has_row: ArrayLike, has_column: ArrayLike) -> Box:
    rows, columns = np.flatnonzero(has_row), np.flatnonzero(has_column)
    return Box(int(rows[0]), int(columns[0]), int(rows[-1] - rows[0]) + 1, int(columns[-1] - columns[0]) + 1)


def mirror_outside(image: Array, mask: Array) -> Array:
    """The image, with all that lies outside the mask replaced by the region's own mirror image.

    The image may have further axes after its rows and columns. The mask must select a pixel.
    """
    sources = np.empty(mask.shape, np.intp)
    reflection_sources(plain(mask).view(np.uint8), np.empty((*mask.shape, 2), np.int32), sources)
    return image.reshape(mask.size, *image.shape[2:]).take(sources, axis=0)
