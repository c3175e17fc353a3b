"""Weighing evidence of damage.

Each test gives a *belief* from 0 to 1, and a repair is applied in proportion to it. No repair switches on at a
threshold, so the result changes smoothly with the image.
"""

import math
from typing import Any

import numpy as np

from .._engine.boxes import Box
from .._kernels import damage
from .._shared.types import Array

_MOST_SAMPLES = 2048  # Enough to measure an echo to about 0.01.
# These were chosen on the damaged and the clean images that docs/robust.md names.
_ECHO_OF_NOISE, _ECHO_OF_TEXTURE = 0.03, 0.07
_STANDARD_ERRORS = 3  # The largest of 224 echoes of pure noise is about this strong.


def ramp(value: Any, none_at: float, full_at: float) -> Any:
    """A belief that moves evenly from 0 to 1 as `value` goes from `none_at` to `full_at`."""
    belief = (value - none_at) / (full_at - none_at)
    return np.minimum(np.maximum(belief, 0), 1) if isinstance(belief, np.ndarray) else min(max(belief, 0.0), 1.0)


def echo(levels: Array, suspects: Array, is_bright: Array) -> float:
    """How much of the suspects' deviation recurs at a fixed offset from them, beyond what chance explains.

    It is 0 for impulses, and 1 for a line or a periodic pattern.
    """
    chosen = np.flatnonzero(suspects)
    chosen = chosen[:: len(chosen) // _MOST_SAMPLES + 1]
    rows, columns = np.divmod(chosen, levels.shape[1])
    signs = np.where(is_bright.take(chosen), np.float32(1), np.float32(-1))
    reach = damage.ECHO_REACH
    sums = np.zeros((2 * reach + 1, 2 * reach + 2), np.float32)  # So few bytes add up exactly.
    damage.echoes(Box(0, 0, *levels.shape).padded(levels, reach + 1), rows, columns, signs, sums)

    around = sums[:, :-1].flatten()
    middle = len(around) // 2
    own, others = float(around[middle]), np.sort(np.concatenate([around[:middle], around[middle + 1 :]])).tolist()
    usual, sample = others[middle], levels[::3, ::3].astype(float).ravel()
    variance = np.square(sample).sum() / len(sample) - (sample.sum() / len(sample)) ** 2
    chance = _STANDARD_ERRORS * math.sqrt(max(variance, 0) * len(signs))
    return (others[-1] - usual - chance) / (own - usual) if own > usual else 1.0


def independence(levels: Array, suspects: Array, is_bright: Array, allowance: float = 0) -> float:
    """The belief that the suspects are impulses, which are independent of their neighbours as texture is not."""
    if not suspects.any():
        return 0.0
    return ramp(echo(levels, suspects, is_bright) - allowance, _ECHO_OF_TEXTURE, _ECHO_OF_NOISE)
