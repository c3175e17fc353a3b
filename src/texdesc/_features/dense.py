"""A feature vector for each of many overlapping windows."""

from typing import Any

import numpy as np

from .._engine import threads
from .._engine.boxes import Box
from .._engine.plan import check_grid
from .._engine.windows import Windows
from .._shared.types import Array, ImageLike
from .._shared.validation import check_integer
from ..descriptors import Descriptor
from ..io.sources import read_picture
from .extractor import make_extractor
from .stacks import describe_stack


def dense_features(
    image: ImageLike,
    descriptor: Any = "robust",
    *,
    window: int = 32,
    step: int = 8,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> Array:
    """Describe a window around each square of a grid that covers the whole image.

    The codes are those of the whole image, and are computed once. So are its statistics, such as the mean that CLBP
    compares with, or the range that GLCM divides into levels. Up to one pixel in a thousand at either end does not set
    that range, if it lies far from the rest. The cost does not grow with the window, except for
    ``"color"``, ``"dlbp"`` by rank and plain functions, which describe each window by itself.

    Parameters
    ----------
    image, descriptor, channel_axis, workers, **params : optional
        As in `describe`.
    window : int, optional
        The side of a window. Window ``(i, j)`` begins at row ``i * step + step // 2 - window // 2``, and likewise for
        the column. At the image's edge it is cut short.
    step : int, optional
        The side of the grid's squares.
    mask : (M, N) array_like, optional
        Count only the pixels where this is not zero. A window without any is all zeros.

    Returns
    -------
    features : (ceil(M / step), ceil(N / step), n_features) ndarray of float32
        It may hold at most 2²⁹ values, which is 2 GiB. `texdesc.dask.dense_features` has no limit.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> dense_features(gravel()[:100], "lbp", method="uniform").shape
    (13, 64, 10)
    """
    extractor = make_extractor(descriptor, params, None, channel_axis)
    picture = read_picture(image, mask, channel_axis)
    windows = check_windows(window, step, picture.pixels.shape)
    cells = Box(0, 0, *windows.grid_shape(picture.pixels.shape))
    with threads.limit(workers):
        views = extractor.views(picture)
        lengths = [_count_features(view.member, view.pixels, picture.mask, windows) for view in views]
        check_grid(cells[2:], sum(lengths), f"step={step}", "dense_features")
        features = np.zeros((*cells[2:], sum(lengths)), np.float32)
        for (member, pixels, divisor), run in zip(views, np.split(features, np.cumsum(lengths), -1), strict=False):
            if member.pools:
                sliding = member.for_windows()
                source = sliding.source_of(pixels, picture.mask, is_cropped=False)
                sliding.slide(sliding.plan.surveyed_blocks(source), windows, cells, run)
            else:
                apply_to_windows(member, pixels, picture.mask, Box(0, 0, *pixels.shape[:2]), windows, cells, run)
            if divisor != 1:
                run /= divisor
    return features


def check_windows(window: Any, step: Any, shape: tuple[int, ...]) -> Windows:
    side, step = check_integer(window, "window", 1), check_integer(step, "step", 1, 2**30)
    return Windows(min(side, 2 * (max(shape[:2]) + step)), step)  # A larger window would see no more.


def _count_features(descriptor: Descriptor, image: Array, mask: Array | None, windows: Windows) -> int:
    if descriptor.has_fixed_length:
        return descriptor.n_features
    top, left = (0, 0) if mask is None else np.unravel_index(mask.argmax(), mask.shape)
    box = Box(int(top), int(left), windows.side, windows.side).slices
    return len(descriptor.apply(image[box], None if mask is None else mask[box]))


def apply_to_windows(
    descriptor: Descriptor, pixels: Array, mask: Array | None, area: Box, windows: Windows, cells: Box, out: Array
) -> None:
    """Describe each of a rectangle of windows by itself, into a zeroed `out`. The pixels are this area of the image."""
    for row, column in np.ndindex(cells[2:]):
        threads.check_for_stop()
        window = windows.pixels_of(Box(cells.top + row, cells.left + column, 1, 1))
        if not window.overlaps(area):
            continue
        box = window.relative_to(area).clipped(pixels.shape).slices
        if mask is None or mask[box].any():
            counted = np.ones(pixels[box].shape[:2], bool) if mask is None else mask[box]
            # Only a mask keeps a border from being left out.
            is_plain = mask is None and not descriptor.has_fields
            vector = describe_stack(descriptor, pixels[box][None], None if is_plain else [counted])[0]
            if len(vector) != out.shape[-1]:
                raise ValueError(
                    f"{descriptor.name} gives {len(vector)} features for one window, and {out.shape[-1]} for another."
                )
            out[row, column] = vector
