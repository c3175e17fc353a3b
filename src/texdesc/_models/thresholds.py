"""Thresholds from the scores of held-out images."""

import math

import numpy as np

from .._shared.types import Array


def conformal_quantile(scores: Array, share: float) -> float:
    """The least score that a further one stays within with this probability, or the greatest if they are too few."""
    rank = min(math.ceil(share * (len(scores) + 1)), len(scores))
    return float(np.sort(scores)[rank - 1])
