"""LBP, the local binary pattern."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import encode, ring_patterns
from .._kernels.ring import make_ring
from .._kernels.windows import CONSTANT, SYMMETRIC
from .._pixels import Pixels, as_pixels
from .._regions import Region
from .._tiles import Block, map_blocks
from .._validation import MAX_BINS, Array, check_choice, check_image
from .base import Descriptor, Histogram
from .mappings import code_dtype, count_rotation_classes, rotation_classes
from .scales import check_points, check_radii, check_radius, for_each_radius

_ENCODINGS = {
    "default": encode.DEFAULT,
    "ror": encode.ROR,
    "uniform": encode.UNIFORM,
    "nri_uniform": encode.NRI_UNIFORM,
}
_METHODS = (*_ENCODINGS, "var")
_MODES = {"symmetric": SYMMETRIC, "constant": CONSTANT}


def _count_codes(n_points: int, method: str) -> int:
    return {"uniform": n_points + 2, "nri_uniform": n_points * (n_points - 1) + 3}.get(method, 2**n_points)


def _prepare(image: Array, mode: str) -> Pixels:
    # The variance needs the image's own units, and a zero border its own zero.
    return as_pixels(image, rescale=False, shift=mode != "constant")


def _codes(pixels: Pixels, n_points: int, radius: float, method: str, mode: str, workers: int | None) -> Array:
    values, tie = pixels
    ring, margin = make_ring(n_points, radius, values.dtype), math.ceil(radius)
    dtype = np.float64 if method == "var" else code_dtype(_count_codes(n_points, method))

    def compute(block: Block) -> tuple[Array]:
        tile, out = block.tile(values, margin, _MODES[mode]), block.empty(dtype)
        if method == "var":
            ring_patterns.ring_variance(tile, margin, ring, tie, out)
        else:
            ring_patterns.lbp(tile, margin, ring, _ENCODINGS[method], tie, out)
        return (out,)

    return map_blocks(compute, values.shape, n_points / 16, workers)[0]


@dataclass
class Lbp(Descriptor):
    name = "lbp"

    n_points: Any = 8
    radius: Any = None
    radii: Any = None
    method: str = "default"
    mode: str = "symmetric"

    def __post_init__(self) -> None:
        self.radius, self.radii = None, check_radii(self.radius, self.radii, (1,))
        self.n_points = tuple(map(check_points, for_each_radius(self.n_points, "n_points", self.radii)))
        check_choice(self.mode, "mode", _MODES)
        if check_choice(self.method, "method", _METHODS) == "var":
            raise ValueError('method="var" gives variances, which have no fixed bins. Use lbp() and bin them yourself.')
        if (n_bins := self._count_bins(max(self.n_points))) > MAX_BINS:
            raise ValueError(
                f"method={self.method!r} with n_points={max(self.n_points)} needs {n_bins:,} bins, "
                f'and the limit is {MAX_BINS:,}. Use method="uniform".'
            )

    def _count_bins(self, n_points: int) -> int:
        return count_rotation_classes(n_points) if self.method == "ror" else _count_codes(n_points, self.method)

    @property
    def reach(self) -> int:
        return math.ceil(max(self.radii))

    def prepare(self, image: Array) -> Pixels:
        return _prepare(image, self.mode)

    def histograms(self) -> list[Histogram]:
        scales = zip(self.n_points, self.radii, strict=True)
        return [Histogram((self._count_bins(n_points),), math.ceil(radius)) for n_points, radius in scales]

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...]]:
        for n_points, radius in zip(self.n_points, self.radii, strict=True):
            codes = _codes(pixels, n_points, radius, self.method, self.mode, workers)
            yield (rotation_classes(codes, n_points) if self.method == "ror" else codes,)


def lbp(
    image: ArrayLike,
    n_points: int = 8,
    radius: float = 1,
    method: str = "default",
    *,
    mode: str = "symmetric",
    workers: int | None = None,
) -> Array:
    """Compute the local binary pattern of each pixel.

    This takes the positional arguments of `skimage.feature.local_binary_pattern`. Bit `i` is set if sample
    `i`, counted counter-clockwise from east, is at least the centre [1]_. Samples are bilinear.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    n_points : int, optional
        The number of samples on the circle: up to 254, or 64 for ``"default"`` and ``"ror"``.
    radius : float, optional
        The radius of the circle, up to 256.
    method : {"default", "ror", "uniform", "nri_uniform", "var"}, optional
        ``"default"``
            The bits as they are.
        ``"ror"``
            The least of the pattern's rotations. Rotation invariant.
        ``"uniform"``
            The number of ones if they form one run, else ``n_points + 1``. Rotation invariant.
        ``"nri_uniform"``
            A code for each length and position of a single run, and one for all other patterns.
        ``"var"``
            The variance of the samples. Rotation invariant, but it follows the contrast.
    mode : {"symmetric", "constant"}, optional
        What lies outside the image: its mirror image, or zeros as in scikit-image.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    codes : (M, N) ndarray
        In the smallest unsigned dtype that holds every possible code, or float64 for ``"var"``.

    References
    ----------
    .. [1] T. Ojala, M. Pietikäinen and T. Mäenpää, "Multiresolution gray-scale and rotation invariant
           texture classification with local binary patterns", IEEE TPAMI 24(7), 2002.

    Examples
    --------
    >>> lbp([[1, 1, 1], [1, 5, 9], [1, 1, 1]], 4, 1)
    array([[15, 15, 15],
           [15,  1,  1],
           [15, 15, 15]], dtype=uint8)
    """
    n_points, radius = check_points(n_points), check_radius(radius)
    check_choice(mode, "mode", _MODES)
    if check_choice(method, "method", _METHODS) in ("default", "ror") and n_points > 64:
        raise ValueError(f'n_points must be at most 64 for method={method!r}, not {n_points}. Use method="uniform".')
    return _codes(_prepare(check_image(image), mode), n_points, radius, method, mode, workers)
