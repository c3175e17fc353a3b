"""Finding salt and pepper: pixels at either end of the range that owe nothing to their neighbours."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.filters import count_around
from .._kernels import damage
from .._kernels.levels import ISOLATED, find_band, mean_of_ranks
from .._kernels.padding import CONSTANT
from .._shared.types import Array
from .evidence import independence, ramp
from .levels import TOP, Band, Levels, count_levels

# These were chosen on the damaged and the clean images that docs/robust.md names.
_LEAST_DENSITY, _SURE_DENSITY = 0.002, 0.004  # Anything rarer is left to the search for spikes.
_LEAST_COUNT = 3
_LEAST_SURVIVORS, _ENOUGH_SURVIVORS = 0.005, 0.01  # An image of two levels has nothing to be repaired from.
_WINDOW = 7  # The side of the window that tells saturation from noise.

# The step from an impulse to its neighbour, in steps between ordinary neighbours. Photon counts give about 2.
_HEIGHT_IN_PAIRS, _HEIGHT_ALONE = (1.7, 2.1), (3, 4)
_BALANCE = (0.25, 0.5)  # Salt for each pepper, or the reverse, that makes a pair.
_ECHO_IN_BURSTS = 0.1  # Impulses that were chosen for their dense company echo this much more.

_ROUGHNESS_OF_SHADED_NOISE = 0.15 * TOP  # Smoother images hold few enough impulses for the search for spikes.
_CELLS = 8  # Along each side.
_MISFIT = 0.5  # The most that the extremes may scatter about a surface, as a share of their spread.


class End(NamedTuple):
    """One end of the range."""

    depth: Array  # Each pixel's distance from it, in levels.
    histogram: Array  # Of the depths.
    band: Band
    n_in_band: float

    @classmethod
    def of(cls, depth: Array, histogram: Array, band: Band) -> "End":
        return cls(depth, histogram, band, sum(histogram[: band.width + 1].tolist()))


class Impulses(NamedTuple):
    belief: Array  # For each pixel.
    saturated: tuple[Array, Array]  # The pixels at each end that are not impulses.


def find_salt_and_pepper(levels: Levels, inside: Array) -> Impulses | None:
    dark, bright = levels.bands
    ends = End.of(levels.map, levels.histogram, dark), End.of(~levels.map, levels.histogram[::-1], bright)
    is_exact = all(end.band.width == 0 and end.band.crowding <= ISOLATED for end in ends)
    if not is_exact and _mean_step(levels.map, inside, inside) > _ROUGHNESS_OF_SHADED_NOISE:
        ends = _without_shading(ends[0]), _without_shading(ends[1])
    if max(end.n_in_band for end in ends) < max(_LEAST_DENSITY * levels.map.size, _LEAST_COUNT):
        return None

    pepper, salt = ((end.depth <= end.band.width) & inside for end in ends)
    ordinary = inside & ~(pepper | salt)
    enough_survive = ramp(np.count_nonzero(ordinary) / np.count_nonzero(inside), _LEAST_SURVIVORS, _ENOUGH_SURVIVORS)
    if not enough_survive:
        return None
    densities = _density(ends[0], ends[1], pepper, inside), _density(ends[1], ends[0], salt, inside)
    if max(densities) <= _LEAST_DENSITY:
        return None

    end_beliefs = enough_survive * _stand_out(levels, (pepper, salt), ordinary, densities)
    if not end_beliefs.any():
        return None
    n_pepper, n_salt = count_around(pepper, _WINDOW, CONSTANT), count_around(salt, _WINDOW, CONSTANT)
    is_scattered = pepper & _is_as_rare_as(n_pepper, densities[0]) | salt & _is_as_rare_as(n_salt, densities[1])
    in_burst = (pepper | salt) & ~is_scattered
    if in_burst.any():
        leads = np.where(salt[in_burst], 1, -1) * np.subtract(n_salt[in_burst], n_pepper[in_burst], dtype=int)
        in_burst[in_burst] = _is_no_majority(leads, n_salt[in_burst] + n_pepper[in_burst])
    if not end_beliefs.all():
        believed = pepper if end_beliefs[0] else salt
        is_scattered, in_burst = is_scattered & believed, in_burst & believed

    belief = is_scattered * np.float32(independence(levels.map, is_scattered, salt))
    if belief_in_bursts := independence(levels.map, in_burst, salt, _ECHO_IN_BURSTS):
        belief += in_burst * np.float32(belief_in_bursts)
    if end_beliefs.min() < 1:
        belief *= np.where(salt, end_beliefs[1], end_beliefs[0])
    is_kept = belief == 0
    return None if is_kept.all() else Impulses(belief, (pepper & is_kept, salt & is_kept))


def _mean_step(levels: Array, first: Array, second: Array) -> float:
    return damage.mean_step(levels, first.view(np.uint8), second.view(np.uint8))


def _without_shading(end: End) -> End:
    """The end as a quadratic surface through the extremes of a grid of cells, if that isolates its band better.

    Vignetting and flat-field correction give impulses another value in each part of the image.
    """
    height, width = (side // _CELLS for side in end.depth.shape)
    if min(height, width) < 4:
        return end
    cells = end.depth[: height * _CELLS, : width * _CELLS].reshape(_CELLS, height, _CELLS, width).swapaxes(1, 2)
    rows, columns = np.divmod(cells.reshape(_CELLS, _CELLS, -1).argmin(axis=-1), width)
    rows, columns = (rows + height * np.arange(_CELLS)[:, None]).ravel(), (columns + width * np.arange(_CELLS)).ravel()
    extremes = end.depth[rows, columns]
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in end.depth.shape)
    terms = np.stack([np.ones(len(rows)), y[rows], y[rows] ** 2, x[columns], x[columns] ** 2, y[rows] * x[columns]], 1)
    fit = np.linalg.lstsq(terms, extremes, rcond=None)[0]
    if np.std(terms @ fit - extremes) >= _MISFIT * np.std(extremes):
        return end
    _, down, bend_down, across, bend_across, twist = fit.astype(np.float32)
    surface = (down * y + bend_down * y**2)[:, None] + (across * x + bend_across * x**2) + twist * np.outer(y, x)
    remainder = end.depth - surface
    depth = np.empty_like(end.depth)
    damage.quantise(remainder, float(remainder.min()), 1.0, depth)
    histogram = count_levels(depth)
    flattened = End.of(depth, histogram, Band(*find_band(histogram, False, 1)))
    return min(end, flattened, key=lambda each: (max(each.band.crowding, ISOLATED), each.band.width))


def _density(end: End, opposite: End, extreme: Array, inside: Array) -> float:
    """The density of the noise at one end.

    Noise strikes whatever the neighbours are, but saturation comes among values that are nearly as extreme. So
    this is the rate of extremes where at most one neighbour is even halfway there.
    """
    if end.n_in_band < _LEAST_DENSITY * extreme.size / 2:
        return 0.0
    # The ordinary pixels are what the two bands leave of the histogram.
    ordinary_depth = mean_of_ranks(
        np.ascontiguousarray(end.histogram), end.n_in_band, extreme.size - opposite.n_in_band
    )
    is_near = end.depth <= max(int(ordinary_depth / 2), end.band.width)
    is_apart = inside & (count_around(is_near, 3) <= is_near.view(np.uint8) + 1)
    return np.count_nonzero(is_apart & extreme) / (np.count_nonzero(is_apart) or 1)


def _stand_out(levels: Levels, extremes: tuple[Array, Array], ordinary: Array, densities: tuple[float, float]) -> Array:
    """For each end, the belief that it is common and tall enough to be noise. One end alone must be taller."""
    roughness = _mean_step(levels.map, ordinary, ordinary)
    is_pair = ramp(min(densities) / max(densities), *_BALANCE)
    heights = np.array([_mean_step(levels.map, marks, ordinary) for marks in extremes])
    as_pair = is_pair * ramp(heights.mean() / max(roughness, 1), *_HEIGHT_IN_PAIRS)
    alone = ramp(heights / max(roughness, levels.step), *_HEIGHT_ALONE)
    return ramp(np.array(densities), _LEAST_DENSITY, _SURE_DENSITY) * np.maximum(as_pair, alone)


def _is_as_rare_as(counts: Array, density: float) -> Array:
    """Whether noise of this density explains each window's count, within five standard deviations."""
    expected = (_WINDOW**2 - 1) * density
    deviation = math.sqrt(expected * (1 - density))
    return counts <= int(2 + expected + 5 * deviation)


def _is_no_majority(leads: Array, counts: Array) -> Array:
    """Whether a fair coin explains each lead over the other end, within four standard deviations, as in a burst."""
    return leads <= 4 * np.sqrt(counts, dtype=float)
