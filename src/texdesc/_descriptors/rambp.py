"""RAMBP, the robust adaptive median binary pattern, and its three stages."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._kernels import bdnd as bdnd_kernels
from .._kernels.median import median_networks
from .._kernels.rambp import compare_patches, patch_medians
from .._kernels.simd import LANES
from .._kernels.windows import EDGE, SYMMETRIC
from .._pixels import Pixels, as_pixels
from .._regions import Region
from .._tiles import Block, map_blocks, round_up
from .._validation import (
    MAX_MEDIAN_WINDOW,
    MAX_RADIUS,
    MAX_WINDOW,
    Array,
    check_choice,
    check_image,
    check_integer,
    check_mask,
    check_shape,
    check_window,
    finite_range,
)
from .base import Descriptor, Histogram

_BLOCK_SHAPE = (256, 512)
_SORTED_BLOCK_SHAPE = (128, 128)

# W, SW, S, SE, E, NE, N, NW, on a square.
_MATLAB_RING = 7 * np.array([[(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)]], np.intp)


@functools.lru_cache(maxsize=64)
def _nearest_pixel_rings(radii: range) -> Array:
    angles = np.arange(8) * np.pi / 4
    return np.rint(np.multiply.outer(radii, np.stack([-np.sin(angles), np.cos(angles)], axis=1))).astype(np.intp)


@dataclass
class Rambp(Descriptor):
    name = "rambp"
    pixels_a_thread = 2_500

    window: int = 21
    max_window: int = 5
    radius: int | None = None
    variant: str = "paper"

    def __post_init__(self) -> None:
        self.window = check_window(self.window, "window", MAX_WINDOW)
        self.max_window = check_window(self.max_window, "max_window", MAX_MEDIAN_WINDOW)
        self.radius = None if self.radius is None else check_integer(self.radius, "radius", 1, MAX_RADIUS)
        self.matlab = check_choice(self.variant, "variant", ("paper", "matlab")) == "matlab"
        if self.matlab and (self.window, self.max_window, self.radius) != (21, 5, None):
            raise ValueError(
                'variant="matlab" has window=21, max_window=5 and no radius. Use variant="paper" for others.'
            )
        # The distance to the neighbours, for each window size.
        radii = range(self.max_window + 1, 2 * self.max_window + 1, 2)
        radii = radii if self.radius is None else range(self.radius, self.radius + 1)
        self.rings = _MATLAB_RING if self.matlab else _nearest_pixel_rings(radii)
        self.margin = 7 if self.matlab else radii[-1]

    @property
    def reach(self) -> int:
        return self.margin + self.max_window // 2 + self.window // 2

    def prepare(self, image: Array) -> Pixels:
        return as_pixels(image, shift=not self.matlab)  # The MATLAB code treats 0 specially.

    def histograms(self) -> list[Histogram]:
        return [Histogram((256,))]

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...]]:
        yield (self.codes(pixels, workers),)

    def classify(self, pixels: Pixels, workers: int | None) -> Array:
        """Stage 1, as a uint8 map that is 1 where clean."""
        values, tie = pixels
        margin, mode = self.window // 2, EDGE if self.matlab else SYMMETRIC
        is_8bit = values.dtype == np.uint8

        def compute(block: Block) -> tuple[Array]:
            tile, clean = block.tile(values, margin, mode), np.empty((block.height, round_up(block.width)), np.uint8)
            if is_8bit:
                bdnd_kernels.classify_8bit(tile, self.window, self.matlab, block.width, clean)
            else:
                groups = block.rounded_up(bdnd_kernels.GROUP_ROWS, bdnd_kernels.GROUP_COLUMNS)
                to_sort = groups.grown(margin).copy_from(values, mode)
                # NumPy's stable sort of uint16 is a radix sort.
                ranking = to_sort.argsort(axis=None, kind="stable" if values.dtype == np.uint16 else None)
                bdnd_kernels.classify_deep(to_sort, ranking, self.window, tie, self.matlab, clean)
            bdnd_kernels.rescue_in_3x3(tile, margin, tie, self.matlab, clean)
            return (clean[:, : block.width],)

        cost, block_shape = (12, _BLOCK_SHAPE) if is_8bit else (50, _SORTED_BLOCK_SHAPE)
        return map_blocks(compute, values.shape, cost, workers, block_shape)[0]

    def patches(self, values: Array, clean: Array, block: Block, dtype: DTypeLike) -> tuple[Array, Array, Array]:
        """Stage 2: the patch medians, thresholds and window sizes of a block, with spare columns for whole vectors."""
        shape, margin = (block.height, block.width + LANES), self.max_window // 2
        out = np.empty(shape, dtype), np.empty(shape, dtype), np.empty(shape, np.uint8)
        tiles = block.tile(values, margin), block.tile(clean, margin)
        patch_medians(*tiles, self.max_window, median_networks(self.max_window), self.matlab, out)
        return out

    def compare(self, patches: tuple[Array, Array, Array], block: Block, tie: float) -> Array:
        """Stage 3: the codes of a block, from the patches of the block grown by the margin."""
        codes = block.empty(np.uint8)
        compare_patches(patches, self.margin, self.rings, tie, self.matlab, codes)
        return codes

    def codes(self, pixels: Pixels, workers: int | None) -> Array:
        # The MATLAB code classifies the replicated pixels beyond the edge too, as far as a patch reaches.
        rim = self.max_window // 2 if self.matlab else 0
        height, width = shape = pixels.values.shape
        values = Block(0, 0, height, width).grown(rim).copy_from(pixels.values, EDGE) if rim else pixels.values
        clean = self.classify(Pixels(values, pixels.tie), workers)
        dtype = np.promote_types(values.dtype, np.float32)

        def compute(block: Block) -> tuple[Array]:
            top, left, rows, columns = block.grown(self.margin)
            patches = self.patches(values, clean, Block(top + rim, left + rim, rows, columns), dtype)
            if self.matlab:  # There, a neighbour outside the image is 0.
                medians = patches[0]
                medians[: max(-top, 0)] = medians[height - top :] = 0
                medians[:, : max(-left, 0)] = medians[:, width - left :] = 0
            return (self.compare(patches, block, pixels.tie),)

        # With its margins, a block is a whole number of vectors wide.
        block_shape = (_BLOCK_SHAPE[0], _BLOCK_SHAPE[1] + -2 * self.margin % LANES)
        return map_blocks(compute, shape, 4, workers, block_shape)[0]


def rambp(
    image: ArrayLike,
    *,
    window: int = 21,
    max_window: int = 5,
    radius: int | None = None,
    variant: str = "paper",
    workers: int | None = None,
) -> Array:
    """Compute the robust adaptive median binary pattern of each pixel.

    RAMBP [1]_ finds the pixels that impulse noise has corrupted, and compares medians of the others. It is
    **not rotation invariant**: for textures that may be turned, use ``describe(image, "robust")``.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    window : int, optional
        The side of the large window that classifies pixels. Odd, from 3 to 101.
    max_window : int, optional
        The largest side of a patch. Odd, from 3 to 21.
    radius : int, optional
        A fixed distance to the eight neighbours, up to 256. By default it is `max_window` plus the pixel's
        own window size, so noise moves the neighbours. ``radius=6`` holds them where a clean pixel has
        them, which gains about 15 points of accuracy on copies of Outex images with 50% or 70% salt
        and pepper.
    variant : {"paper", "matlab"}, optional
        ``"matlab"`` gives the codes of the authors' MATLAB program, which differs from their paper. It
        takes no other `window`, `max_window` or `radius`.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    codes : (M, N) ndarray of uint8
        Bit `i` is set if the pixel's threshold is at least the patch median of neighbour `i`, counted
        counter-clockwise from east.

    See Also
    --------
    bdnd, adaptive_threshold, binary_pattern : The three stages.

    References
    ----------
    .. [1] M. Alkhatib and A. Hafiane, "Robust Adaptive Median Binary Pattern for noisy texture
           classification and retrieval".

    Examples
    --------
    >>> from skimage.data import gravel
    >>> codes = rambp(gravel())
    >>> codes.shape, codes.dtype
    ((512, 512), dtype('uint8'))
    """
    descriptor = Rambp(window, max_window, radius, variant)
    return descriptor.codes(descriptor.prepare(check_image(image)), workers)


def bdnd(image: ArrayLike, *, window: int = 21, variant: str = "paper", workers: int | None = None) -> Array:
    """Find the clean pixels, by boundary discriminative noise detection: the first stage of RAMBP.

    The sorted values of a window are cut at the widest gap on each side of their median. A pixel is clean
    if it lies between the cuts, in its large window or in its 3×3 window.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image.
    window, variant, workers : optional
        As in `rambp`.

    Returns
    -------
    clean : (M, N) ndarray of bool
        True where the pixel is clean. Even in an image without noise, some are not.

    Examples
    --------
    >>> image = np.arange(25).reshape(5, 5)
    >>> image[2, 2] = 255
    >>> bool(bdnd(image)[2, 2])
    False
    """
    descriptor = Rambp(window=window, variant=variant)
    return descriptor.classify(as_pixels(check_image(image)), workers).view(bool)


def adaptive_threshold(
    image: ArrayLike, clean: ArrayLike | None = None, *, max_window: int = 5, workers: int | None = None
) -> tuple[Array, Array]:
    """Find the value that each pixel's neighbours are compared with: the second stage of RAMBP.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image.
    clean : (M, N) array_like, optional
        Non-zero where the pixel is clean. By default, ``bdnd(image)``.
    max_window, workers : int, optional
        As in `rambp`.

    Returns
    -------
    threshold : (M, N) ndarray of float64
        A clean pixel's own value. For a corrupted one, the median of the clean pixels in the smallest window
        that is at least half clean, or else in the largest.
    window_size : (M, N) ndarray of uint8
        The side of that window, or 1 for a clean pixel.

    Examples
    --------
    >>> image = np.array([[10, 20, 30], [40, 255, 50], [60, 70, 80]])
    >>> threshold, window_size = adaptive_threshold(image, image < 255)
    >>> float(threshold[1, 1]), int(window_size[1, 1])
    (45.0, 3)
    """
    descriptor, image = Rambp(max_window=max_window), check_image(image)
    values, _, mask = _stage_input(image, bdnd(image, workers=workers) if clean is None else clean)

    def compute(block: Block) -> tuple[Array, ...]:
        return tuple(part[:, : block.width] for part in descriptor.patches(values, mask, block, np.float64)[1:])

    threshold, window_size = map_blocks(compute, values.shape, 4, workers, _BLOCK_SHAPE)
    return threshold, window_size


def binary_pattern(
    image: ArrayLike,
    clean: ArrayLike,
    threshold: ArrayLike,
    window_size: ArrayLike,
    *,
    max_window: int = 5,
    radius: int | None = None,
    workers: int | None = None,
) -> Array:
    """Compare each pixel's threshold with eight patch medians: the last stage of RAMBP.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image.
    clean : (M, N) array_like
        The output of `bdnd`.
    threshold, window_size : (M, N) array_like
        The output of `adaptive_threshold`, with the same `max_window`.
    max_window, radius, workers : int, optional
        As in `rambp`.

    Returns
    -------
    codes : (M, N) ndarray of uint8
        The codes of the paper variant.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> image = gravel()
    >>> clean = bdnd(image)
    >>> codes = binary_pattern(image, clean, *adaptive_threshold(image, clean))
    >>> np.array_equal(codes, rambp(image))
    True
    """
    descriptor = Rambp(max_window=max_window, radius=radius)
    values, tie, mask = _stage_input(check_image(image), clean)
    thresholds = np.ascontiguousarray(check_shape(threshold, values.shape, "threshold"), np.float64)
    finite_range(thresholds, "threshold")
    given = check_shape(window_size, values.shape, "window_size")
    low, high = finite_range(given, "window_size")
    if low < 1 or high > max_window or not np.array_equal(given, sizes := given.astype(np.uint8, order="C") | 1):
        raise ValueError(
            f"window_size must hold odd numbers from 1 to max_window, {max_window}. "
            "Take it from adaptive_threshold with the same max_window."
        )

    def compute(block: Block) -> tuple[Array]:
        medians = descriptor.patches(values, mask, block.grown(descriptor.margin), np.float64)[0]
        patches = medians, block.tile(thresholds, descriptor.margin), block.tile(sizes, descriptor.margin)
        return (descriptor.compare(patches, block, tie),)

    return map_blocks(compute, values.shape, 4, workers, _BLOCK_SHAPE)[0]


def _stage_input(image: Array, clean: ArrayLike) -> tuple[Array, float, Array]:
    """The pixels in their own units, as thresholds need them, their tie, and the mask."""
    mask = check_mask(clean, image.shape, "clean", may_be_blank=True).view(np.uint8)
    return (*as_pixels(image, rescale=False, shift=False), mask)
