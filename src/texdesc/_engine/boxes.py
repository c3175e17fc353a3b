"""Rectangles of pixels, and cutting an image into them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._kernels.padding import SYMMETRIC, extract
from .._kernels.simd import LANES
from .._shared.types import Array

# Boxes begin on multiples of this, so that no result depends on the CPU's vectors.
_ALIGNMENT = 64


def round_up(n: int, step: int = LANES) -> int:
    return -(-n // step) * step


def read_only(array: Array) -> Array:
    """A read-only view. Kernels get one of a user's array, so that read-only input costs no second compilation."""
    view = array.view()
    view.setflags(write=False)
    return view


def plain(array: Array, dtype: DTypeLike | None = None) -> Array:
    """The array, copied unless it is C-contiguous, aligned and writable. Any other would compile a kernel again."""
    array = np.asarray(array, dtype)
    return array if array.flags.carray else array.copy()


class Box(NamedTuple):
    """A rectangle of pixels, which may overhang the image."""

    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def grown(self, halo: int) -> "Box":
        top, left, height, width = self
        return Box(top - halo, left - halo, height + 2 * halo, width + 2 * halo)

    def rounded_up(self, rows: int, columns: int) -> "Box":
        return Box(self.top, self.left, round_up(self.height, rows), round_up(self.width, columns))

    def clipped(self, shape: tuple[int, ...]) -> "Box":
        top, left = max(self.top, 0), max(self.left, 0)
        return Box(top, left, min(self.top + self.height, shape[0]) - top, min(self.left + self.width, shape[1]) - left)

    def overlaps(self, other: "Box") -> bool:
        return all(a.start < b.stop and b.start < a.stop for a, b in zip(self.slices, other.slices, strict=True))

    def relative_to(self, other: "Box") -> "Box":
        return Box(self.top - other.top, self.left - other.left, self.height, self.width)

    def crop(self, images: Array) -> Array:
        """The box in an image or a stack, C-contiguous. It is a view if it can be."""
        return np.ascontiguousarray(images[..., *self.slices])

    def copy_from(self, images: Array, mode: int = SYMMETRIC) -> Array:
        """The box in a C-contiguous image or stack, which `mode` continues beyond its edge."""
        if images.ndim == 2:
            return self.copy_from(images[None], mode)[0]
        out = np.empty((len(images), self.height, self.width), images.dtype)
        extract(read_only(images), self.top, self.left, mode, out)
        return out

    def padded(self, images: Array, halo: int, mode: int = SYMMETRIC) -> Array:
        """The box as kernels take it: widened to whole vectors, with a halo on every side."""
        top, left, height, width = self
        return Box(top - halo, left - halo, height + 2 * halo, round_up(width) + 2 * halo).copy_from(images, mode)


def split(area: Box, shape: tuple[int, int]) -> list[Box]:
    rows, columns = shape
    return [
        Box(area.top + y, area.left + x, min(rows, area.height - y), min(columns, area.width - x))
        for y in range(0, area.height, rows)
        for x in range(0, area.width, columns)
    ]


def even_shape(shape: tuple[int, ...], largest: tuple[int, int], step: int = _ALIGNMENT) -> tuple[int, int]:
    """The shape of about equal boxes that cover an image, so that none is a sliver."""
    height, width = (
        round_up(math.ceil(side / math.ceil(side / most)), step) for side, most in zip(shape, largest, strict=True)
    )
    return height, width
