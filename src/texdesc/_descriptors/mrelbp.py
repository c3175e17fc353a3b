"""MRELBP, the median robust extended local binary pattern."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._filters import median_image
from .._kernels.ring import make_ring
from .._kernels.ring_patterns import extended_lbp
from .._pixels import Pixels
from .._regions import Region
from .._tiles import Block, map_blocks
from .._validation import MAX_MEDIAN_WINDOW, Array, check_image
from .base import Descriptor, Histogram
from .scales import check_radii, check_radius


class ExtendedCodes(NamedTuple):
    """The three code maps of `mrelbp`."""

    center: Array
    neighbors: Array
    radial: Array


def _ring_codes(
    outer: Array, inner: Array, radius: int, inner_radius: int, tie: float, workers: int | None
) -> tuple[Array, ...]:
    """The NI and RD codes of a ring on the image `outer`, and a smaller ring on the image `inner`."""
    rings = [make_ring(8, r, outer.dtype, n_terms=8) for r in (radius, inner_radius)]

    def compute(block: Block) -> tuple[Array, ...]:
        out = block.empty(np.uint8), block.empty(np.uint8)
        tile = block.tile(outer, radius)
        extended_lbp(tile, tile if inner is outer else block.tile(inner, radius), radius, *rings, tie, out)
        return out

    return map_blocks(compute, outer.shape, 2, workers)


@dataclass
class Mrelbp(Descriptor):
    name = "mrelbp"
    pixels_a_thread = 16_000

    radius: Any = None
    radii: Any = None

    def __post_init__(self) -> None:
        radii = check_radii(self.radius, self.radii, (2, 4, 6, 8))
        if any(radius % 2 or radius >= MAX_MEDIAN_WINDOW for radius in radii):
            name, given = ("radii", self.radii) if self.radius is None else ("radius", self.radius)
            raise ValueError(f"{name} must be even, from 2 to {MAX_MEDIAN_WINDOW - 1}, not {given}.")
        self.radius, self.radii = None, tuple(map(int, radii))

    def histograms(self) -> list[Histogram]:
        return [Histogram((2, 10, 10), radius) for radius in self.radii]

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...]]:
        # Each radius shares one of its two median images with the radius before.
        median = functools.lru_cache(2)(lambda side: median_image(pixels.values, side, workers))
        centres = Pixels(median(3), pixels.tie)
        for radius in self.radii:
            inner, outer = median(max(radius - 1, 3)), median(radius + 1)
            yield (
                region.at_least_mean(centres, radius),
                *_ring_codes(outer, inner, radius, radius - 2, pixels.tie, workers),
            )


def mrelbp(image: ArrayLike, radius: int = 2, *, workers: int | None = None) -> ExtendedCodes:
    """Compute one scale of MRELBP [1]_, which samples median-filtered copies of the image.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    radius : int, optional
        Even, from 2 to 20. The eight samples come from the medians of windows of side ``radius + 1``.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    center : (M, N) ndarray of uint8
        CI: 1 where the 3×3 median is at least the mean of those. The mean leaves out a border of `radius`,
        unless nothing would remain.
    neighbors : (M, N) ndarray of uint8
        NI: the riu2 code, 0 to 9, of sample ≥ the ring's mean.
    radial : (M, N) ndarray of uint8
        RD: the riu2 code of sample ≥ the same sample at ``radius - 2``, which at radius 2 is the centre.

    References
    ----------
    .. [1] L. Liu et al., "Median robust extended local binary pattern for texture classification".

    Examples
    --------
    >>> from skimage.data import gravel
    >>> [int(codes.max()) for codes in mrelbp(gravel(), 4)]
    [1, 9, 9]
    """
    descriptor, image = Mrelbp(check_radius(radius)), check_image(image)
    region = Region(image.shape, bordered=True)
    return ExtendedCodes(*next(descriptor.code_maps(descriptor.prepare(image), region, workers)))
