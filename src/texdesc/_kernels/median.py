"""The median engine. Each *slot* is a row of working space that holds one pixel of a whole vector of windows."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from .jit import helper, kernel
from .networks import selection_network, sorting_network, unrolled_selection
from .simd import LANES, Array, Vector, cast, full, load, load_clipped, maximum, minimum, scratch, store, store_clipped


def _middle(side: int) -> tuple[int, range]:
    return side**2, range(side**2 // 2 - 1, side**2 // 2 + 1)


middle_of_17 = unrolled_selection(17, range(8, 9))
sort_nine = unrolled_selection(9, range(9))
middle_of_3x3, middle_of_5x5, _middle_of_7x7, _middle_of_9x9 = (
    unrolled_selection(*_middle(side)) for side in (3, 5, 7, 9)
)


@functools.cache
def median_networks(max_side: int) -> Array:
    """A table of the networks for `middle_values`. Row `side // 2` is for that side."""
    networks = [selection_network(*_middle(side)) for side in range(3, max_side + 1, 2)]
    table = np.zeros((len(networks) + 1, 2 * len(networks[-1]) + 1), np.uint16)
    for row, pairs in zip(table[1:], networks, strict=True):
        row[: 2 * len(pairs) + 1] = [len(pairs), *itertools.chain(*pairs)]
    return table


@functools.cache
def full_network(n_values: int) -> Array:
    """The network that sorts so many values, for `apply_network`."""
    pairs = sorting_network(n_values)
    return np.array([len(pairs), *itertools.chain(*pairs)], np.uint16)


@helper
def apply_network(network: Array, slots: Array, lanes: Vector) -> None:
    """Put pairs of slots in order, in as many lanes as `lanes` has. `network` holds their number, then the pairs."""
    for i in range(network[0]):
        low, high = network[np.uintp(2 * i + 1)], network[np.uintp(2 * i + 2)]
        a, b = load(slots, (low, 0), lanes), load(slots, (high, 0), lanes)
        store(slots, (low, 0), minimum(a, b))
        store(slots, (high, 0), maximum(a, b))


@helper
def middle_values(slots: Array, side: int, networks: Array) -> tuple[Vector, Vector]:
    """The value below the median, and the median, of the first `side²` slots, which are overwritten."""
    if side == 3:
        middle_of_3x3(slots)
    elif side == 5:
        middle_of_5x5(slots)
    elif side == 7:
        _middle_of_7x7(slots)
    elif side == 9:
        _middle_of_9x9(slots)
    else:  # Larger networks would take too long to compile.
        apply_network(networks[side // 2], slots, full(0, slots))
    middle = side * side // 2
    return load(slots, (middle - 1, 0)), load(slots, (middle, 0))


@helper
def gather_window(padded: Array, y: int, x: int, side: int, slots: Array) -> tuple[Vector, Vector]:
    """Copy the windows centred on the pixels from (y, x) into the slots. Returns their extremes."""
    least = greatest = load(padded, (y, x))
    for row in range(side):
        for column in range(side):
            values = load(padded, (y + row - side // 2, x + column - side // 2))
            store(slots, (row * side + column, 0), values)
            least, greatest = minimum(least, values), maximum(greatest, values)
    return least, greatest


@helper
def _count_run(marks: Array, y: int, x: int, length: int) -> Vector:
    """The sums of the runs of zeros and ones that begin at the pixels from (y, x)."""
    count = full(0, np.uint8)
    for column in range(x, x + length):
        count += load(marks, (y, column))
    return count


@helper
def count_window(marks: Array, y: int, x: int, side: int) -> Vector:
    """The sums of the windows of zeros and ones that are centred on the pixels from (y, x)."""
    count = full(0, np.uint16)
    for row in range(y - side // 2, y + side // 2 + 1):
        count += cast(_count_run(marks, row, x - side // 2, side), np.uint16)
    return count


@functools.cache
def median_filter_of(side: int) -> Callable[..., None]:
    """The kernel for one size of window, which compiles far sooner than one for all would."""

    def median_filter(stack: Array, networks: Array, out: Array) -> None:
        """The median of each window, from a stack with a halo of `side // 2`."""
        slots = scratch(side * side, LANES, stack)
        for n in range(len(out)):
            for y in range(out.shape[1]):
                for x in range(0, out.shape[2], LANES):
                    gather_window(stack[n], y + side // 2, x + side // 2, side, slots)
                    if side == 3:
                        middle_of_3x3(slots)
                    elif side == 5:
                        middle_of_5x5(slots)
                    else:
                        middle_values(slots, side, networks)
                    store_clipped(out, (n, y, x), load(slots, (side * side // 2, 0)))

    median_filter.__qualname__ += str(side)  # numba tells cached code apart by name.
    return kernel(median_filter)


@kernel
def count_filter(padded: Array, side: int, out: Array) -> None:
    """The sum of each window of zeros and ones, from an image with a halo of `side // 2`."""
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], LANES):
            if y == 0:
                count = cast(count_window(padded, side // 2, x + side // 2, side), out)
            else:  # The window above, with one row gained and one lost.
                count = load_clipped(out, (y - 1, x)) + _count_run(padded, y + side - 1, x, side)
                count -= _count_run(padded, y - 1, x, side)
            store_clipped(out, (y, x), count)
