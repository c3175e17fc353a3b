"""Finding impulses and filling them in."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..._kernels import impulses
from ..._kernels.windows import CONSTANT
from ..._regions import Region
from ..._tiles import Block, map_blocks
from ..._validation import Array
from ..mrelbp import median_image
from .canvas import Canvas, gaussian_taps, smooth
from .spectra import keep_above

_CLIP = 1e9  # In units of the typical deviation. The cube of this still fits in a float32.

_LEAST_DENSITY = 0.003  # Of salt, or of pepper. Anything rarer is left to the test for spikes.
_WINDOW = 7  # The side of the window that tells saturation from noise.
_SPARSE = 0.4  # With fewer survivors than this, neighbours alone no longer tell the texture.
_FILL_SIGMAS = (3, 1.5, 1, 1)

_LEAST_SPIKE_SHARE = 0.015  # Of the image's variance.
_PREDICTION_SIGMA, _VARIANCE_SIGMA = 0.7, 2


class Standardised(NamedTuple):
    """An image as `offset + gain * values`, with float32 values of about unit size."""

    values: Array
    offset: float
    gain: float


def standardise(image: Array) -> Standardised:
    """Centre and scale by the middle of a sample's levels, so that float32 keeps the texture beside any outlier."""
    levels = np.unique(image[:: len(image) // 16 + 1, :: image.shape[1] // 16 + 1])
    tail = (len(levels) + 11) // 16
    low, offset, high = float(levels[tail]), float(levels[len(levels) // 2]), float(levels[-1 - tail])
    gain = high / 2 - low / 2 or float(image.max()) / 2 - float(image.min()) / 2 or 1.0
    if image.dtype.kind == "u":
        values = np.subtract(image, np.float32(offset), dtype=np.float32)
        values *= np.float32(1 / gain)
        return Standardised(values, offset, gain)
    with np.errstate(over="ignore"):
        wide = np.subtract(image, offset, dtype=np.float64)
        wide /= gain
    return Standardised(wide.clip(-_CLIP, _CLIP, out=wide).astype(np.float32), offset, gain)


def repair(canvas: Canvas, image: Array) -> tuple[Array, Array]:
    """The standardised image with its impulses filled in, and its plane. A clean image is returned as it is."""
    low, high = float(image.min()), float(image.max())
    kept = _find_survivors(canvas, image, low, high)
    if kept is not None:
        image = canvas.map_patches(_fill, image, kept).clip(low, high)
        low, high = float(image.min()), float(image.max())
    plane, span = canvas.plane(image, canvas.empty()), high - low

    canvas.run(impulses.spikes, plane, 0.1 * span, 4.0, canvas.spare)
    if canvas.moments(canvas.spare).power > _LEAST_SPIKE_SHARE * canvas.moments(plane).spread ** 2:
        trusted = np.ones(image.shape, np.uint8) if kept is None else kept
        image = canvas.map_patches(functools.partial(_discount_outliers, span=span), image, trusted)
        canvas.plane(image, out=plane)
    return image, plane


def _count_around(marks: Array, side: int, workers: int | None) -> Array:
    def compute(block: Block) -> tuple[Array]:
        impulses.count_around(block.tile(marks, side // 2, CONSTANT), side, out := block.empty(np.uint8))
        return (out,)

    return map_blocks(compute, marks.shape, 0.3, workers)[0]


def _find_survivors(canvas: Canvas, image: Array, low: float, high: float) -> Array | None:
    """A uint8 map that is 0 at salt and pepper, or None if there is none."""

    def in_region(marks: Array) -> Array:
        return marks.view(np.uint8) if canvas.region.mask is None else marks.view(np.uint8) & canvas.region.mask

    def count_around(marks: Array, side: int) -> Array:
        return _count_around(in_region(marks), side, canvas.workers)

    pepper, salt = image == low, image == high
    counts = [np.count_nonzero(in_region(marks)) for marks in (pepper, salt)]
    if max(counts) < max(_LEAST_DENSITY * canvas.n_inside, 3) or sum(counts) >= canvas.n_inside:
        return None  # An image of two levels has no survivors to go by, and is left to the test for spikes.
    middle = Region(image.shape, in_region(~(pepper | salt))).mean(image)
    n_pepper, n_salt = count_around(pepper, _WINDOW), count_around(salt, _WINDOW)
    lost = np.zeros(image.shape, bool)
    for is_extreme, is_near, n_same, n_opposite in (
        (pepper, image <= (middle + low) / 2, n_pepper, n_salt),
        (salt, image >= (middle + high) / 2, n_salt, n_pepper),
    ):
        # Noise strikes whatever the neighbours are, but saturation comes among extreme values. So the
        # noise's density is the rate of extremes where at most one neighbour is even near the extreme.
        is_apart = in_region(count_around(is_near, 3) <= in_region(is_near) + 1)
        density = np.count_nonzero(is_apart & is_extreme) / (np.count_nonzero(is_apart) or 1)
        if density >= _LEAST_DENSITY:
            # True saturation exceeds that density by five standard deviations. It also outnumbers the
            # opposite extreme by four, which a burst of denser noise does not.
            expected = (_WINDOW**2 - 1) * density
            is_rare = n_same <= int(2 + expected + 5 * math.sqrt(expected * (1 - density)))
            lead = np.maximum(n_same, n_opposite) - n_opposite
            is_mixed = np.square(lead, dtype=np.uint16) <= np.multiply(n_same + n_opposite, 4**2, dtype=np.uint16)
            lost |= is_extreme & (is_rare | is_mixed)
    return (~lost).view(np.uint8) if lost.any() else None


def _fill(patch: Array, kept: Array) -> Array:
    """Interpolate the lost pixels, from coarse to fine. Each step fits what the steps before it left over."""
    weights = kept.astype(np.float32)
    estimate = np.full_like(patch, (patch * weights).sum() / max(weights.sum(), 1))
    support = functools.cache(lambda sigma: smooth(weights, sigma) + 0.02)
    if weights.mean() < _SPARSE:
        # Losing pixels at random adds white noise to the spectrum, out of which the texture's waves still stand.
        density = smooth(weights, 5) + 1e-3
        for _ in range(3):
            residual = weights * (patch - estimate) / density
            estimate += keep_above(residual, 1.5 * float((np.square(residual) * (1 - density)).mean()))
    for sigma in _FILL_SIGMAS:
        estimate += smooth(weights * (patch - estimate), sigma) / support(sigma)
    return weights * patch + (1 - weights) * estimate


def _mean_of_neighbours(values: Array, weights: Array, sigma: float, fallback: Array | float) -> Array:
    """The weighted Gaussian mean around each pixel, leaving the pixel itself out."""
    own, weighted = gaussian_taps(sigma)[0] ** 2, weights * values
    return (smooth(weighted, sigma) - own * weighted + 0.01 * fallback) / (
        smooth(weights, sigma) - own * weights + 0.01
    )


def _discount_outliers(patch: Array, trusted: Array, span: float) -> Array:
    """Blend each pixel with its neighbours' prediction, by the probability that it is a random impulse.

    This is expectation-maximisation for a mixture: impulses are uniform over `span`, and the other pixels
    scatter about the prediction as Student's t with 7 degrees of freedom, and a local scale.
    """
    prior, least_variance = trusted.astype(np.float32), (1e-5 * span) ** 2
    prediction = median_image(patch, 3, 1)
    # About half of all impulses land more than a quarter of the span away.
    impulse_share = min(max(2 * float(np.mean(np.abs(patch - prediction) > span / 4)), 0.01), 0.75)
    prediction = median_image(patch, 5, 1) if impulse_share > 0.4 else prediction
    errors = np.square(patch - prediction)
    # A Gaussian's variance is 2.2 times its median square, and impulses push that median down the ranks.
    variance = 2.2 * np.quantile(errors[::3, ::3], 0.6 - impulse_share / 2, keepdims=True) + least_variance
    for _ in range(4):
        tail = np.minimum(1 + errors / (7 * variance), 1e6)
        odds = (impulse_share / (1 - impulse_share) / (0.385 * span)) * np.sqrt(variance) * np.square(np.square(tail))
        weights = prior / (1 + odds)
        n_inliers = float(weights.sum()) + 1e-9
        impulse_share = min(max(1 - n_inliers / max(float(prior.sum()), 1), 1e-6), 0.9)
        sigma = round(max(2 * impulse_share, _PREDICTION_SIGMA), 1)  # Fewer inliers need a wider reach.
        prediction = _mean_of_neighbours(patch, weights, sigma, prediction)
        errors = np.square(patch - prediction)
        overall = float((weights * errors).sum()) / n_inliers
        local = np.maximum(_mean_of_neighbours(errors, weights, _VARIANCE_SIGMA, overall), 0)
        variance = (0.2 * overall + 0.8 * local) * (5 / 7) + least_variance
    return np.asarray(prediction + weights * (patch - prediction))
