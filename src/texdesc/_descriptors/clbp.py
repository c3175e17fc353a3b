"""CLBP, the completed local binary pattern."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import encode, ring_patterns
from .._kernels.ring import Ring, make_ring
from .._parallel import count_workers, run_all
from .._pixels import Pixels, as_pixels
from .._regions import Region
from .._tiles import Block, map_blocks, split
from .._validation import MAX_BINS, Array, check_choice, check_image
from .base import Descriptor, Histogram
from .mappings import code_dtype, count_rotation_classes, rotation_classes
from .scales import check_points, check_radii, check_radius, for_each_radius

_MAX_RI_POINTS = 20


class CompletedCodes(NamedTuple):
    """The three code maps of `clbp` and `brint`."""

    sign: Array
    magnitude: Array
    center: Array


def _mean_magnitude(values: Array, ring: Ring, margin: int, region: Region, workers: int | None) -> float:
    """The region's mean of |sample − centre|, in the ring's units."""

    def add_up(block: Block) -> float:
        sums = block.empty(np.float64)
        ring_patterns.ring_magnitudes(block.tile(values, margin), margin, ring, sums)
        return region.part(block).sum(sums)

    blocks = split(region.interior(margin), (128, 512))
    sums = run_all(add_up, blocks, count_workers(workers, values.size * len(ring.taps) / 8))
    # A little less than the mean, so that rounding in the sum cannot break a tie with it.
    mean = math.fsum(sums) / (region.size(margin) * len(ring.taps)) * (1 - 1e-13)
    return float(math.ceil(mean)) if values.dtype == np.uint8 else mean


def _check_mapping(mapping: str, n_points: int) -> None:
    if check_choice(mapping, "mapping", ("riu2", "ri")) == "ri" and n_points > _MAX_RI_POINTS:
        raise ValueError(
            f'n_points must be at most {_MAX_RI_POINTS} for mapping="ri". Use the uniform mapping, "riu2".'
        )


def _codes(
    pixels: Pixels, n_points: int, radius: float, mapping: str, region: Region, workers: int | None
) -> CompletedCodes:
    values, tie = pixels
    ring, margin = make_ring(n_points, radius, values.dtype), math.ceil(radius)
    mean = _mean_magnitude(values, ring, margin, region, workers)
    method = encode.UNIFORM if mapping == "riu2" else encode.DEFAULT
    dtype = code_dtype(n_points + 2 if mapping == "riu2" else 2**n_points)

    def compute(block: Block) -> tuple[Array, ...]:
        out = block.empty(dtype), block.empty(dtype)
        ring_patterns.clbp(block.tile(values, margin), margin, ring, mean, method, tie, out)
        return out if mapping == "riu2" else tuple(rotation_classes(patterns, n_points) for patterns in out)

    sign, magnitude = map_blocks(compute, values.shape, n_points / 8, workers)
    return CompletedCodes(sign, magnitude, region.at_least_mean(pixels).astype(sign.dtype, copy=False))


@dataclass
class Clbp(Descriptor):
    name = "clbp"
    pixels_a_thread = 25_000

    n_points: Any = 8
    radius: Any = None
    radii: Any = None
    mapping: str = "riu2"
    joint: str = "SMC"

    def __post_init__(self) -> None:
        self.radius, self.radii = None, check_radii(self.radius, self.radii, (1,))
        self.n_points = tuple(map(check_points, for_each_radius(self.n_points, "n_points", self.radii)))
        _check_mapping(self.mapping, max(self.n_points))
        check_choice(self.joint, "joint", ("SMC", "CS_CM"))
        if (n_bins := max(part.n_bins for part in self.histograms())) > MAX_BINS:
            raise ValueError(
                f"n_points={max(self.n_points)} needs a histogram of {n_bins:,} bins, and the limit is {MAX_BINS:,}. "
                'Use fewer points, the uniform mapping "riu2", or joint="CS_CM".'
            )

    def histograms(self) -> list[Histogram]:
        parts = []
        for n_points, radius in zip(self.n_points, self.radii, strict=True):
            n = n_points + 2 if self.mapping == "riu2" else count_rotation_classes(n_points)
            parts += [
                Histogram(sizes, math.ceil(radius)) for sizes in ([(n, n, 2)] if self.joint == "SMC" else [(2, n)] * 2)
            ]
        return parts

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...]]:
        for n_points, radius in zip(self.n_points, self.radii, strict=True):
            sign, magnitude, center = _codes(pixels, n_points, radius, self.mapping, region, workers)
            yield from ([(sign, magnitude, center)] if self.joint == "SMC" else [(center, sign), (center, magnitude)])


def clbp(
    image: ArrayLike, n_points: int = 8, radius: float = 1, *, mapping: str = "riu2", workers: int | None = None
) -> CompletedCodes:
    """Compute the completed local binary pattern [1]_ of each pixel.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    n_points, radius, workers : optional
        As in `lbp`.
    mapping : {"riu2", "ri"}, optional
        ``"riu2"`` gives the ``n_points + 2`` uniform codes. ``"ri"`` numbers every rotation class (36 for
        8 points), and takes up to 20 points.

    Returns
    -------
    sign : (M, N) ndarray
        The mapped pattern of sample ≥ centre.
    magnitude : (M, N) ndarray
        The mapped pattern of ``|sample − centre|`` ≥ the mean of those. The mean leaves out a border of
        ``ceil(radius)``, unless nothing would remain.
    center : (M, N) ndarray
        1 where the pixel is at least the image's mean.

    References
    ----------
    .. [1] Z. Guo, L. Zhang and D. Zhang, "A completed modeling of local binary pattern operator for texture
           classification", IEEE TIP 19(6), 2010.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> [int(codes.max()) for codes in clbp(gravel())]
    [9, 9, 1]
    """
    n_points, radius, image = check_points(n_points), check_radius(radius), check_image(image)
    _check_mapping(mapping, n_points)
    return _codes(as_pixels(image), n_points, radius, mapping, Region(image.shape, bordered=True), workers)
