"""Filters on whole arrays: Gaussian blur, medians and counts in a window."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ._kernels import planes
from ._kernels.jets import MARGIN
from ._kernels.median import count_filter, median_filter, median_networks
from ._kernels.windows import SYMMETRIC
from ._tiles import Block, map_blocks, round_up
from ._validation import Array

_PATCH_SIDE = 160


@functools.cache
def gaussian_taps(sigma: float) -> Array:
    """Half of a Gaussian kernel that reaches 3σ, from its centre outwards."""
    taps = np.exp(-0.5 * (np.arange(int(3 * sigma + 0.5) + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


def convolve_rows(start: int, stop: int, plane: Array, taps: Array, out: Array) -> None:
    line, rows = np.empty(plane.shape[1] + 2 * planes.WIDTH, np.float32), np.empty((2, len(taps)), np.intp)
    planes.convolve(start, stop, plane, taps, out, line, rows)


def smooth(plane: Array, sigma: float) -> Array:
    """A small plane, blurred on this thread."""
    out = np.empty_like(plane)
    convolve_rows(0, len(plane), plane, gaussian_taps(sigma), out)
    return out


def median_image(values: Array, side: int, workers: int | None = 1) -> Array:
    def compute(block: Block) -> tuple[Array]:
        out = block.empty(values.dtype)
        median_filter(block.tile(values, side // 2), side, median_networks(side), out)
        return (out,)

    return map_blocks(compute, values.shape, side**2 / 16, workers)[0]


def count_around(marks: Array, side: int, mode: int = SYMMETRIC) -> Array:
    """How many of a boolean map's marks lie in the window around each pixel."""
    whole = Block(0, 0, *marks.shape)
    counts = whole.empty(np.uint8)
    count_filter(whole.tile(marks.view(np.uint8), side // 2, mode), side, counts)
    return counts


def dilate(marks: Array, side: int) -> Array:
    return count_around(marks, side) > 0


def erode(marks: Array, side: int) -> Array:
    return count_around(marks, side) == side**2


def map_patches(function: Callable[..., Array], *images: Array, workers: int | None) -> Array:
    """Assemble an image from `function` of small overlapping planes, for work with many steps or an FFT."""

    def compute(block: Block) -> tuple[Array]:
        patch = block.rounded_up(planes.WIDTH, planes.WIDTH).grown(MARGIN)
        result = function(*(patch.copy_from(image) for image in images))
        return (result[Block(MARGIN, MARGIN, block.height, block.width).slices],)

    # Patches of even size, so that none is a sliver.
    shape = images[0].shape
    height, width = (round_up(math.ceil(n / math.ceil(n / _PATCH_SIDE)), planes.WIDTH) for n in shape)
    return map_blocks(compute, shape, 10, workers, (height, width))[0]
