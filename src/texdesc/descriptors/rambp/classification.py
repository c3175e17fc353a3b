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
_SPARE_STEPS, _FIRST_STEP = 1 - math.sqrt(0.5), 1 / math.pi


def classify_box(padded: Array, height: int, width: int, side: int, tie: float, rules: bdnd.Rules) -> Array:
    """A uint8 map that is 1 where clean, in rows of whole vectors."""
    clean = np.zeros((height, round_up(width)), np.uint8)
    if padded.dtype == np.uint8:
        bdnd.classify_8bit(padded, side, rules, False, width, clean)
        bdnd.rescue_in_3x3(padded, side // 2, tie, rules, clean)
        return clean

    can_sort = side <= _LARGEST_SORTED_WINDOW
    if can_sort and (coarse := _coarse_levels(padded, tie, np.uint8)) is not None:
        bdnd.classify_8bit(coarse, side, rules, True, width, clean)
    else:
        clean[:] = bdnd.DOUBTFUL
    bdnd.rescue_in_3x3(padded, side // 2, tie, rules, clean)
    doubts = _doubts(clean, width)
    if can_sort and len(doubts) <= _MOST_DOUBTS * height * width:
        network = full_network(side * side)
        if padded.dtype.kind == "f" and (finer := _coarse_levels(padded, tie, np.uint16)) is not None:
            bdnd.settle_doubts(finer, side, doubts, network, 0.0, rules, True, clean)
            doubts = _doubts(clean, width)
        bdnd.settle_doubts(padded, side, doubts, network, tie, rules, False, clean)
        return clean

    groups = Box(0, 0, height, width).rounded_up(bdnd.GROUP_ROWS, bdnd.GROUP_COLUMNS)
    to_sort = Box(0, 0, groups.height + side - 1, groups.width + side - 1).copy_from(padded)
    # NumPy's stable sort of uint16 is a radix sort.
    ranking = to_sort.argsort(axis=None, kind="stable" if padded.dtype == np.uint16 else None)
    passes = np.empty_like(clean)
    bdnd.classify_deep(to_sort, ranking, side, tie, rules, passes)
    return np.where(clean == bdnd.DOUBTFUL, passes, clean)


def _doubts(clean: Array, width: int) -> Array:
    clean[:, width:] = 0
    return np.flatnonzero(clean == bdnd.DOUBTFUL)


def _coarse_levels(values: Array, tie: float, dtype: type[np.unsignedinteger]) -> Array | None:
    """The values in equal steps that fill the dtype, or None if they are too close together or too far apart."""
    low, high = float(values.min()), float(values.max())
    step = (high - low) / (np.iinfo(dtype).max - _SPARE_STEPS)
    if not max(_LEAST_STEP * tie * max(-low, high), 1e-300) < step < math.inf:
        return None
    levels = np.empty(values.shape, dtype)
    bdnd.coarsen(values.ravel(), low, 1 / step, _FIRST_STEP, levels.ravel())
    return levels
