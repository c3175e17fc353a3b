"""Segmentation as users call it."""

import numpy as np

from ..._engine import threads
from ..._engine.libraries import serial_blas
from ..._shared.types import Array, ImageLike
from ..._shared.validation import check_integer
from ...io.depth import EIGHT_BITS
from ...io.picture import Picture
from ...io.sources import read_label_image, read_picture
from ...restoration.repair import Keep
from ..cells import CELL, cell_maxima, cell_means, in_whole_cells, to_pixels
from ..samples import as_sample, repaired
from .features import measure
from .grid import Grid
from .merging import find_regions, sharpen
from .partition import Partition, Seeds

MAX_REGIONS = 64
MAX_PIXELS = 2**27
_LEAST_SIDE_TO_ZOOM = 256
_ROWS_AT_ONCE = 64


def segment(
    image: ImageLike,
    n_regions: int | None = None,
    *,
    markers: ImageLike | None = None,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
) -> Array:
    """Divide an image into regions of one texture each. See :doc:`/segment`.

    The image is first repaired as by `restore`. Patches of one texture get the same label, even if they do not touch.
    The result depends on nothing but the arguments.

    Parameters
    ----------
    image : array_like, path or PIL.Image.Image
        Grey or colour, of at most 2²⁷ pixels.
    n_regions : int, optional
        The number of textures, up to 64. Without it or `markers`, there are as many as are clearly distinct.
    markers : (M, N) array_like of int, or path, optional
        Scribbles: the label of each marked pixel, and 0 elsewhere. One label may cover several textures.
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

    with threads.limit(workers), serial_blas():
        sample = as_sample(picture).with_depth()
        sample = sample.in_units(EIGHT_BITS) if sample.depth.has_8_bits else sample
        partition = _divide(repaired(sample, Keep.OUTLIERS), inside, count, marks, names)
        regions = _at_pixels(partition, shape)

    if marks is None or names is None:
        ranks = np.argsort(np.argsort(-np.bincount(regions[inside], minlength=len(partition)), kind="stable"))
        return (ranks.astype(np.int32) + 1)[regions] * inside
    return np.where(marks > 0, marks, names[partition.owners - 1][regions] * inside)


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
        cells = np.flatnonzero(greatest := by_cell(marks, side))
        return Seeds(cells, np.searchsorted(names, greatest.take(cells)) + 1)

    fine_inside = by_cell(inside, CELL)
    if count is not None and count > np.count_nonzero(fine_inside):
        raise ValueError(f"n_regions is {count}, but the image or its mask is too small for so many.")
    features = measure(sample._replace(pixels=in_whole_cells(sample.pixels, "symmetric", zoom * CELL)))
    seeds = seeds_of(zoom * CELL)
    coarse = Grid(cell_means(features, zoom), by_cell(inside, zoom * CELL), seeds.some_of_each(), zoom)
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
