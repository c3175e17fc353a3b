"""Counting the codes of a finished map."""

import numpy as np
from numpy.typing import ArrayLike

from .._engine.fields import Codes, Part
from .._engine.plan import Layout, check_grid, shape_of_grid
from .._shared.types import Array
from .._shared.validation import check_image, check_integer, check_mask, check_numbers
from .stacks import check_cell_size

_MAX_HISTOGRAM_BINS = 2**24


def histogram(
    codes: ArrayLike, n_bins: int, *, mask: ArrayLike | None = None, cell_size: int | tuple[int, int] | None = None
) -> Array:
    """Count the codes of a map, and normalise the counts to sum to 1.

    Parameters
    ----------
    codes : (M, N) or (N,) array_like of int
        A code map, with values from 0 to ``n_bins - 1``.
    n_bins : int
        The number of possible codes, up to 2²⁴. For an LBP map, see `n_features`.
    mask : array_like, optional
        Only the codes where this is not zero count. Unlike the `mask` of `describe`, it cannot undo what the
        pixels outside it did to the codes inside.
    cell_size : int or (int, int), optional
        Count each cell of a grid apart, as in `describe`.

    Returns
    -------
    histogram : (n_bins,) or (rows, columns, n_bins) ndarray of float64

    Examples
    --------
    >>> histogram([[0, 1], [1, 3]], 4)
    array([0.25, 0.5 , 0.  , 0.25])
    """
    n_bins, cell = check_integer(n_bins, "n_bins", 1, _MAX_HISTOGRAM_BINS), check_cell_size(cell_size)
    given = check_numbers(codes, "codes", is_picture=False)
    if given.dtype.kind == "f":
        raise TypeError(f"codes must be integers, not {given.dtype}. If they are whole numbers, use codes.astype(int).")
    selected = None if mask is None else np.atleast_2d(check_mask(mask, given.shape))
    code_map = check_image(np.atleast_2d(given), "codes")
    counted = code_map if selected is None else code_map * selected
    low, high = counted.min() if counted.dtype.kind == "i" else 0, counted.max()
    if low < 0 or int(high) >= n_bins:
        raise ValueError(f"codes must lie from 0 to n_bins - 1 = {n_bins - 1}, but one is {low if low < 0 else high}.")
    part, size = Part("", {"code": n_bins}), cell or code_map.shape
    cells = shape_of_grid(code_map.shape, cell)
    check_grid(cells, n_bins, f"cell_size={cell_size}", "describe")
    field = Codes(code_map[None], mask=None if selected is None else selected[None])
    grid = np.zeros((1, *cells, n_bins))
    field.pool(part, None, (0, 0, *size, *size), 0, grid)
    Layout.of([part]).normalised(grid)
    return grid[0] if cell else grid[0, 0, 0]
