"""Resampling a region of a scan to cubic voxels, as the Image Biomarker Standardisation Initiative prescribes."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._shared.types import Array
from .._shared.validation import MAX_VOXELS, check_number, finite_range
from .voxels import MAX_STRETCH, check_sides, interpolate

_VOXELS_AT_ONCE = 2**20
_DIGITS = 6  # Files hold spacings in single precision, which must not add a voxel to the grid.


class Resampler(NamedTuple):
    """The new grid shares its centre with the whole scan's, so that it is the same for every region."""

    values: Array
    has_data: Array | None
    positions: list[Array]  # For each axis, those of the new voxels among the old.
    is_whole: bool

    @classmethod
    def of(cls, values: Array, has_data: Array | None, spacing: Any, voxel_size: Any) -> "Resampler":
        if spacing is None:
            raise ValueError("voxel_size needs the scan's own spacing, and none is known. Pass spacing, or --spacing.")
        sides = check_sides(spacing)
        size = check_number(voxel_size, "voxel_size", max(sides) / MAX_STRETCH)
        positions = []
        for length, side in zip(values.shape, sides, strict=True):
            count = math.ceil(float(f"{length * side / size:.{_DIGITS}g}"))
            offsets = (np.arange(count) - (count - 1) / 2) * (size / side)
            positions.append(np.clip((length - 1) / 2 + offsets, 0, length - 1))
        whole_layers = (np.array_equal(layer, np.rint(layer), equal_nan=True) for layer in values)
        is_whole = values.dtype.kind != "f" or all(whole_layers)
        return cls(values, has_data, positions, is_whole)

    def region(self, box: tuple[slice, ...], mask: Array | None) -> tuple[Array, Array | None]:
        """The new voxels around a box of the scan, and which lie in its mask. There may be none."""
        around, margins, positions = [], [], []
        for span, side, own in zip(box, self.values.shape, self.positions, strict=True):
            start, stop = max(span.start - 1, 0), min(span.stop + 1, side)
            around.append(slice(start, stop))
            margins.append((span.start - start, stop - span.stop))
            positions.append(own[(own > span.start - 1) & (own < span.stop)] - start)
        if math.prod(shape := tuple(map(len, positions))) > MAX_VOXELS:
            raise ValueError(f"voxel_size gives a volume of shape {shape}, and the limit is {MAX_VOXELS:,} voxels.")

        source = self.values[*around]
        has_data = None if self.has_data is None else self.has_data[*around]
        if source.dtype.kind == "f" and not (is_finite := np.isfinite(source)).all():
            finite_range(self.values[box] if mask is None else self.values[box][mask], "volume")
            has_data = is_finite if has_data is None else has_data & is_finite
        values = _resampled(source, has_data, positions, rounds=self.is_whole)
        if mask is None:
            return values, None
        return values, _resampled(np.pad(mask, margins), None, positions, rounds=False) >= 0.5


def _resampled(source: Array, has_data: Array | None, positions: list[Array], *, rounds: bool) -> Array:
    """Interpolated linearly, a few layers at a time. Beside a voxel without data, its neighbour stands for both."""
    out = np.empty(tuple(map(len, positions)), np.result_type(source, np.float32))
    step = max(_VOXELS_AT_ONCE // max(math.prod(out.shape[1:]), source[0].size), 1)
    for start in range(0, len(out), step):
        values, valid = source, has_data
        for axis, own in enumerate([positions[0][start : start + step], *positions[1:]]):
            values, valid = interpolate(values, valid, own, axis)
        out[start : start + step] = np.rint(values) if rounds else values
    return out
