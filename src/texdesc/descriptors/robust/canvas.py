"""The float32 planes that the robust descriptor works on, and their filters and means."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._engine.boxes import Box, read_only, round_up
from ..._engine.filters import gaussian_taps, line_space
from ..._engine.statistics import Mean
from ..._engine.threads import run_all
from ..._kernels import jets, planes
from ..._kernels.padding import SYMMETRIC, extract
from ..._restoration.levels import GOLDEN_RATIO
from ..._shared.types import Array

_MIRRORED = 8  # The pixels by which a plane continues the image. Filters mirror the plane in turn.
#: How far the filters of any measurement reach together.
REACH = 24

_BAND_PIXELS = 2**18
_NANOSECONDS_A_PIXEL = 0.5  # Of one kernel.
_CACHE_LINE = 64

# Smoothed planes say little more in all their rows than in some, once those hold so many pixels.
_ENOUGH_PIXELS, _GREATEST_ROW_STEP = 2**17, 8


@functools.lru_cache(maxsize=64)
def _one_row_in(step: int, height: int) -> Array:
    """A row of each run of `step`. Its place moves by the golden ratio, to keep step with no periodic texture."""
    runs = np.arange(math.ceil(height / step))
    rows = step * runs + (runs * GOLDEN_RATIO % 1 * step).astype(np.intp)
    return rows[rows < height]


class Canvas:
    """The layout of planes that hold a stack of images, of which the box `own` is measured where `inside`.

    If it `may_skip_rows`, a large area is measured in one row of every `row_step`. No stack of several is that large.
    """

    def __init__(self, shape: tuple[int, ...], own: Box, inside: Array, *, may_skip_rows: bool = False) -> None:
        n_images, height, width = shape
        # The width is defined in steps of 64, but what lies beyond the filters' reach can be left off.
        full_width = round_up(width, 64) + 2 * _MIRRORED
        self.shape = (n_images, height + 2 * _MIRRORED, min(full_width, round_up(width) + _MIRRORED + REACH))
        self.own_shape, self.row_step = inside.shape, 1
        if may_skip_rows:
            self.row_step = min(max(int(np.count_nonzero(inside[0])) // _ENOUGH_PIXELS, 1), _GREATEST_ROW_STEP)
        rows = _one_row_in(self.row_step, own.height)
        #: The pixels that count, in the rows that are measured.
        self.mask = inside if self.row_step == 1 else inside.take(rows, axis=1)
        self.n_measured = np.array([np.count_nonzero(each) for each in self.mask])
        in_whole_vectors = np.zeros((n_images, len(rows), round_up(own.width, planes.WIDTH)), np.uint8)
        in_whole_vectors[..., : own.width] = self.mask
        self.sites = planes.Sites(rows + own.top + _MIRRORED, own.left + _MIRRORED, in_whole_vectors)

    def new_planes(self, count: int) -> Array:
        """Planes whose rows start on cache lines. They come in one piece, which the allocator reuses."""
        size = count * self.shape[0] * self.shape[1] * self.shape[2]
        memory = np.empty(size + _CACHE_LINE // 4, np.float32)
        skip = -memory.__array_interface__["data"][0] % _CACHE_LINE // 4
        return memory[skip : skip + size].reshape(count, *self.shape)

    def new_codes(self, *leading_axes: int) -> Array:
        return np.empty((*leading_axes, *self.mask.shape), np.uint8)

    def fill(self, images: Array, out: Array) -> Array:
        extract(read_only(images), -_MIRRORED, -_MIRRORED, SYMMETRIC, out)
        return out

    def _in_bands(self, function: Callable[[slice], None], n_items: int, rows_an_item: int = 1) -> None:
        """Call the function on slices of so many rows, or groups of rows. No slice depends on the threads."""
        n_pixels = rows_an_item * self.shape[2]
        step = _BAND_PIXELS // n_pixels + 1
        bands = [slice(start, min(start + step, n_items)) for start in range(0, n_items, step)]
        run_all(function, bands, _NANOSECONDS_A_PIXEL * n_items * n_pixels)

    def convolve(self, plane: Array, taps: Array, out: Array, reach: int | None = None) -> Array:
        """Filter the whole plane, or only as much of it as lies within `reach` rows of those that are measured."""
        pairs = np.arange(0, self.shape[1], 2)
        if reach is not None and 2 * (reach + 1) < self.row_step:
            is_needed = np.zeros(len(pairs), bool)
            is_needed[np.add.outer(self.sites.rows, np.arange(-reach, reach + 1)) // 2] = True
            pairs = pairs[is_needed]
        self._in_bands(lambda band: planes.convolve(pairs[band], plane, taps, out, line_space(plane)), len(pairs), 2)
        return out

    def smooth(self, plane: Array, sigma: float, out: Array, reach: int | None = None) -> Array:
        return self.convolve(plane, gaussian_taps(sigma), out, reach)

    def combine(self, terms: tuple[Array, ...], factors: Array, out: Array) -> Array:
        factors = factors.astype(np.float32)
        self._in_bands(lambda band: planes.combine(band.start, band.stop, terms, factors, out), self.shape[1])
        return out

    def moments(self, pairs: Sequence[tuple[Array, Array | None]]) -> Mean:
        """For each plane less another, if any, the means of the value, its magnitude and its square."""
        terms = [(plane, plane, 0.0) if minus is None else (plane, minus, -1.0) for plane, minus in pairs]
        return self._means(planes.moments, 3, terms)

    def jet_means(self, pairs: Sequence[tuple[Array, bool]]) -> Mean:
        """For each plane, the means of the value and its square, and if asked, of the slope and the anisotropy."""
        return self._means(jets.jet_sums, 4, pairs)

    def _means(self, kernel: Callable[..., None], n_sums: int, inputs: Sequence[tuple[Any, ...]]) -> Mean:
        sums = np.zeros((len(inputs), n_sums, self.shape[0]))
        for i, arguments in enumerate(inputs):
            kernel(*arguments, self.sites, sums[i])
        return Mean(0.0, sums * self.row_step, self.n_measured * self.row_step)
