"""A feature vector for each of many overlapping windows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._engine import threads
from .._engine.boxes import Box
from .._engine.plan import check_grid
from .._engine.windows import Windows
from .._shared.types import Array
from .._shared.validation import check_integer
from ..descriptors import Descriptor, Function
from ..descriptors.composite import WholeImage
from ..io.sources import picture_in_memory
from .extractor import Extractor, make_extractor


def dense_features(
    image: ArrayLike,
    descriptor: Any = "robust",
    *,
    window: int = 32,
    step: int = 8,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> Array:
    """Describe a window around each square of a grid that covers the whole image.

    The codes are those of the whole image, and are computed once. So are its statistics, such as the mean that CLBP
    compares with, or the range that GLCM divides into levels. The cost does not grow with the window, except for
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
    extractor.descriptor.check_fitted()
    picture = picture_in_memory(image, mask, channel_axis)
    pixels, windows = extractor.pixels_of(picture), check_windows(window, step, picture.pixels.shape)
    cells = Box(0, 0, *windows.grid_shape(pixels.shape))

    # Each member fills a run of the features, once for each channel if it takes them apart.
    jobs = []
    for member in extractor.members:
        seen = extractor.as_seen_by(member, pixels[None], [picture.mask])[0]
        channels = [seen] if seen.ndim == 2 or member.sees_colour else np.moveaxis(seen, -1, 0)
        share = extractor.share_of(member, len(channels))
        length = _count_features(member, channels[0], picture.mask, windows)
        jobs += [(member, channel, length, share) for channel in channels]
    n_features = sum(length for _, _, length, _ in jobs)
    check_grid(cells[2:], n_features, f"step={step}", "dense_features")
    features, start = np.zeros((*cells[2:], n_features), np.float32), 0
    with threads.limit(workers):
        for member, channel, length, share in jobs:
            own = features[..., start : (start := start + length)]
            if not member.pools:
                apply_to_windows(member, channel, picture.mask, Box(0, 0, *channel.shape[:2]), windows, cells, own)
            else:
                source = member.source_of(channel, picture.mask, is_cropped=False)
                member.slide(member.plan.surveyed_blocks(source), windows, cells, own)
            if share != 1:
                own *= share
    return features


def check_windows(window: Any, step: Any, shape: tuple[int, ...]) -> Windows:
    side, step = check_integer(window, "window", 1), check_integer(step, "step", 1, 2**30)
    return Windows(min(side, 2 * (max(shape[:2]) + step)), step)  # A larger window would see no more.


def _count_features(descriptor: Descriptor, image: Array, mask: Array | None, windows: Windows) -> int:
    if not isinstance(descriptor, Function):
        return len(descriptor.feature_names())
    top, left = (0, 0) if mask is None else np.unravel_index(mask.argmax(), mask.shape)
    box = Box(int(top), int(left), windows.side, windows.side).slices
    return len(descriptor.apply(image[box], None if mask is None else mask[box]))


def apply_to_windows(
    descriptor: Descriptor, pixels: Array, mask: Array | None, area: Box, windows: Windows, cells: Box, out: Array
) -> None:
    """Describe each of a rectangle of windows by itself, into a zeroed `out`. The pixels are this area of the image."""
    extractor = Extractor(descriptor)
    for row, column in np.ndindex(cells[2:]):
        threads.check_for_stop()
        window = windows.pixels_of(Box(cells.top + row, cells.left + column, 1, 1))
        if not window.overlaps(area):
            continue
        box = window.relative_to(area).clipped(pixels.shape).slices
        if mask is None or mask[box].any():
            counted = np.ones(pixels[box].shape[:2], bool) if mask is None else mask[box]
            # Only a mask keeps a border from being left out.
            is_plain = mask is None and isinstance(descriptor, WholeImage)
            vector = extractor.of_stack(pixels[box][None], None if is_plain else [counted])[0]
            if len(vector) != out.shape[-1]:
                raise ValueError(
                    f"{descriptor.name} gives {len(vector)} features for one window, and {out.shape[-1]} for another."
                )
            out[row, column] = vector
