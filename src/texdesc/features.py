"""Feature vectors: histograms of codes, for an image, its cells or its regions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._extractor import check_cell_size, empty_grid, make_extractor
from ._kernels.counting import normalise
from ._parallel import run_all
from ._regions import Region
from ._sources import blaming
from ._tiles import Block
from ._validation import Array, check_channels, check_image, check_integer, check_mask, check_numbers, check_shape

_MAX_HISTOGRAM_BINS = 2**24


def histogram(
    codes: ArrayLike, n_bins: int, *, mask: ArrayLike | None = None, cell_size: int | tuple[int, int] | None = None
) -> Array:
    """Count the codes of a map, and normalise the counts to sum to 1.

    Parameters
    ----------
    codes : (M, N) or (N,) array_like of int
        A code map, with values from 0 to ``n_bins - 1``.
    n_bins : int
        The number of possible codes, up to 2²⁴. For an LBP map, see `n_features`.
    mask : array_like, optional
        Only the codes where this is not zero count. Unlike the `mask` of `describe`, it cannot undo what the
        pixels outside it did to the codes inside.
    cell_size : int or (int, int), optional
        Count each cell of a grid apart, as in `describe`.

    Returns
    -------
    histogram : (n_bins,) or (rows, columns, n_bins) ndarray of float64

    Examples
    --------
    >>> histogram([[0, 1], [1, 3]], 4)
    array([0.25, 0.5 , 0.  , 0.25])
    """
    n_bins, cell = check_integer(n_bins, "n_bins", 1, _MAX_HISTOGRAM_BINS), check_cell_size(cell_size)
    given = check_numbers(codes, "codes")
    if given.dtype.kind == "f":
        raise TypeError(f"codes must be integers, not {given.dtype}. If they are whole numbers, use codes.astype(int).")
    selected = None if mask is None else np.atleast_2d(check_mask(mask, given.shape))
    code_map = check_image(np.atleast_2d(given), "codes")
    counted = code_map if selected is None else code_map * selected
    low, high = counted.min() if counted.dtype.kind == "i" else 0, counted.max()
    if low < 0 or int(high) >= n_bins:
        raise ValueError(f"codes must lie from 0 to n_bins - 1 = {n_bins - 1}, but one is {low if low < 0 else high}.")
    is_narrow = code_map.dtype.kind == "u" and code_map.itemsize <= 2
    code_map = np.require(code_map, f"u{code_map.itemsize if is_narrow else 4}", ["C", "W"])
    grid = empty_grid(code_map.shape, cell, n_bins)
    region = Region(code_map.shape, None if selected is None else selected.view(np.uint8))
    region.tally((code_map,), (n_bins,), Block(0, 0, *(cell or code_map.shape)), grid)
    normalise(grid.reshape(-1, n_bins), np.array([n_bins]), np.ones(1))
    return grid if cell else grid[0, 0]


def describe(
    image: ArrayLike,
    descriptor: str = "robust",
    *,
    mask: ArrayLike | None = None,
    cell_size: int | tuple[int, int] | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> Array:
    """Describe the texture of an image by a feature vector.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype, or a 3-D one with `channel_axis`.
    descriptor : {"robust", "rambp", "lbp", "mbp", "ambp", "clbp", "brint", "mrelbp"}, optional
        The default withstands rotation, noise and blur together.
    mask : (M, N) array_like, optional
        Describe only the region where this is not zero. Values outside it have no effect, and may be NaN.
    cell_size : int or (int, int), optional
        Describe each cell of a grid that starts at the top left. Rows and columns that do not fill a cell
        are left out. A cell that lies wholly outside `mask` is all zeros.
    channel_axis : int, optional
        The axis of the channels. Each is described apart, and the vectors are joined with equal weight.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.
    **params
        The descriptor's own parameters. :doc:`/descriptors` lists them.

    Returns
    -------
    features : (n_features,) or (rows, columns, n_features) ndarray of float64
        Each vector sums to 1.

    See Also
    --------
    describe_many, describe_regions, n_features, chi2_distance

    Examples
    --------
    >>> from skimage.data import gravel
    >>> describe(gravel(), "lbp", n_points=24, radius=3, method="uniform").shape
    (26,)
    >>> describe(gravel(), "rambp", cell_size=128).shape
    (4, 4, 256)
    """
    return make_extractor(descriptor, params, cell_size, channel_axis)(image, mask, workers)


def describe_regions(
    image: ArrayLike,
    label_image: ArrayLike,
    descriptor: str = "robust",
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
    channels = check_channels(image, channel_axis)
    label_map = check_shape(label_image, channels[0].shape, "label_image")
    if label_map.dtype.kind == "f":
        raise TypeError(f"label_image must hold integers, not {label_map.dtype}. Use label_image.astype(int).")
    if label_map.min() < 0:
        raise ValueError("label_image must not be negative. Use 0 for the background.")
    labels, boxes = _find_regions(label_map)
    features = np.empty((len(labels), len(channels) * extractor.n_bins))

    def describe_region(i: int) -> None:
        parts = [channel[boxes[i]] for channel in channels]
        crop = parts[0] if channel_axis is None else np.stack(parts, axis=channel_axis)
        with blaming(f"Region {labels[i]}"):
            features[i] = extractor(crop, label_map[boxes[i]] == labels[i], workers if len(labels) == 1 else 1)

    mean_size = sum(label_map[box].size for box in boxes) / max(len(boxes), 1)
    run_all(describe_region, range(len(labels)), extractor.batch_workers(mean_size, workers))
    return labels, features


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


def n_features(descriptor: str = "robust", **params: Any) -> int:
    """Tell the length of a descriptor's vector, for one channel. It never depends on the image.

    Parameters
    ----------
    descriptor, **params : optional
        As in `describe`.

    Returns
    -------
    n_features : int

    Examples
    --------
    >>> n_features("lbp", n_points=8, method="nri_uniform")
    59
    """
    return make_extractor(descriptor, params).n_bins
