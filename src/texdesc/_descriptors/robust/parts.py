"""The measurements in the robust vector. Each takes a plane that was smoothed at `sigma`, and its moments."""

import functools

import numpy as np

from ..._kernels import jets
from ..._kernels.jets import MARGIN
from ..._kernels.ring import Ring, make_ring
from ..._kernels.ring_patterns import extended_lbp
from ..._tiles import Block
from ..._validation import Array
from .canvas import Canvas, Moments

#: Differences below this share of a plane's spread count as none, so that rounding decides no code.
FLAT = 1e-4


def _floor(moments: Moments) -> float:
    return FLAT * moments.spread + 1e-9


def strength(canvas: Canvas, plane: Array, sigma: float, moments: Moments) -> tuple[Array, ...]:
    codes = canvas.area.empty(np.uint8)
    means = (*canvas.means(jets.strength_sums, plane), moments.mean)
    canvas.run(jets.strength_codes, plane, sigma, means, _floor(moments), codes)
    return (codes,)


def structure(canvas: Canvas, plane: Array, sigma: float, moments: Moments) -> tuple[Array, ...]:
    codes = canvas.area.empty(np.uint8)
    canvas.run(jets.structure_codes, plane, sigma, moments.mean, moments.spread, _floor(moments), codes)
    return (codes,)


@functools.cache
def _ring(radius: int) -> Ring:
    # Smoothed values have no exact ties to protect, so single precision will do.
    ring = make_ring(8, radius, np.dtype(np.float32), n_terms=8)
    return ring._replace(weights=ring.weights.astype(np.float32))


def rings(canvas: Canvas, plane: Array, sigma: float, moments: Moments) -> tuple[Array, ...]:
    """MRELBP's three codes, on rings at about 3σ and 1.5σ."""
    radius = int(3 * sigma)
    neighbors, radial = canvas.area.empty(np.uint8), canvas.area.empty(np.uint8)

    def encode_rows(start: int, stop: int) -> None:
        tile, rows = plane[start - MARGIN : stop + MARGIN], slice(start - MARGIN, stop - MARGIN)
        extended_lbp(tile, tile, MARGIN, _ring(radius), _ring(radius // 2), 1e-6, (neighbors[rows], radial[rows]))

    canvas.run(encode_rows)
    center = plane[Block(MARGIN, MARGIN, *neighbors.shape).slices] >= moments.mean - _floor(moments)
    return center.view(np.uint8), neighbors, radial


def _directions(canvas: Canvas, plane: Array, *, of_curvature: bool) -> Array:
    """How strongly the directions repeat 1 to 6 times in half a turn, from 0 to 1, and then 1 less each."""
    sums = np.zeros((len(plane), 2 * jets.HARMONICS + 2))
    canvas.run(jets.orientation_sums, plane, of_curvature, canvas.inside, sums)
    sizes = np.abs(sums.sum(axis=0).view(complex))
    strengths = np.minimum(sizes[1:] / (sizes[0] or 1), 1)
    return np.concatenate([strengths, 1 - strengths])


def edge_directions(canvas: Canvas, plane: Array, _sigma: float, _moments: Moments) -> Array:
    return _directions(canvas, plane, of_curvature=False)


def ridge_directions(canvas: Canvas, plane: Array, _sigma: float, _moments: Moments) -> Array:
    return _directions(canvas, plane, of_curvature=True)


#: The number of codes of each map that a measurement gives.
SIZES: dict[object, tuple[int, ...]] = {
    strength: (200,),
    structure: (180,),
    rings: (2, 10, 10),
    edge_directions: (2 * jets.HARMONICS,),
    ridge_directions: (2 * jets.HARMONICS,),
}
