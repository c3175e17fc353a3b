"""The preparation that all six families share: which values count, and their grey levels."""

import functools
import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._engine.boxes import plain
from ..._engine.filters import look_up
from ..._kernels import cooccurrence
from ..._shared.types import Array
from ..._shared.validation import check_integer, check_number, finite_range
from ..base import Descriptor

MAX_LEVELS, USUAL_LEVELS = 256, 32
_ROUNDING, _GREATEST_ROUNDING = 2.0**-22, 1e-3  # Of the values, and of a bin.
_ALL_BYTES, _PIXELS_WORTH_A_TABLE = np.arange(256, dtype=np.uint8)[None, None], 2**16


class Bins(NamedTuple):
    """How each image of a stack is divided into levels."""

    lows: Array
    highs: Array
    counts: Array
    width: float  # Or 0, if they span from low to high.

    def quantise(self, stack: Array) -> Array:
        """The levels, from 0."""
        if stack.dtype == np.uint8 and len(stack) == 1 and stack.size > _PIXELS_WORTH_A_TABLE:
            return look_up(self.quantise(_ALL_BYTES).ravel(), stack)
        levels = np.empty(stack.shape, np.uint8)
        cooccurrence.quantise(stack, *self, levels)
        return levels


class LevelImage(NamedTuple):
    """The levels of an image or a volume from 1, with 0 where a voxel does not count and in a margin all around."""

    levels: Array
    n_levels: int

    @property
    def steps(self) -> Array:
        """The flat distances to the later half of a voxel's 8 or 26 neighbours, in rising order."""
        return _steps(self.levels.shape[1:])

    @property
    def strides(self) -> Array:
        return np.array(self.levels.strides) // self.levels.itemsize


@functools.lru_cache(maxsize=1024)
def _steps(later_sides: tuple[int, ...]) -> Array:
    strides = np.cumprod([1, *later_sides[::-1]])
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=len(strides)))) @ strides
    return np.sort(steps[steps > 0])


@dataclass
class Quantising(Descriptor):
    """A descriptor of grey levels. `GLCM` documents the parameters."""

    levels: int | None = None
    bin_width: float | None = None
    value_range: tuple[float, float] | None = field(default=None, kw_only=True)

    metric = "seuclidean"
    spans_volumes = True

    def check(self) -> None:
        if self.levels is not None:
            check_integer(self.levels, "levels", 2, MAX_LEVELS)
        if self.bin_width is not None and check_number(self.bin_width, "bin_width", 0) == 0:
            raise ValueError("bin_width must be more than 0.")
        if self.levels is not None and self.bin_width is not None:
            raise ValueError("levels and bin_width are two ways to set the same thing. Give only one of them.")
        if self.value_range is not None:
            if np.shape(self.value_range) != (2,):
                raise ValueError(f"value_range must be a pair, (low, high), not {self.value_range!r}.")
            low, high = (check_number(end, "value_range", -np.inf) for end in self.value_range)
            if low >= high:
                raise ValueError(f"value_range must rise from low to high, unlike {self.value_range!r}.")

    @property
    def params(self) -> dict[str, Any]:
        params = self.get_params()
        params["levels"] = self.levels or (USUAL_LEVELS if self.bin_width is None else None)
        return params | {"value_range": None if self.value_range is None else tuple(map(float, self.value_range))}

    def counted(self, values: Array, mask: Array | None) -> Array | None:
        """The values that are in the mask and in `value_range`, or None for all."""
        if self.value_range is None:
            return mask
        low, high = np.array(self.value_range, np.float64)
        is_within = (values >= low) & (values <= high)
        return is_within if mask is None else is_within & (mask != 0)

    def extent(self, values: Array, mask: Array | None, name: str) -> tuple[float, float]:
        """The least and the greatest value that counts. If none does, they are infinite, the wrong way round."""
        own = values if mask is None else values[mask]
        if own.size and self.value_range is not None:
            finite_range(own, name)
            own = own[self.counted(own, None)]
        low, high = finite_range(own, name) if own.size else (np.inf, -np.inf)
        return float(low), float(high)

    def bins(self, extents: Any) -> Bins:
        """For images with these least and greatest values."""
        lows, highs = np.array(extents, np.float64).reshape(2, -1)
        if self.value_range is not None:
            lows = np.full(len(lows), float(self.value_range[0]))
            highs = np.maximum(highs, lows if self.bin_width else self.value_range[1])
        if self.bin_width is None:
            return Bins(lows, highs, np.full(len(lows), int(self.levels or USUAL_LEVELS)), 0.0)
        if not float(self.bin_width).is_integer():
            # 0.3 / 0.1 is just below 3. A value that misses a bin only by rounding belongs in it.
            rounding = _ROUNDING * np.maximum(np.abs(lows), np.abs(highs))
            lows = lows - np.minimum(rounding, _GREATEST_ROUNDING * self.bin_width)
        counts = (highs - lows) // self.bin_width + 1
        if counts.max() > MAX_LEVELS:
            raise ValueError(
                f"bin_width={self.bin_width} gives {counts.max():.0f} levels, and the limit is {MAX_LEVELS}."
            )
        return Bins(lows, highs, counts.astype(np.intp), float(self.bin_width))

    def grid(self, values: Array, mask: Array | None, extent: tuple[float, float], margin: int = 1) -> LevelImage:
        """`extent` is that of the whole region, of which this may be a slab."""
        bins, counted = self.bins(extent), self.counted(values, mask)
        is_native = values.dtype in (np.uint8, np.uint16, np.float32)
        values = plain(
            values if counted is None else np.where(counted, values, False), None if is_native else np.float64
        )
        own = bins.quantise(values.reshape(1, -1, values.shape[-1])).reshape(values.shape)
        levels = np.zeros([side + 2 * margin for side in values.shape], np.uint16)
        inner = levels[(slice(margin, -margin),) * values.ndim]
        np.add(own, 1, out=inner, dtype=np.uint16)
        if counted is not None:
            inner *= counted
        return LevelImage(levels, int(bins.counts[0]))
