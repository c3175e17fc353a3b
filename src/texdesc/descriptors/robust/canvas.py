"""The float32 planes that the robust descriptor works on, and their filters and means."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._engine.boxes import Box, read_only, round_up
from ..._engine.filters import convolve_rows, gaussian_taps
from ..._engine.statistics import Mean
from ..._engine.threads import run_all
from ..._kernels import jets, planes
from ..._kernels.padding import SYMMETRIC, extract
from ..._shared.types import Array

_MIRRORED = 8  # The pixels by which a plane continues the image. Filters mirror the plane in turn.
#: How far the filters of any measurement reach together.
REACH = 24

_BAND_PIXELS = 2**18
_NANOSECONDS_A_PIXEL = 0.5  # Of one kernel.
_CACHE_LINE = 64


class Canvas:
    """The layout of planes that hold a stack of images, of which the box `own` is measured where `inside`."""

    def __init__(self, shape: tuple[int, ...], own: Box, inside: Array) -> None:
        n_images, height, width = shape
        self.own_shape, self.corner = inside.shape, (own.top + _MIRRORED, own.left + _MIRRORED)
        # The width is defined in steps of 64, but what lies beyond the filters' reach can be left off.
        full_width = round_up(width, 64) + 2 * _MIRRORED
        self.shape = (n_images, height + 2 * _MIRRORED, min(full_width, round_up(width) + _MIRRORED + REACH))
        self.inside = np.zeros((n_images, own.height, round_up(own.width, planes.WIDTH)), np.uint8)
        self.inside[..., : own.width] = inside
        self.n_inside = np.array([np.count_nonzero(each) for each in inside])
        self.mask = None if self.n_inside.sum() == inside.size else inside

    def new_planes(self, count: int) -> Array:
        """Planes whose rows start on cache lines. They come in one piece, which the allocator reuses."""
        size = count * self.shape[0] * self.shape[1] * self.shape[2]
        memory = np.empty(size + _CACHE_LINE // 4, np.float32)
        skip = -memory.__array_interface__["data"][0] % _CACHE_LINE // 4
        return memory[skip : skip + size].reshape(count, *self.shape)

    def new_codes(self, *leading_axes: int) -> Array:
        return np.empty((*leading_axes, *self.own_shape), np.uint8)

    def fill(self, images: Array, out: Array) -> Array:
        extract(read_only(images), -_MIRRORED, -_MIRRORED, SYMMETRIC, out)
        return out

    def in_bands(self, function: Callable[[int, int], Any], n_rows: int) -> list[Any]:
        """Call `function(start, stop)` on bands of rows. No band depends on the threads."""
        step = _BAND_PIXELS // self.shape[2] + 1
        if n_rows <= step:
            return [function(0, n_rows)]
        nanoseconds = _NANOSECONDS_A_PIXEL * n_rows * self.shape[2]
        return run_all(lambda start: function(start, min(start + step, n_rows)), range(0, n_rows, step), nanoseconds)

    def convolve(self, plane: Array, taps: Array, out: Array) -> Array:
        self.in_bands(lambda start, stop: convolve_rows(start, stop, plane, taps, out), self.shape[1])
        return out

    def smooth(self, plane: Array, sigma: float, out: Array) -> Array:
        return self.convolve(plane, gaussian_taps(sigma), out)

    def combine(self, terms: tuple[Array, ...], factors: Array, out: Array) -> Array:
        self.in_bands(lambda *band: planes.combine(*band, terms, factors.astype(np.float32), out), self.shape[1])
        return out

    def moments(self, pairs: Sequence[tuple[Array, Array | None]]) -> Mean:
        """For each plane less another, if any, the means of the value, its magnitude and its square."""
        return self._means(planes.moments, 3, pairs)

    def jet_means(self, pairs: Sequence[tuple[Array, bool]]) -> Mean:
        """For each plane, the means of the value and its square, and if asked, of the slope and the anisotropy."""
        return self._means(jets.jet_sums, 4, pairs)

    def _means(self, kernel: Callable[..., None], n_sums: int, inputs: Sequence[tuple[Any, ...]]) -> Mean:
        def add_up(start: int, stop: int) -> Array:
            sums = np.zeros((len(inputs), n_sums, self.shape[0]))
            for i, arguments in enumerate(inputs):
                kernel(start, stop, *arguments, self.corner, self.inside, sums[i])
            return sums

        first, *others = self.in_bands(add_up, self.own_shape[1])
        return Mean(0.0, sum(others, first), self.n_inside)
