"""How far a pixel stands out from those on either side of it, as in a scratch or a speck."""

import numpy as np

from .jit import helper, kernel
from .simd import Array, Vector, full, load, maximum, minimum, store

#: Dark lines in four directions and dark spots, followed by the same for bright ones.
N_MARKS = 10
_SPOT, _BRIGHT = 4, 5
_LANES = 16


@helper
def _keep_greater(out: Array, at: tuple[int, int, int], values: Vector) -> None:
    store(out, at, maximum(load(out, at, _LANES), values))


@kernel
def strongest_marks(plane: Array, reach: int, margin: int, n_rows: int, out: Array) -> None:
    """Raise `out[mark, y // n_rows, x]` to each pixel's depth below, or height above, both of two opposite neighbours.

    Those are `reach` away. A spot is a line in every direction. A `margin` of whole vectors is left out all round.
    """
    slant = round(reach * 0.7071)
    offsets = ((reach, 0), (0, reach), (slant, slant), (slant, -slant))
    for y in range(margin, len(plane) - margin):
        row = y // n_rows
        for x in range(margin, plane.shape[1] - margin, _LANES):
            centre = load(plane, (y, x), _LANES)
            dark_spot = bright_spot = full(np.inf, centre)
            for k in range(len(offsets)):
                down, across = offsets[k]
                first, second = load(plane, (y + down, x + across), _LANES), load(plane, (y - down, x - across), _LANES)
                depth, height = minimum(first, second) - centre, centre - maximum(first, second)
                _keep_greater(out, (k, row, x), depth)
                _keep_greater(out, (_BRIGHT + k, row, x), height)
                dark_spot, bright_spot = minimum(dark_spot, depth), minimum(bright_spot, height)
            _keep_greater(out, (_SPOT, row, x), dark_spot)
            _keep_greater(out, (_BRIGHT + _SPOT, row, x), bright_spot)
