"""RAMBP and its three stages, as functions."""

import numpy as np
from numpy.typing import ArrayLike

from ..._engine import threads
from ..._engine.blocks import assemble
from ..._engine.boxes import Box, split
from ..._engine.pixels import as_pixels
from ..._shared.types import Array
from ..._shared.validation import check_image, check_mask, check_shape, finite_range
from ..maps import code_maps
from .descriptor import BOX_SHAPE, PATCH_NANOSECONDS, RAMBP, Classification


def rambp(
    image: ArrayLike,
    *,
    window: int = 21,
    max_window: int = 5,
    radius: int | None = None,
    variant: str = "paper",
    mapping: str | None = None,
    workers: int | None = None,
) -> Array:
    """Compute the robust adaptive median binary pattern of each pixel.

    RAMBP [1]_ finds the pixels that impulse noise has corrupted, and compares medians of the others. Without
    `mapping` it is **not rotation invariant**. For textures that may be turned, ``describe(image, "robust")`` is best.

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
    mapping : {None, "ri", "riu2"}, optional
        Give the rotations of a pattern one code: one of 36 with ``"ri"``, or of 10 with ``"riu2"``.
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
    params = {"window": window, "max_window": max_window, "radius": radius, "variant": variant, "mapping": mapping}
    return code_maps(RAMBP, image, workers, **params)[0]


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
    return code_maps(Classification, image, workers, window=window, variant=variant)[0]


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
    descriptor, image = RAMBP(max_window=max_window), check_image(image)
    values, _, mask = _stage_input(image, bdnd(image, workers=workers) if clean is None else clean)

    def compute(box: Box) -> tuple[Array, ...]:
        return tuple(part[:, : box.width] for part in descriptor.patches(values, mask, box, np.float64)[1:])

    with threads.limit(workers):
        threshold, window_size = assemble(compute, split(Box(0, 0, *values.shape), BOX_SHAPE), PATCH_NANOSECONDS)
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
    descriptor = RAMBP(max_window=max_window, radius=radius)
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

    def compute(box: Box) -> list[Array]:
        medians = descriptor.patches(values, mask, box.grown(descriptor.ring_reach), np.float64)[0]
        patches = medians, box.padded(thresholds, descriptor.ring_reach), box.padded(sizes, descriptor.ring_reach)
        return descriptor.compare(patches, box, tie)

    with threads.limit(workers):
        return assemble(compute, split(Box(0, 0, *values.shape), BOX_SHAPE), PATCH_NANOSECONDS)[0]


def _stage_input(image: Array, clean: ArrayLike) -> tuple[Array, float, Array]:
    """The pixels in their own units, as thresholds need them, their tie, and the mask."""
    mask = check_mask(clean, image.shape, "clean", may_be_blank=True).view(np.uint8)
    return (*as_pixels(image, rescale=False, shift=False), mask)
