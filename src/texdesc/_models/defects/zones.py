"""Zones by the distance from each side of an image, since a rim or a margin is normal there and nowhere else.

Along each axis, the squares 0, 1, 2 to 3, 4 to 7 and so on from either side are a band. Two bands cross in a zone.
"""

import numpy as np

from ..._shared.types import Array

_MOST_BANDS = 10  # From each side. The last then begins 2048 pixels in.


def count_bands(n_squares: int) -> int:
    """The bands from each side of an image. The innermost takes all the rest, so that it is no sliver."""
    return min(max(((n_squares - 1) // 2).bit_length(), 1), _MOST_BANDS)


def bands_along(n_squares: int, n_bands: int) -> Array:
    """The band of each square, numbered from the first side to the second."""
    from_first = np.arange(n_squares)
    depths = np.minimum(np.frexp(np.minimum(from_first, from_first[::-1]))[1], n_bands - 1)
    return np.where(from_first <= from_first[::-1], depths, 2 * n_bands - 1 - depths)


def zone_maxima(maps: Array, n_bands: tuple[int, int]) -> Array:
    """The greatest of each map in each zone, or -inf where the image is too small to have that."""
    for axis, count in zip((1, 2), n_bands, strict=True):
        present, starts = np.unique(bands_along(maps.shape[axis], count), return_index=True)
        maxima = np.full((*maps.shape[:axis], 2 * count, *maps.shape[axis + 1 :]), -np.inf, np.float32)
        maxima.swapaxes(0, axis)[present] = np.maximum.reduceat(maps, starts, axis).swapaxes(0, axis)
        maps = maxima
    return maps


def at_squares(by_zone: Array, shape: tuple[int, ...]) -> Array:
    """Each zone's values at its squares, on the last two axes."""
    rows, columns = (bands_along(side, count // 2) for side, count in zip(shape, by_zone.shape[-2:], strict=True))
    return by_zone.take(columns, axis=-1).take(rows, axis=-2)


def pooled(maxima: Array) -> Array:
    """For each zone, the greatest from one band further out to the middle, and across that.

    What good images show further in is normal here too, and so a rim may wander to twice its distance.
    """
    for axis in (-2, -1):
        first, second = np.split(np.moveaxis(maxima, axis, 0), 2)
        one_further_out = np.maximum(np.arange(len(first)) - 1, 0)
        sides = [np.maximum.accumulate(side[::-1])[::-1][one_further_out] for side in (first, second[::-1])]
        maxima = np.moveaxis(np.concatenate([sides[0], sides[1][::-1]]), 0, axis)
    return np.maximum(maxima, middle_of(maxima))


def middle_of(by_zone: Array) -> Array:
    """The greatest in the four innermost zones."""
    rows, columns = (slice(count // 2 - 1, count // 2 + 1) for count in by_zone.shape[-2:])
    return by_zone[..., rows, columns].max(axis=(-2, -1), keepdims=True)


def depths_of_zones(n_bands: tuple[int, int]) -> Array:
    """The number of bands between each zone and the nearest side."""
    return np.minimum.outer(*(np.minimum(np.arange(2 * count), np.arange(2 * count)[::-1]) for count in n_bands))
