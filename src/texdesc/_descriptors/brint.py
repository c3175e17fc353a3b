"""BRINT, the binary rotation invariant and noise tolerant descriptor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import ring_patterns
from .._kernels.ring import make_ring
from .._pixels import Pixels, as_pixels
from .._regions import Region
from .._tiles import Block, map_blocks
from .._validation import Array, check_image, check_integer
from .base import Descriptor, Histogram
from .clbp import CompletedCodes
from .mappings import rotation_classes
from .scales import check_radii, check_radius, for_each_radius

_MAX_ARC = 32


def _check_arc(arc: Any, radius: float) -> int:
    return (1 if radius <= 1 else 3) if arc is None else check_integer(arc, "arc", 1, _MAX_ARC)


def _codes(pixels: Pixels, radius: float, arc: int, region: Region, workers: int | None) -> CompletedCodes:
    values, tie = pixels
    ring, margin = make_ring(8 * arc, radius, values.dtype, n_terms=8 * arc), math.ceil(radius)

    def compute(block: Block) -> tuple[Array, ...]:
        out = block.empty(np.uint8), block.empty(np.uint8)
        ring_patterns.brint(block.tile(values, margin), margin, ring, tie, out)
        return tuple(rotation_classes(patterns, 8) for patterns in out)

    sign, magnitude = map_blocks(compute, values.shape, 1 + arc, workers)
    return CompletedCodes(sign, magnitude, region.at_least_mean(pixels, margin))


@dataclass
class Brint(Descriptor):
    name = "brint"
    pixels_a_thread = 8_000

    radius: Any = None
    radii: Any = None
    arc: Any = None

    def __post_init__(self) -> None:
        self.radius, self.radii = None, check_radii(self.radius, self.radii, tuple(range(1, 10)))
        self.arc = tuple(map(_check_arc, for_each_radius(self.arc, "arc", self.radii), self.radii))

    def histograms(self) -> list[Histogram]:
        return [Histogram((2, 36), math.ceil(radius)) for radius in self.radii for _ in range(2)]

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...]]:
        for radius, arc in zip(self.radii, self.arc, strict=True):
            sign, magnitude, center = _codes(pixels, radius, arc, region, workers)
            yield from ((center, sign), (center, magnitude))


def brint(image: ArrayLike, radius: float = 1, *, arc: int | None = None, workers: int | None = None) -> CompletedCodes:
    """Compute one scale of BRINT [1]_, which averages the samples along eight arcs before it compares them.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    radius, workers : optional
        As in `lbp`.
    arc : int, optional
        The samples in each arc, the paper's `q`, up to 32. By default 1 up to a radius of 1, and 3 beyond.

    Returns
    -------
    sign : (M, N) ndarray of uint8
        The rotation class, 0 to 35, of each arc's mean ≥ the centre.
    magnitude : (M, N) ndarray of uint8
        The rotation class of each arc's mean of ``|sample − centre|`` ≥ the mean of the eight.
    center : (M, N) ndarray of uint8
        1 where the pixel is at least the image's mean. The mean leaves out a border of ``ceil(radius)``,
        unless nothing would remain.

    References
    ----------
    .. [1] L. Liu, P. Fieguth, Z. Yang and Y. Wei, "BRINT: A Binary Rotation Invariant And Noise Tolerant
           Texture Descriptor".

    Examples
    --------
    >>> from skimage.data import gravel
    >>> [int(codes.max()) for codes in brint(gravel(), 2)]
    [35, 34, 1]
    """
    radius, image = check_radius(radius), check_image(image)
    return _codes(as_pixels(image), radius, _check_arc(arc, radius), Region(image.shape, bordered=True), workers)
