"""The float32 planes that the robust descriptor works on, and their filters and statistics."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._filters import convolve_rows, gaussian_taps
from ..._kernels import planes
from ..._kernels.jets import MARGIN
from ..._kernels.windows import CONSTANT, SYMMETRIC, extract
from ..._parallel import count_workers, run_all
from ..._pixels import read_only
from ..._regions import Region
from ..._tiles import Block
from ..._validation import Array

_BAND_PIXELS = 2**17


class Moments(NamedTuple):
    mean: float
    magnitude: float  # The mean of the absolute values.
    power: float  # The mean of the squares.

    @property
    def spread(self) -> float:
        return math.sqrt(max(self.power - self.mean**2, 0))


class Canvas:
    """The layout of an image's planes: mirrored by MARGIN on every side, and widened to whole vectors."""

    def __init__(self, region: Region, workers: int | None) -> None:
        self.region, self.workers, self.area = region, workers, Block(0, 0, *region.shape)
        selected = np.ones(region.shape, np.uint8) if region.mask is None else region.mask
        self.inside, self.n_inside = self.area.tile(selected, MARGIN, CONSTANT), region.size(0)
        self._n_workers = count_workers(workers, selected.size / 2)
        #: A plane for passing results. Fresh memory costs more than the filters that fill it.
        self.spare = self.empty()

    def plane(self, image: Array, out: Array) -> Array:
        extract(read_only(image), -MARGIN, -MARGIN, SYMMETRIC, out)
        return out

    def empty(self) -> Array:
        """A new plane whose rows start on cache lines, so that no vector straddles two."""
        memory = np.empty(self.inside.size + planes.WIDTH, np.float32)
        skip = -memory.__array_interface__["data"][0] % 64 // 4
        return memory[skip : skip + self.inside.size].reshape(self.inside.shape)

    def run(self, kernel: Callable[..., Any], *args: Any, margin: int = MARGIN) -> list[Any]:
        """Call a kernel on bands of rows, less `margin` at each end. No band depends on the workers."""
        stop, step = len(self.inside) - margin, _BAND_PIXELS // self.inside.shape[1] + 1
        if stop - margin <= step:
            return [kernel(margin, stop, *args)]
        return run_all(lambda y: kernel(y, min(y + step, stop), *args), range(margin, stop, step), self._n_workers)

    def means(self, kernel: Callable[..., Any], *args: Any) -> list[float]:
        """The region's means, from a kernel that takes `inside` last and returns sums."""
        return [sum(sums) / self.n_inside for sums in zip(*self.run(kernel, *args, self.inside), strict=True)]

    def moments(self, plane: Array, minus: Array | None = None) -> Moments:
        return Moments(*self.means(planes.moments, plane, minus))

    def convolve(self, plane: Array, taps: Array, out: Array) -> Array:
        self.run(convolve_rows, plane, taps, out, margin=0)
        return out

    def smooth(self, plane: Array, sigma: float, out: Array) -> Array:
        return self.convolve(plane, gaussian_taps(sigma), out)

    def combine(self, terms: tuple[Array, ...], factors: Array, out: Array) -> Array:
        self.run(planes.combine, terms, factors.astype(np.float32), out, margin=0)
        return out
