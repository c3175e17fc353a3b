"""Segmentation as users call it."""

import numpy as np
from sklearn.metrics import cohen_kappa_score

from ... import noise
from ..._engine import threads
from ..._engine.libraries import serial_blas
from ..._restoration.repair import Keep
from ..._shared.types import Array, ImageLike
from ..._shared.validation import check_integer
from ...io.depth import EIGHT_BITS
from ...io.picture import Picture
from ...io.sources import read_label_image, read_picture
from ..cells import CELL, cell_maxima, cell_means, in_whole_cells, to_pixels
from ..pixels.model import PixelModel
from ..samples import as_sample, repaired
from .features import measure
from .grid import CellGrid
from .merging import find_regions, has_distinct_regions, sharpen
from .partition import Partition, Seeds
from .small_windows import WINDOWS, cluster_pixels

MAX_REGIONS = 64  # Merging compares every pair of three times as many.
MAX_PIXELS = 2**27  # It keeps the memory under 8 GiB.
_WIDE_WINDOW, _WINDOW_LIMITS = 50, (2, 800)  # The first is what the features and the grid see of an image as it is.
_CONFIRMING_KAPPA, _PIXELS_COMPARED = 0.55, 10_000  # The first was chosen on the micrographs and the mosaics.
_MOST_DEPENDENCE = 0.3  # Two equal regions that were the clusters themselves would have 1.
_LEAST_SIDE_TO_ZOOM = 256  # A smaller image has too few cells to halve.
_ROWS_AT_ONCE = 64  # It bounds the memory.


def segment(
    image: ImageLike,
    n_regions: int | None = None,
    *,
    markers: ImageLike | None = None,
    window: int | None = None,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
) -> Array:
    """Divide an image into regions or things of one texture each. See :doc:`/segment`.

    The image is first repaired as by `restore`. Patches of one texture get the same label, even if they do not touch.
    The result depends on nothing but the arguments.

    Parameters
    ----------
    image : array_like, path or PIL.Image.Image
        Grey, colour or of up to 16 channels, and of at most 2²⁷ pixels.
    n_regions : int, optional
        The number of textures, up to 64. Without it or `markers`, there are as many as are clearly distinct.
    markers : (M, N) array_like of int, or path, optional
        Scribbles: the label of each marked pixel, and 0 elsewhere. One label may cover several textures.
    window : int, optional
        The side in pixels of what it looks at, from 2 to 800: about that of the smallest region. By default it is
        chosen by the `markers` or for `n_regions`, and is 50 without either.
    mask : (M, N) array_like, optional
        Segment only where this is not zero. Values outside it have no effect, and may be NaN.
    channel_axis : int, optional
        The axis of an array's channels, if they are not RGB or RGBA on the last.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Returns
    -------
    labels : (M, N) ndarray of int
        Those of `markers`, or else from 1 for the largest region. Outside the mask they are 0.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> labels = segment(np.hstack([brick()[:200, :200], grass()[:200, :100]]), 2)
    >>> labels[100, [100, 250]].tolist()
    [1, 2]
    """
    picture = read_picture(image, mask, channel_axis)
    height, width = shape = picture.pixels.shape[:2]
    if height * width > MAX_PIXELS:
        raise ValueError(f"image is {height}×{width}, and the limit is {MAX_PIXELS:,} pixels. Segment it in parts.")
    inside = np.ones(shape, bool) if picture.mask is None else picture.mask
    count = None if n_regions is None else check_integer(n_regions, "n_regions", 1, MAX_REGIONS)
    marks = None if markers is None else read_label_image(markers, picture, "markers")
    names = None if marks is None else _check_markers(marks, count)

    side = None if window is None else check_integer(window, "window", *_WINDOW_LIMITS)
    if side is not None and side > WINDOWS[-1] and height * width * (_WIDE_WINDOW / side) ** 2 > MAX_PIXELS:
        raise ValueError(f"window is {side}, and image is too large for one between {WINDOWS[-1]} and {_WIDE_WINDOW}.")

    with threads.limit(workers), serial_blas():
        sample = as_sample(picture).with_depth()
        sample = repaired(sample.in_units(EIGHT_BITS) if sample.depth.has_8_bits else sample, Keep.OUTLIERS)
        if marks is not None and names is not None:
            return np.where(marks > 0, marks, _from_markers(picture, sample, inside, marks, names, side) * inside)
        regions = _without_markers(sample, inside, count, side)
    ranks = np.argsort(np.argsort(-np.bincount(regions[inside], minlength=regions.max() + 1), kind="stable"))
    return (ranks.astype(np.int32) + 1)[regions] * inside


def _from_markers(
    picture: Picture, sample: Picture, inside: Array, marks: Array, names: Array, window: int | None
) -> Array:
    """Wide regions if they are distinct or a pixel classifier confirms them, and otherwise what that gives."""
    if len(names) == 1:
        return np.full(inside.shape, names[0])

    def by_pixel() -> Array:
        return PixelModel.of_picture(picture, marks).apply(picture, gives_labels=True)

    if window is not None and window <= WINDOWS[-1]:
        return by_pixel()
    partition, regions = _wide_regions(sample, inside, None, marks, window or _WIDE_WINDOW)
    wide = names[partition.owners - 1][regions]
    if window is not None or has_distinct_regions(partition):
        return wide
    fine, sampled = by_pixel(), np.flatnonzero(inside)[:: np.count_nonzero(inside) // _PIXELS_COMPARED | 1]
    return wide if cohen_kappa_score(wide.take(sampled), fine.take(sampled)) >= _CONFIRMING_KAPPA else fine


def _without_markers(sample: Picture, inside: Array, count: int | None, window: int | None) -> Array:
    """Wide regions, unless the image has none and so many were asked for."""
    if window is not None and window <= WINDOWS[-1]:
        return cluster_pixels(sample, inside, count, [window])
    partition, regions = _wide_regions(sample, inside, count, None, window or _WIDE_WINDOW)
    if window is None and count is not None and not has_distinct_regions(partition):
        clusters = cluster_pixels(sample, inside, count, WINDOWS)
        if _are_unrelated(regions[inside], clusters[inside], count):
            return clusters
    return regions


def _are_unrelated(regions: Array, clusters: Array, count: int) -> bool:
    """Whether all regions hold much the same mixture of the clusters, of which none is missing."""
    table = np.bincount(regions * count + clusters, minlength=count**2).reshape(count, count) / len(regions)
    shares = table.sum(axis=0)
    by_chance = np.outer(table.sum(axis=1), shares)
    return bool(shares.all() and np.abs(table - by_chance).sum() < _MOST_DEPENDENCE)


def _wide_regions(
    sample: Picture, inside: Array, count: int | None, marks: Array | None, window: int
) -> tuple[Partition, Array]:
    """The partition of the cells, and each pixel's region. Another window is had by resizing the image."""
    names = None if marks is None else np.unique(marks[marks > 0])
    if window == _WIDE_WINDOW:
        partition = _divide(sample, inside, count, marks, names)
        return partition, _at_pixels(partition, inside.shape)
    pixels = noise.rescale(sample.pixels, _WIDE_WINDOW / window, channel_axis=-1 if sample.pixels.ndim == 3 else None)
    places = np.ix_(*(np.arange(old) * new // old for old, new in zip(inside.shape, pixels.shape, strict=False)))

    def moved(values: Array) -> Array:
        out = np.zeros(pixels.shape[:2], values.dtype)
        np.maximum.at(out, places, values)
        return out

    resized = sample._replace(pixels=pixels, mask=None)
    partition = _divide(resized, moved(inside), count, None if marks is None else moved(marks), names)
    return partition, _at_pixels(partition, pixels.shape[:2])[places]


def _check_markers(marks: Array, count: int | None) -> Array:
    names = np.unique(marks[marks > 0])
    if not 1 <= len(names) <= MAX_REGIONS:
        raise ValueError(f"markers must hold from 1 to {MAX_REGIONS} labels within the mask, not {len(names)}.")
    if count not in (None, len(names)):
        raise ValueError(f"n_regions is {count}, but markers has {len(names)} labels. Give only one of them.")
    return names


def _divide(sample: Picture, inside: Array, count: int | None, marks: Array | None, names: Array | None) -> Partition:
    """Find the regions on a coarse grid, which is quicker, and their borders on the fine one."""
    zoom = 2 if min(inside.shape) >= _LEAST_SIDE_TO_ZOOM and np.count_nonzero(inside) >= _LEAST_SIDE_TO_ZOOM**2 else 1

    def by_cell(values: Array, side: int) -> Array:
        return cell_maxima(in_whole_cells(values, "constant", zoom * CELL), side)

    def seeds_of(side: int) -> Seeds:
        if marks is None or names is None:
            return Seeds(np.empty(0, np.intp), np.empty(0, np.intp))
        greatest = by_cell(marks, side)
        cells = np.flatnonzero(greatest)
        return Seeds(cells, np.searchsorted(names, greatest.take(cells)) + 1)

    fine_inside = by_cell(inside, CELL)
    if count is not None and count > np.count_nonzero(fine_inside):
        raise ValueError(f"n_regions is {count}, but the image or its mask is too small for so many.")
    features = measure(sample._replace(pixels=in_whole_cells(sample.pixels, "symmetric", zoom * CELL)))
    seeds = seeds_of(zoom * CELL)
    coarse = CellGrid(cell_means(features, zoom), by_cell(inside, zoom * CELL), seeds.some_of_each(), zoom)
    partition = find_regions(coarse, count if marks is None else None, seeds)
    return sharpen(partition, features, fine_inside, seeds_of(CELL))


def _at_pixels(partition: Partition, shape: tuple[int, ...]) -> Array:
    scores = partition.indicators() if partition.scores is None else partition.scores
    regions = np.empty(shape, np.int16)

    def fill(start: int) -> None:
        rows = slice(start, min(start + _ROWS_AT_ONCE, shape[0]))
        regions[rows] = to_pixels(scores, rows, shape[1]).argmax(axis=0)

    threads.run_all(fill, range(0, shape[0], _ROWS_AT_ONCE), 5 * len(scores) * regions.size)
    return regions
