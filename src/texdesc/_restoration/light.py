"""Evening out the light: a shadow first, and then smooth shading.

Light changes brightness and contrast together, over distances at which a texture hardly changes. It is measured on a
coarse grid of cells, and needs no black level: how far the contrast follows the brightness is measured too.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._engine.boxes import Box, read_only
from .._engine.masks import mirror_outside
from .._kernels import shading
from .._shared.types import Array
from .evidence import ramp

#: No value counts for more than this. A standardised image has its bulk within ±1.
LIMIT = 3.0

# These were chosen on USPTex.
_LEAST_CELL = 4  # In pixels.
_FULL_GRID, _LEAST_GRID = 31, 7  # In cells. On a smaller grid, texture passes more easily for light.
_CUBIC, _LINEAR = 10, 3  # The numbers of their terms.
_TEXTURE_SIGMA, _OUTLINE_SIGMA = 1.0, 2.5  # In cells.
_EDGE_STEEPNESS, _OUTLINE_ROUNDS = 5, 2
_GREATEST_GAIN = 5
_TINY = 1e-12

# Each pair is the value at which a belief begins, and that at which it is complete.
_STRONG = (1.2, 2)  # The shading, in spreads of the texture's own coarse changes.
_DIMS = (0.16, 0.26)  # The spread of the contrast that follows the shading, as a share of the mean contrast,
_SHADOW_DIMS = (0.16, 0.24)  # and of that which follows a shadow.
_SHADOW_FITS = (1.1, 1.4)  # How many times smaller a shadow makes the changes that shading cannot explain.
_CLEARLY_SIDED = (0.8, 0.9)  # The variance of its two sides, as a share of that with a sharp outline.
_USUAL_SHADING = 0.9  # So much is left in, since evenly lit textures have as much of their own.


class Light(NamedTuple):
    """The gain and the offset that even out each cell of an image of this shape."""

    gains: Array
    offsets: Array
    shape: tuple[int, ...]

    @classmethod
    def of(cls, image: Array, inside: Array) -> "Light | None":
        """Measure a repaired, standardised image. It gives None if that is evenly lit, or too small to tell."""
        if (cells := _Cells.of(image, inside)) is None:
            return None
        shadow = _find_shadow(cells)
        cells = cells if shadow is None else cells.corrected(*shadow)
        if (correction := _find_shading(cells)) is None and shadow is None:
            return None
        gains, offsets = np.ones_like(cells.means), np.zeros_like(cells.means)
        for gain, offset in filter(None, (shadow, correction)):
            gains, offsets = gains * gain, offsets * gain + offset
        if not (is_measured := cells.weights > 0).all():  # As the image itself is mirrored there.
            gains, offsets = mirror_outside(gains, is_measured), mirror_outside(offsets, is_measured)
        return cls(gains, offsets, image.shape)


def even_out(image: Array, light: Light | None, box: Box, out: Array) -> None:
    """Limit and correct this box of the image that the light was measured on."""
    if light is None:
        image.clip(-LIMIT, LIMIT, out=out)
        return
    rows, columns = map(_positions, light.shape, light.gains.shape)
    columns = columns[box.slices[1]]
    left = np.minimum(columns.astype(np.intp), light.gains.shape[1] - 2)
    both, right_share = np.array(light[:2], np.float32), (columns - left).astype(np.float32)
    gains, offsets = both.take(left, axis=2) * (1 - right_share) + both.take(left + 1, axis=2) * right_share
    shading.relight(read_only(image), np.float32(LIMIT), gains, offsets, rows[box.slices[0]], out)


class _Cells(NamedTuple):
    means: Array
    contrasts: Array
    weights: Array  # Of the part of each that counts. They add up to 1.
    terms: Array  # Of a cubic, with axes (term, cell). They are orthonormal under the weights.

    @classmethod
    def of(cls, image: Array, inside: Array) -> "_Cells | None":
        side = max(_LEAST_CELL, math.sqrt(image.size) / (_FULL_GRID + 1))
        # Odd numbers of cells lie alike from either end, so the image may be turned or flipped.
        shape = tuple((int(length / side + 1e-9) - 1) | 1 for length in image.shape)
        if min(shape) < _LEAST_GRID:
            return None
        means, powers = _moments(image, shape)
        weights, terms = np.full(shape, 1 / means.size), _terms_of_whole_grid(shape)
        if not inside.all():
            if (weights := _moments(inside.astype(np.float32), shape)[0]).sum() < _LEAST_GRID**2:
                return None
            weights /= weights.sum()
            terms = _orthonormal_terms(weights)
        return cls(means, np.sqrt(np.maximum(powers - means**2, 0)), weights, terms)

    def corrected(self, gains: Array, offsets: Array) -> "_Cells":
        return self._replace(means=self.means * gains + offsets, contrasts=self.contrasts * gains)

    @property
    def reliability(self) -> float:
        """The side of the cells that count, as a share of a full grid's."""
        return min(1 / math.sqrt(np.vdot(self.weights, self.weights)) / _FULL_GRID, 1)

    def mean(self, values: Array) -> float:
        return float(np.vdot(self.weights, values))

    def spread(self, centred: Array) -> float:
        return math.sqrt(self.mean(centred * centred) + _TINY)

    def fit(self, values: Array, n_terms: int) -> Array:
        terms = self.terms[:n_terms]
        return np.asarray((terms @ (self.weights * values).ravel()) @ terms).reshape(values.shape)

    def unexplained(self, values: Array) -> float:
        """The spread of the coarse changes that no smooth shading explains."""
        return self.spread(_smooth(values - self.fit(values, _CUBIC), _TEXTURE_SIGMA))

    def dimming(self, centred: Array) -> float:
        """The spread of the contrast that rises with these values, as a share of the mean contrast."""
        return self.mean(self.contrasts * centred) / self.spread(centred) / (self.mean(self.contrasts) + _TINY)


def _find_shading(cells: _Cells) -> tuple[Array, Array] | None:
    """The gains and the offsets that take out a cubic surface, and the contrast that follows it."""
    level = cells.mean(cells.means)
    surface = cells.fit(cells.means, _CUBIC) - level
    spread = cells.spread(surface)
    strength = spread / cells.unexplained(cells.means)
    if not (belief := ramp(strength * cells.reliability, *_STRONG)):
        return None
    dimming = cells.dimming(surface)
    dims = belief * ramp(dimming, *_DIMS)
    gains = _gains(dims * dimming / spread * surface)
    left_in = belief * min(_USUAL_SHADING * (1 - dims) / strength, 1) * surface
    return gains, level + left_in - gains * (level + belief * surface)


def _find_shadow(cells: _Cells) -> tuple[Array, Array] | None:
    """The gains and the offsets that level a step with a smooth outline, across which the contrast changes too."""
    level = cells.mean(cells.means)
    blurred = _smooth(cells.means, _OUTLINE_SIGMA) - level
    if cells.dimming(blurred) * cells.reliability <= _SHADOW_DIMS[0]:
        return None
    half_step, middle = cells.spread(blurred), np.full_like(blurred, level)
    for _ in range(_OUTLINE_ROUNDS):
        # Each cell votes for a side. `sides` is -1 in the shadow and 1 in the light.
        votes = ((cells.means - middle) / half_step).clip(-1, 1)
        sides = np.tanh(_EDGE_STEEPNESS * _smooth(votes, _OUTLINE_SIGMA))
        edge = sides - cells.fit(sides, _LINEAR)
        half_step = max(cells.mean(edge * cells.means) / cells.spread(edge) ** 2, _TINY)
        middle = cells.fit(cells.means - half_step * sides, _LINEAR)

    balance = cells.mean(sides)
    sides -= balance
    if not (is_plain := ramp(cells.mean(sides**2) / (1 - balance**2 + _TINY), *_CLEARLY_SIDED)):
        return None
    dimming = cells.dimming(sides)
    improvement = cells.unexplained(cells.means) / cells.unexplained(cells.means - half_step * sides)
    if not (belief := is_plain * ramp(improvement, *_SHADOW_FITS) * ramp(dimming * cells.reliability, *_SHADOW_DIMS)):
        return None
    gains = _gains(belief * dimming / cells.spread(sides) * sides)
    return gains, level - gains * (level + belief * half_step * sides)


def _gains(excess_contrast: Array) -> Array:
    return 1 / np.maximum(1 + excess_contrast, 1 / _GREATEST_GAIN)


@functools.lru_cache(maxsize=64)
def _edges(length: int, n_cells: int) -> Array:
    return np.rint(np.linspace(0, length, n_cells + 1)).astype(np.intp)


@functools.lru_cache(maxsize=64)
def _positions(length: int, n_cells: int) -> Array:
    """Where each pixel lies, in cells from the centre of the first."""
    return (np.arange(length) + 0.5) * n_cells / length - 0.5


def _moments(image: Array, shape: tuple[int, ...]) -> Array:
    """The mean of each cell, and the mean of its squares."""
    rows, columns = map(_edges, image.shape, shape)
    sums, moments = np.zeros((2, image.shape[1]), np.float32), np.empty((2, *shape))
    shading.cell_moments(read_only(image), np.float32(LIMIT), rows, columns, sums, moments)
    return moments


def _orthonormal_terms(weights: Array) -> Array:
    y, x = (np.linspace(-1, 1, count) for count in weights.shape)
    terms = np.array([np.outer(y**i, x ** (degree - i)).ravel() for degree in range(4) for i in range(degree + 1)])
    products = (terms * weights.ravel()) @ terms.T + _TINY * np.eye(len(terms))
    return np.linalg.inv(np.linalg.cholesky(products)) @ terms


@functools.lru_cache(maxsize=64)
def _terms_of_whole_grid(shape: tuple[int, ...]) -> Array:
    return _orthonormal_terms(np.full(shape, 1 / math.prod(shape)))


@functools.lru_cache(maxsize=64)
def _gaussian_matrix(count: int, sigma: float) -> Array:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(count), np.arange(count)) / sigma) ** 2)
    weights[weights < _TINY] = 0  # Subnormal numbers are slow.
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _smooth(values: Array, sigma: float) -> Array:
    return np.asarray(_gaussian_matrix(values.shape[0], sigma) @ values @ _gaussian_matrix(values.shape[1], sigma).T)
