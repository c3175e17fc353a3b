"""Filters: Gaussian blur, medians, counts in a window, and tables."""

import functools
from collections.abc import Callable

import numpy as np

from .._kernels import planes, tables
from .._kernels.median import count_filter, median_filter_of, median_networks
from .._kernels.padding import SYMMETRIC
from .._shared.types import Array
from .blocks import Block, Source, assemble
from .boxes import Box, even_shape, split

_PATCH_SHAPE, _PATCH_HALO = (224, 224), 8  # Together they make 240, a quick length for an FFT.
_PATCH_NANOSECONDS = 10  # For each pixel.


@functools.cache
def gaussian_taps(sigma: float) -> Array:
    """Half of a Gaussian kernel that reaches 3σ, from its centre outwards."""
    taps = np.exp(-0.5 * (np.arange(int(3 * sigma + 0.5) + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


def line_space(plane: Array) -> Array:
    """The working space of `planes.convolve`."""
    return np.empty((2, plane.shape[-1] + 2 * planes.WIDTH), np.float32)


def smooth(values: Array, sigma: float) -> Array:
    """A C-contiguous float32 image or stack, at least 16 wide, blurred with a σ of at most 5."""
    out = np.empty_like(values)
    stack, out_stack = (values[None], out[None]) if values.ndim == 2 else (values, out)
    planes.convolve(np.arange(0, values.shape[-2], 2), stack, gaussian_taps(sigma), out_stack, line_space(values))
    return out


def medians(block: Block, side: int) -> Array:
    """The median of the window around each pixel."""
    out = block.empty(block.dtype)
    median_filter_of(side)(block.padded(side // 2), median_networks(side), out)
    return out


def median_image(image: Array, side: int) -> Array:
    source = Source.whole(image[None], 0.0)
    return medians(Block(source, source.area), side)[0]


def count_around(marks: Array, side: int, mode: int = SYMMETRIC) -> Array:
    """How many of a boolean map's marks lie in the window around each pixel."""
    counts = np.empty(marks.shape, np.uint8)
    count_filter(Box(0, 0, *marks.shape).padded(marks.view(np.uint8), side // 2, mode), side, counts)
    return counts


def dilate(marks: Array, side: int) -> Array:
    return count_around(marks, side) > 0


def erode(marks: Array, side: int) -> Array:
    return count_around(marks, side) == side**2


def look_up(table: Array, codes: Array) -> Array:
    """`table[codes]`, for C-contiguous unsigned codes."""
    out = np.empty(codes.shape, table.dtype)
    tables.look_up(codes.reshape(-1), table, out.reshape(-1))
    return out


def map_patches(function: Callable[..., Array], *images: Array) -> Array:
    """Assemble an image or a stack from `function` of overlapping copied patches, for many steps or an FFT."""

    def compute(box: Box) -> tuple[Array]:
        patch = box.rounded_up(planes.WIDTH, planes.WIDTH).grown(_PATCH_HALO)
        result = function(*(patch.copy_from(image) for image in images))
        return (result[..., *box.relative_to(patch).slices],)

    shape = images[0].shape[-2:]
    boxes = split(Box(0, 0, *shape), even_shape(shape, _PATCH_SHAPE, planes.WIDTH))
    return assemble(compute, boxes, _PATCH_NANOSECONDS)[0]
