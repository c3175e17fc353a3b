"""Bringing each channel of an image to the same range, so that a model carries over to another exposure."""

from collections.abc import Sequence

import numpy as np

from ..._engine.boxes import Box
from ..._shared.types import Array
from ...io.picture import Picture

# These were chosen on the micrographs that docs/segment.md names.
_TAIL = 0.05  # Of the pixels, at each end of a range. Unlike a median, its ends hardly move with the classes' shares.
_N_STRIPS, _STRIP = 4, 128
_MOST_VALUES = 2**16
_LARGEST_VALUE = 3  # Where the range is ±0.5.
_NARROW, _OVERHANG = 1 / 3, 0.1  # Of the usual width.


def overview(picture: Picture, region: Box) -> Picture:
    """The region or, if it is large, evenly spread parts of it side by side. Of a Dask array only these are read."""

    def strips(span: slice) -> list[slice]:
        if span.stop - span.start <= _N_STRIPS * _STRIP:
            return [span]
        return [
            slice(start, start + _STRIP) for start in np.linspace(span.start, span.stop - _STRIP, _N_STRIPS, dtype=int)
        ]

    def parts(array: Array) -> Array:
        rows, columns = map(strips, region.slices)
        return np.asarray(np.concatenate([np.concatenate([array[y, x] for x in columns], axis=1) for y in rows]))

    return picture._replace(
        pixels=parts(picture.pixels), mask=None if picture.mask is None else parts(picture.mask) != 0
    )


def find_range(channels: Array, mask: Array | None) -> Array:
    """The low and the high end of each channel, with the axes (end, channel)."""
    values = channels.reshape(-1, channels.shape[-1]) if mask is None else channels[mask]
    values = values[:: len(values) // _MOST_VALUES | 1].astype(np.float64)
    ends = np.quantile(values, (_TAIL, 1 - _TAIL), axis=0)
    # Sparse dots on a flat ground lie wholly in the tails.
    return np.where(ends[1] > ends[0], ends, values.mean(axis=0) + np.outer((-1, 1), values.std(axis=0)))


def usual_range(ranges: Sequence[Array]) -> Array:
    """For each channel, the range of median width."""
    stacked = np.array(ranges)
    middle = np.argsort(stacked[:, 1] - stacked[:, 0], axis=0, kind="stable")[len(stacked) // 2]
    return stacked[middle, :, range(len(middle))].T


def range_to_use(own: Array, usual: Array) -> Array:
    """A narrow range within the usual one is that of a frame that shows only one class, and not of another exposure."""
    width = usual[1] - usual[0]
    is_within = (own[0] >= usual[0] - _OVERHANG * width) & (own[1] <= usual[1] + _OVERHANG * width)
    return np.where(is_within & (own[1] - own[0] < _NARROW * width), usual, own)


def standardise(channels: Array, value_range: Array) -> Array:
    low, high = value_range
    values = (channels - (low + high) / 2) / np.where(high > low, high - low, 1)
    return values.clip(-_LARGEST_VALUE, _LARGEST_VALUE).astype(np.float32)
