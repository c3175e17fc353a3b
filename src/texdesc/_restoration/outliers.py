"""Finding thin things that stand far out of a texture, whatever made them: hairs, scratches, specks and clumps."""

import math

import numpy as np

from .._engine.filters import dilate, look_up, median_image
from .._kernels import damage
from .._kernels.levels import quantile
from .._shared.types import Array
from .evidence import ramp
from .levels import ALL_LEVELS, Levels, count_levels

_WINDOW = 5  # Its median ignores lines of two pixels and clumps of three.
_USUAL_DETAIL = 0.85  # The quantile of the distances from that median that is the texture's own.

# Each pair is the value at which a belief begins, and that at which it is complete. They were chosen on USPTex.
_STANDS_OUT = (2, 3)  # A pixel's distance from the median around it, in usual distances.
_IS_EXTREME = (1, 1.5)  # Its distance from the image's median, in halves of the range of the middle 80%.
_SHARE_OF_VARIANCE = (0.05, 0.12)  # That of all such pixels. Less does no harm.
_SHARE_OF_DETAIL = (0.3, 0.5)  # Of the squared distances from the medians. A texture's own specks hold less.
_ABRUPT = (0.84, 0.92)  # Their distance from the median around them, as a share of that from the image's.
_TALL = (7, 11)  # Or else that distance, in usual distances.
_UNRELATED = (1.7, 1.4)  # The distances of the pixels beside them, as a multiple of those elsewhere.
_SMOOTHER_THAN_NOISE = (0.95, 0.85)  # The steps between the other pixels, as a share of those of white noise.
_CONVINCING = (0.25, 0.75)  # The least of the beliefs in the outliers as a whole, if one must be sure.


def find_outliers(levels: Levels, inside: Array, *, only_if_sure: bool = False) -> Array | None:
    """For each pixel, the belief that it is an outlier, or None if they do not matter."""
    medians = median_image(levels.map, _WINDOW)
    detail = np.maximum(levels.map, medians) - np.minimum(levels.map, medians)
    details, histogram = count_levels(detail, inside), count_levels(levels.map, inside)
    low, middle, high = (quantile(histogram, share) for share in (0.1, 0.5, 0.9))
    usual_detail = quantile(details, _USUAL_DETAIL) + levels.step / 2
    stands_out = ramp(ALL_LEVELS / usual_detail, *_STANDS_OUT).astype(np.float32)
    variance, all_detail = histogram @ (ALL_LEVELS - middle) ** 2 + 1, details @ ALL_LEVELS**2 + 1

    def belief_that_it_matters(energy: float) -> float:
        return float(min(ramp(energy / variance, *_SHARE_OF_VARIANCE), ramp(energy / all_detail, *_SHARE_OF_DETAIL)))

    # Most clean images leave here, by a bound that takes no pass over the pixels.
    if not belief_that_it_matters((details * stands_out) @ ALL_LEVELS**2):
        return None
    is_extreme = ramp(2 * np.abs(ALL_LEVELS - middle) / (high - low + levels.step), *_IS_EXTREME).astype(np.float32)
    belief = look_up(stands_out, detail) * look_up(is_extreme, levels.map)
    matters = belief_that_it_matters((belief * inside * np.square(detail, dtype=np.float32)).sum(dtype=np.float64))
    if not matters:
        return None

    if only_if_sure:  # Damage lies anywhere, but the peaks of a texture rise from ground that is already high.
        abruptness = (belief * detail).sum() / (belief * np.abs(levels.map - np.float32(middle))).sum()
        height = (belief * detail).sum() / belief.sum() / usual_detail
        matters = min(matters, max(ramp(abruptness, *_ABRUPT), ramp(height, *_TALL)))

    apart, is_near = inside & ~dilate(belief > 0, 3), dilate(belief > 0.5, _WINDOW)
    beside, elsewhere = apart & is_near, apart & ~is_near
    if not (beside.any() and elsewhere.any()):
        return None
    # Damage owes nothing to the texture beside it. Joints and cracks have edges, highlights and shadows.
    is_unrelated = ramp((detail[beside].mean() + 0.5) / (detail[elsewhere].mean() + 0.5), *_UNRELATED)
    overall = min(matters, is_unrelated, _is_texture(levels.map, elsewhere, middle))
    overall = ramp(overall, *_CONVINCING) if only_if_sure else overall
    return belief * np.float32(overall) if overall else None


def _is_texture(levels: Array, rest: Array, middle: float) -> float:
    """The belief that the other pixels hold a texture. On blank or grainy paper, the outliers are the picture."""
    histogram, marks = count_levels(levels, rest), rest.view(np.uint8)
    step_of_noise = math.sqrt(2) * (histogram @ np.abs(ALL_LEVELS - middle)) / histogram.sum()
    step = damage.mean_step(levels, marks, marks)
    return float(ramp(step / step_of_noise, *_SMOOTHER_THAN_NOISE)) if step else 0.0
