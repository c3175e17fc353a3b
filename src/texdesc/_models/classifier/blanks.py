"""Telling a frame with nothing in it: blank, or pure noise. The descriptors ignore contrast, and so cannot."""

import numpy as np
from scipy.special import chdtri

from ..._shared.types import Array
from ...io.depth import sample_of
from ...io.picture import Picture

_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))  # The nearest neighbours, each direction once.
_SHARE_OF_NOISE_MISSED = 1e-4  # The significance level of the test.
_LEAST_EVIDENCE = chdtri(len(_OFFSETS), _SHARE_OF_NOISE_MISSED)


def is_blank(sample: Picture) -> bool:
    """Whether no pixel says anything about its neighbours, by a χ² test."""
    grey = sample.as_rgb().in_grey().pixels
    values = np.sort(sample_of(grey, sample.mask), kind="stable")
    inside = np.ones(grey.shape, bool) if sample.mask is None else sample.mask
    if _evidence(grey, inside, values) > _LEAST_EVIDENCE:
        return False
    # Dense salt and pepper hides a texture that the pixels between them still show.
    lowest, highest = values[[0, -1]]
    between = values[(values > lowest) & (values < highest)]
    return not len(between) or _evidence(grey, inside & (grey > lowest) & (grey < highest), between) <= _LEAST_EVIDENCE


def _evidence(grey: Array, counted: Array, in_order: Array) -> float:
    """The sum of the squared correlations between pixels' sides of the median, each in its own standard errors."""
    median, weights = in_order[len(in_order) // 2], counted.ravel().astype(np.float32)
    sides = np.subtract(grey > median, grey < median, dtype=np.float32).ravel()
    sides = (sides - sides @ weights / weights.sum()) * weights
    if not (variance := sides @ sides / weights.sum()):
        return 0.0
    lags = [lag for down, across in _OFFSETS if (lag := down * grey.shape[1] + across)]
    return float(
        sum((sides[lag:] @ sides[:-lag] / variance) ** 2 / max(weights[lag:] @ weights[:-lag], 1) for lag in lags)
    )
