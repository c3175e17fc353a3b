"""Removing impulses of any value, by how far each pixel lies from what its neighbours predict."""

import functools
import math

import numpy as np

from .._engine.boxes import Box
from .._engine.filters import gaussian_taps, map_patches, median_image, smooth
from .._kernels import damage
from .._shared.types import Array
from .evidence import independence, ramp
from .filling import blend
from .levels import ALL_LEVELS, TOP, Levels, count_levels

# These were chosen on the damaged and the clean images that docs/robust.md names.
# A spike lies this far from its 3×3 median: a share of the range or several of its steps, plus local spreads.
_LEAST_HEIGHT, _LEAST_STEPS, _N_SPREADS = TOP // 10, 4, 4
_SPIKE_SHARE = (0.013, 0.025)  # Of the image's variance.
_TALL = (3, 4)  # Their height, in median distances of any pixel from its 3×3 median. Shot noise gives less.

_ROUNDS = 4
_DEGREES_OF_FREEDOM = 7
# The density of Student's t at 0.
_STUDENT_T_PEAK = math.gamma((_DEGREES_OF_FREEDOM + 1) / 2) / math.gamma(_DEGREES_OF_FREEDOM / 2)
_STUDENT_T_PEAK /= math.sqrt(math.pi * _DEGREES_OF_FREEDOM)
_VARIANCE_FOR_MEDIAN_SQUARE = 2.2  # Of a Gaussian, whose median size is 0.6745 deviations.
_PREDICTION_SIGMA, _VARIANCE_SIGMA = 0.7, 2
_LOCAL_SHARE = 0.8  # Of the variance. The rest is the patch's own, which steadies it.
_FALLBACK_WEIGHT = 0.01
_CROWDED = (0.37, 0.43)  # The share of impulses at which a 3×3 median gives way.
_UNLIKELY = (0.02, 0.05)  # A pixel that is this unlikely to be an impulse is left exactly as it is.


def belief_in_spikes(levels: Levels, inside: Array) -> float:
    """The belief that the image holds enough random impulses to matter."""
    whole = Box(0, 0, *inside.shape)
    spikes = np.empty(inside.shape, np.uint8)
    least_height = min(max(_LEAST_HEIGHT, _LEAST_STEPS * max(levels.step, levels.widest_gap)), TOP)
    energy = damage.mark_spikes(whole.padded(levels.map, 1), least_height, _N_SPREADS, spikes)
    if not energy:
        return 0.0
    mean = (levels.histogram * ALL_LEVELS).sum() / inside.size
    belief = ramp(energy / np.sum(levels.histogram * (ALL_LEVELS - mean) ** 2), *_SPIKE_SHARE)
    if not belief:
        return 0.0
    detail = levels.map.astype(np.int16) - median_image(levels.map, 3)
    sizes = np.cumsum(count_levels(np.abs(detail).astype(np.uint8))) / detail.size
    median_size = max(int(np.searchsorted(sizes, 0.5)), 1)
    belief *= ramp(math.sqrt(energy / np.count_nonzero(spikes)) / median_size, *_TALL)
    # Dense impulses echo the texture, since on a dark patch they are all bright.
    allowance = 1 - sizes[TOP // 4]
    detail_levels = ((detail + TOP) // 2).astype(np.uint8)
    return belief * independence(detail_levels, spikes.view(bool) & inside, detail > 0, allowance)


def remove_spikes(image: Array, trusted: Array, span: float) -> Array:
    """Move each pixel towards its neighbours' prediction, by the probability that it is a random impulse.

    Pixels that are not `trusted` were interpolated, and predict nothing.
    """
    return map_patches(functools.partial(_discount_outliers, span=span), image, trusted).astype(np.float32, copy=False)


def _discount_outliers(patch: Array, trusted: Array, span: float) -> Array:
    """Expectation-maximisation for a mixture.

    Impulses are uniform over `span`. The other pixels scatter about the prediction as Student's t, with a local scale.
    """
    least_variance = (1e-5 * span) ** 2
    prediction, impulse_share = _first_guess(patch, span)
    errors = np.square(patch - prediction)
    median_rank = 0.6 - impulse_share / 2  # Impulses push the other pixels' median down the ranks.
    variance = _VARIANCE_FOR_MEDIAN_SQUARE * np.quantile(errors[::3, ::3], median_rank, keepdims=True) + least_variance

    for _ in range(_ROUNDS):
        prior_odds = impulse_share / (1 - impulse_share)
        impulse_density = 1 / span
        tail = np.minimum(1 + errors / (_DEGREES_OF_FREEDOM * variance), 1e6)
        texture_density = _STUDENT_T_PEAK / (np.sqrt(variance) * np.square(np.square(tail)))
        is_texture = trusted / (1 + prior_odds * impulse_density / texture_density)

        n_texture = float(is_texture.sum()) + 1e-9
        impulse_share = min(max(1 - n_texture / max(float(trusted.sum()), 1), 1e-6), 0.9)
        sigma = round(max(2 * impulse_share, _PREDICTION_SIGMA), 1)  # Fewer good pixels need a wider reach.
        prediction = _mean_of_neighbours(patch, is_texture, sigma, prediction)
        errors = np.square(patch - prediction)
        overall = float((is_texture * errors).sum()) / n_texture
        local = np.maximum(_mean_of_neighbours(errors, is_texture, _VARIANCE_SIGMA, overall), 0)
        scale_for_variance = (_DEGREES_OF_FREEDOM - 2) / _DEGREES_OF_FREEDOM
        variance = blend(overall, local, _LOCAL_SHARE) * scale_for_variance + least_variance

    is_impulse = 1 - is_texture
    return blend(patch, prediction, is_impulse * ramp(is_impulse, *_UNLIKELY))


def _first_guess(patch: Array, span: float) -> tuple[Array, float]:
    """A prediction by medians, and the share of impulses, about half of which land over a quarter of the span away."""
    prediction = median_image(patch, 3)
    impulse_share = min(max(2 * float(np.mean(np.abs(patch - prediction) > span / 4)), 0.01), 0.75)
    if crowding := ramp(impulse_share, *_CROWDED):
        prediction = blend(prediction, median_image(patch, 5), crowding)
    return prediction, impulse_share


def _mean_of_neighbours(values: Array, weights: Array, sigma: float, fallback: Array | float) -> Array:
    """The weighted Gaussian mean around each pixel, leaving the pixel itself out."""
    own_tap, weighted = gaussian_taps(sigma)[0] ** 2, weights * values
    sums = smooth(weighted, sigma) - own_tap * weighted + _FALLBACK_WEIGHT * fallback
    return sums / (smooth(weights, sigma) - own_tap * weights + _FALLBACK_WEIGHT)
