"""BDND's test of a box of pixels, by the quickest exact way for its depth and content."""

import math

import numpy as np

from ..._engine.boxes import Box, round_up
from ..._kernels import bdnd
from ..._kernels.median import full_network
from ..._shared.types import Array

_LARGEST_SORTED_WINDOW = 21  # A larger window's network would outgrow the cache.
_MOST_DOUBTS = 0.2  # Beyond this share of the pixels, one sort of the whole box is quicker than one for each.
_LEAST_STEP = 1000  # In ties. A finer step would be blurred by them.
# Irrational, so that no lattice of values lies on the boundaries of the coarse levels.
_N_STEPS, _FIRST_STEP = 254 + math.sqrt(0.5), 1 / math.pi


def classify_box(padded: Array, height: int, width: int, side: int, tie: float, rules: bdnd.Rules) -> Array:
    """A uint8 map that is 1 where clean, in rows of whole vectors."""
    clean = np.zeros((height, round_up(width)), np.uint8)
    if padded.dtype == np.uint8:
        bdnd.classify_8bit(padded, side, rules, False, width, clean)
        bdnd.rescue_in_3x3(padded, side // 2, tie, rules, clean)
        return clean

    if side <= _LARGEST_SORTED_WINDOW and (coarse := _coarse_levels(padded, tie)) is not None:
        bdnd.classify_8bit(coarse, side, rules, True, width, clean)
    else:
        clean[:] = bdnd.DOUBTFUL
    bdnd.rescue_in_3x3(padded, side // 2, tie, rules, clean)
    doubts = np.flatnonzero(clean[:, :width] == bdnd.DOUBTFUL)
    if side <= _LARGEST_SORTED_WINDOW and len(doubts) <= _MOST_DOUBTS * height * width:
        positions = np.stack(np.divmod(doubts, width), axis=1)
        bdnd.settle_doubts(padded, side, positions, full_network(side * side), tie, rules, clean)
        return clean

    groups = Box(0, 0, height, width).rounded_up(bdnd.GROUP_ROWS, bdnd.GROUP_COLUMNS)
    to_sort = Box(0, 0, groups.height + side - 1, groups.width + side - 1).copy_from(padded)
    # NumPy's stable sort of uint16 is a radix sort.
    ranking = to_sort.argsort(axis=None, kind="stable" if padded.dtype == np.uint16 else None)
    bdnd.classify_deep(to_sort, ranking, side, tie, rules, passes := np.empty_like(clean))
    return np.where(clean == bdnd.DOUBTFUL, passes, clean)


def _coarse_levels(values: Array, tie: float) -> Array | None:
    """The values in 256 equal steps, or None if they are too close together or too far apart for that."""
    low, high = float(values.min()), float(values.max())
    step = (high - low) / _N_STEPS
    if not max(_LEAST_STEP * tie * max(-low, high), 1e-300) < step < math.inf:
        return None
    levels = np.subtract(values, low, dtype=np.float64)
    levels *= 1 / step
    levels += _FIRST_STEP
    return levels.astype(np.uint8)
