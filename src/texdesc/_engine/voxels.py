"""Reading a volume in slabs, as if its voxels were cubes."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._shared.types import Array
from .._shared.validation import check_number, one_or_more

MAX_STRETCH = 100
_ALMOST = 1e-3  # Of a voxel.
#: Sides that differ by less than this share count as equal, since interpolating would blur more than it mends.
NEARLY_CUBIC = 0.05

Stretch = tuple[float, ...]
NO_STRETCH = (1.0, 1.0, 1.0)


def check_spacing(spacing: Any) -> Stretch:
    """The length of a voxel along each axis, in units of its shortest."""
    if spacing is None or max(sides := check_sides(spacing)) <= (1 + NEARLY_CUBIC) * min(sides):
        return NO_STRETCH
    return tuple(ratio if (ratio := side / min(sides)) > 1 + _ALMOST else 1.0 for side in sides)


def check_sides(spacing: Any) -> list[float]:
    sides = [check_number(side, "spacing", 0) for side in one_or_more(spacing, "spacing", 3)]
    if len(sides) != 3 or not 0 < max(sides) <= MAX_STRETCH * min(sides):
        raise ValueError(
            f"spacing must be three positive numbers, for z, y and x, at most {MAX_STRETCH} times apart, not {spacing}."
        )
    return sides


def stretched_shape(shape: tuple[int, ...], stretch: Stretch) -> tuple[int, ...]:
    return tuple(math.floor((side - 1) * factor + _ALMOST) + 1 for side, factor in zip(shape, stretch, strict=True))


class Slab(NamedTuple):
    """Some layers of a stretched volume, across one axis."""

    axis: int
    start: int
    stop: int
    stretch: Stretch

    @property
    def source(self) -> tuple[slice, ...]:
        """The part of the volume as it is stored that they come from."""
        factor = self.stretch[self.axis]
        return (*[slice(None)] * self.axis, slice(int(self.start / factor), math.ceil((self.stop - 1) / factor) + 1))

    def read(self, values: Array, mask: Array | None) -> tuple[Array, Array | None]:
        """Interpolate that part linearly. Beside the mask's edge, the voxel inside it stands for both."""
        for axis, factor in enumerate(self.stretch):
            if factor == 1:
                continue
            positions = np.arange(stretched_shape(values.shape, self.stretch)[axis]) / factor
            if axis == self.axis:
                positions = np.arange(self.start, self.stop) / factor - self.source[axis].start
            values, mask = interpolate(values, mask, positions.clip(0, values.shape[axis] - 1), axis)
        return values, mask


def interpolate(values: Array, mask: Array | None, positions: Array, axis: int) -> tuple[Array, Array | None]:
    before, after = np.floor(positions).astype(np.intp), np.ceil(positions).astype(np.intp)
    dtype = np.result_type(values, np.float32)
    first, second = (values.take(each, axis).astype(dtype, copy=False) for each in (before, after))
    if mask is not None:
        has_first, has_second = mask.take(before, axis), mask.take(after, axis)
        first = np.where(has_first, first, np.where(has_second, second, 0))
        second = np.where(has_second, second, first)
        mask = mask.take(np.floor(positions + 0.5).astype(np.intp), axis)
    shares = (positions - before).astype(dtype).reshape(-1, *[1] * (2 - axis))
    return first + (second - first) * shares, mask
