"""The measurements in the robust vector. Each takes a plane that was smoothed at `sigma`, and gives a field."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._engine.fields import Codes, Field, Part
from ..._kernels import jets
from ..._kernels.counting import Grid
from ..._kernels.ring import Padded, Ring, make_ring
from ..._kernels.ring_patterns import extended_lbp
from ..._shared.types import Array
from .canvas import Canvas

#: Differences below this share of a plane's spread count as none, so that rounding decides no code.
FLAT = 1e-4
_RING_TIE = 1e-6


class PlaneStatistics(NamedTuple):
    """A plane's statistics over each image."""

    mean: Array
    spread: Array
    slope: Array
    anisotropy: Array
    floor: Array  # The difference that counts as none.

    @classmethod
    def of(cls, jet_means: Array) -> list["PlaneStatistics"]:
        """One for each plane, from means with axes (plane, statistic, image)."""
        mean, power, slope, anisotropy = jet_means.swapaxes(0, 1)
        spread = np.sqrt(np.maximum(power - mean * mean, 0))
        return list(map(cls, mean, spread, slope, anisotropy, FLAT * spread + 1e-9))


def strength(canvas: Canvas, plane: Array, sigma: float, typical: PlaneStatistics) -> Codes:
    return _jet_codes(jets.strength_codes, canvas, plane, sigma, typical)


def structure(canvas: Canvas, plane: Array, sigma: float, typical: PlaneStatistics) -> Codes:
    return _jet_codes(jets.structure_codes, canvas, plane, sigma, typical)


def _jet_codes(
    kernel: Callable[..., None], canvas: Canvas, plane: Array, sigma: float, typical: PlaneStatistics
) -> Codes:
    codes = canvas.new_codes()
    kernel(plane, canvas.sites, sigma, typical, codes)
    return Codes(codes, mask=canvas.mask)


@functools.lru_cache(maxsize=256)
def _ring(radius: int, row_length: int) -> Ring:
    # Smoothed values have no exact ties to protect, so single precision will do.
    ring = make_ring(8, radius, np.dtype(np.float32), row_length, n_terms=8)
    return ring._replace(weights=ring.weights.astype(np.float32))


def rings(canvas: Canvas, plane: Array, sigma: float, typical: PlaneStatistics) -> Codes:
    """MRELBP's three codes, on rings at about 3σ and 1.5σ."""
    rows, left, _ = canvas.sites
    padded, radius, codes = Padded.of(plane, (0, left)), int(3 * sigma), canvas.new_codes(2)
    outer, inner = _ring(radius, padded.row_length), _ring(radius // 2, padded.row_length)
    extended_lbp(padded, padded, outer, inner, rows, _RING_TIE, codes)
    least = (typical.mean - typical.floor).astype(np.float32)[:, None, None]
    is_bright = plane.take(rows, axis=1)[..., left : left + codes.shape[-1]] >= least
    return Codes(is_bright.view(np.uint8), codes[0], codes[1], mask=canvas.mask)


class InSomeRows(NamedTuple):
    """A field in the rows that a canvas measures, each of which stands for several. It pools only as one cell."""

    canvas: Canvas
    field: Field

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return {self.canvas.own_shape}

    def pool(self, part: Part, mask: Array | None, grid: Grid, position: int, sums: Array) -> None:
        measured = np.zeros((*sums.shape[:-1], part.size))
        self.field.pool(part, None, grid, 0, measured)
        sums[..., position : position + part.size] += self.canvas.row_step * measured


class Directions(NamedTuple):
    """The field of the harmonics of each pixel's direction, which are pooled as they are computed."""

    canvas: Canvas
    plane: Array
    of_curvature: bool

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return {self.canvas.own_shape}

    def pool(self, part: Part, mask: Array | None, grid: Grid, position: int, sums: Array) -> None:
        jets.orientation_sums(self.plane, self.canvas.sites, self.of_curvature, grid, position, sums)


def edge_directions(canvas: Canvas, plane: Array, _sigma: float, _typical: PlaneStatistics) -> Directions:
    return Directions(canvas, plane, of_curvature=False)


def ridge_directions(canvas: Canvas, plane: Array, _sigma: float, _typical: PlaneStatistics) -> Directions:
    return Directions(canvas, plane, of_curvature=True)


def harmonic_strengths(sums: Array) -> Array:
    strengths = np.empty((*sums.shape[:-1], 2 * jets.HARMONICS))
    jets.harmonic_strengths(
        np.ascontiguousarray(sums).reshape(-1, sums.shape[-1]), strengths.reshape(-1, 2 * jets.HARMONICS)
    )
    return strengths


class Measure(NamedTuple):
    compute: Callable[[Canvas, Array, float, PlaneStatistics], Field]
    axes: dict[str, int]  # Of its features.
    is_of_directions: bool = False


_HARMONICS = {"complement": 2, "harmonic": jets.HARMONICS}
#: The sums that `Directions` pools.
HARMONIC_SUMS = {"harmonic": jets.HARMONICS + 1, "imaginary": 2}

MEASURES = {
    "strength": Measure(strength, {"code": 200}),
    "structure": Measure(structure, {"code": 180}),
    "rings": Measure(rings, {"center": 2, "neighbors": 10, "radial": 10}),
    "edges": Measure(edge_directions, _HARMONICS, is_of_directions=True),
    "ridges": Measure(ridge_directions, _HARMONICS, is_of_directions=True),
}
