"""Dense features of Dask arrays."""

import functools
import math
from typing import Any

import numpy as np

from .._engine.boxes import Box
from .._engine.windows import Windows
from .._features.dense import apply_to_windows, check_windows
from .._features.extractor import make_extractor
from .._features.views import join
from .._shared.types import Array
from ..descriptors import Descriptor
from .arrays import as_lazy_picture, count_features, lazy_views
from .chunks import Chunk, ChunkedImage, Crop, Knowledge

_VALUES_A_CHUNK = 2**25


def dense_features(
    array: Any,
    descriptor: Any = "robust",
    *,
    window: int = 32,
    step: int = 8,
    mask: Any = None,
    channel_axis: int | None = None,
    **params: Any,
) -> Any:
    """Describe overlapping windows lazily, as `texdesc.dense_features` does, with no limit on the result.

    The result is the same, up to rounding.

    Parameters
    ----------
    array : dask.array.Array or array_like
        As in `texdesc.dask.describe`.
    mask : dask.array.Array or array_like, optional
        As in `texdesc.dask.describe`.
    descriptor, window, step, channel_axis, **params : optional
        As in `texdesc.dense_features`.

    Returns
    -------
    features : (rows, columns, n_features) dask.array.Array of float32

    Examples
    --------
    >>> import dask.array as da
    >>> dense_features(da.zeros((30_000, 30_000), dtype=np.uint8, chunks=3000), "lbp").shape
    (3750, 3750, 256)
    """
    extractor = make_extractor(descriptor, params, None, channel_axis)
    picture = as_lazy_picture(array, mask, extractor.channel_axis)
    box, windows = Box(0, 0, *picture.pixels.shape[:2]), check_windows(window, step, picture.pixels.shape)
    views, region = lazy_views(picture, extractor), None if picture.mask is None else Crop(picture.mask, box)
    runs = [_of_member(view.member.for_windows(), Crop(view.pixels, box), region, windows) for view in views]
    return join(runs, [view.divisor for view in views])


def _of_member(descriptor: Descriptor, image: Crop, mask: Crop | None, windows: Windows) -> Any:
    n_features, step = count_features(descriptor, image.array, (windows.side, windows.side)), windows.step
    reach, largest = windows.side // 2 + step, step * math.isqrt(_VALUES_A_CHUNK // n_features)
    chunked = ChunkedImage(descriptor, image, mask)
    chunked = chunked.surveyed() if descriptor.pools else chunked
    chunked.divide((step, step), reach, largest, has_halo=descriptor.pools)
    function = functools.partial(_slide, windows=windows, n_features=n_features)
    return chunked.mosaics(function, [np.float32], lambda _axis, length: math.ceil(length / step), n_features)[0]


def _slide(
    chunk: Chunk, pixels: Array, mask: Array | None, knowledge: Knowledge, windows: Windows, n_features: int
) -> list[Array]:
    cells = Box(chunk.box.top // windows.step, chunk.box.left // windows.step, *windows.grid_shape(chunk.box[2:]))
    features = np.zeros((*cells[2:], n_features), np.float32)
    if not chunk.descriptor.pools:
        apply_to_windows(chunk.descriptor, pixels, mask, chunk.area, windows, cells, features)
    else:
        chunk.descriptor.slide(chunk.blocks(pixels, mask, knowledge), windows, cells, features)
    return [features]
