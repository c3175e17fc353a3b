"""Describing each region of a label image."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._engine import threads
from .._shared.types import Array
from .._shared.validation import check_shape
from ..io.sources import blaming
from .extractor import make_extractor, stacked
from .single import as_picture


def describe_regions(
    image: ArrayLike,
    label_image: ArrayLike,
    descriptor: Any = "robust",
    *,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> tuple[Array, Array]:
    """Describe each region of a label image, as `describe` does with a mask.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image, or a 3-D one with `channel_axis`.
    label_image : (M, N) array_like of int
        The region of each pixel. 0 is the background, which is not described.
    descriptor, channel_axis, workers, **params : optional
        As in `describe`.

    Returns
    -------
    labels : (n_regions,) ndarray
        The labels that occur, in rising order.
    features : (n_regions, n_features) ndarray of float64

    Examples
    --------
    >>> from skimage.data import gravel
    >>> label_image = np.zeros((512, 512), int)
    >>> label_image[:100, :100], label_image[200:, 300:] = 7, 3
    >>> labels, features = describe_regions(gravel(), label_image, "rambp")
    >>> labels.tolist(), features.shape
    ([3, 7], (2, 256))
    """
    extractor = make_extractor(descriptor, params, None, channel_axis)
    pixels = extractor.pixels_of(as_picture(image, None, channel_axis))
    label_map = check_shape(label_image, pixels.shape[:2], "label_image")
    if label_map.dtype.kind == "f":
        raise TypeError(f"label_image must hold integers, not {label_map.dtype}. Use label_image.astype(int).")
    if label_map.min() < 0:
        raise ValueError("label_image must not be negative. Use 0 for the background.")
    labels, boxes = _find_regions(label_map)
    if not len(labels):
        n_channels = 1 if channel_axis is None else pixels.shape[-1]
        return labels, np.empty((0, n_channels * len(extractor.descriptor.feature_names())))

    def describe_region(i: int) -> Array:
        with blaming(f"Region {labels[i]}"):
            return extractor.of_stack(pixels[boxes[i]][None], [label_map[boxes[i]] == labels[i]])[0]

    mean_size = sum(label_map[box].size for box in boxes) / len(boxes)
    with threads.limit(workers):
        vectors = threads.run_all(describe_region, range(len(labels)), extractor.nanoseconds_a_pixel * mean_size)
    return labels, stacked(vectors, extractor.descriptor.name)


def _find_regions(label_map: Array) -> tuple[Array, list[tuple[slice, ...]]]:
    from scipy.ndimage import find_objects

    # find_objects takes memory in proportion to the largest label, so sparse labels are renumbered.
    if label_map.max() <= min(label_map.size, 2**20):
        labels, numbered = np.arange(1, int(label_map.max()) + 1).astype(label_map.dtype), label_map
    else:
        labels = np.unique(label_map[label_map > 0])
        numbered = np.searchsorted(labels, label_map, side="right")
    boxes = find_objects(numbered, len(labels))
    return labels[[box is not None for box in boxes]], [box for box in boxes if box is not None]
