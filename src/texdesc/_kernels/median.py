"""The median engine: comparison networks that sort a vector of windows at once, without a branch."""

import functools

import numpy as np

from .jit import helper, kernel
from .simd import LANES, Array, Vector, cast, full, load, maximum, minimum, scratch, store, store_clipped


def sorting_network(n: int) -> list[tuple[int, int]]:
    """The pairs to put in order, one after another, to sort `n` values (Batcher's merge exchange)."""
    pairs: list[tuple[int, int]] = []
    top = 1 << (n - 1).bit_length() - 1
    for level in range(top.bit_length()):
        bit = top >> level
        distance, side, span = bit, 0, top
        while distance:
            pairs += [(i, i + distance) for i in range(n - distance) if i & bit == side]
            distance, side, span = span - bit, bit, span // 2
    return pairs


@functools.cache
def median_networks(max_side: int) -> Array:
    """For each odd side, the part of a sort that settles the median and the value just below it.

    Row `side // 2` holds the number of pairs, then the pairs.
    """
    networks = [[0]]
    for side in range(3, max_side + 1, 2):
        needed = {side**2 // 2 - 1, side**2 // 2}
        kept = []
        for pair in reversed(sorting_network(side**2)):
            if not needed.isdisjoint(pair):
                needed.update(pair)
                kept.append(pair)
        networks.append([len(kept), *(slot for pair in reversed(kept) for slot in pair)])
    return np.array([network + [0] * (len(networks[-1]) - len(network)) for network in networks], np.uint16)


@helper
def order(slots: Array, low: int, high: int) -> None:
    """Put the lesser value of each lane in slot `low`, and the greater in slot `high`."""
    a, b = load(slots, (low, 0)), load(slots, (high, 0))
    store(slots, (low, 0), minimum(a, b))
    store(slots, (high, 0), maximum(a, b))


_SORT_NINE = np.array(sorting_network(9))


@helper
def sort_nine(slots: Array) -> None:
    for i in range(len(_SORT_NINE)):
        order(slots, _SORT_NINE[i, 0], _SORT_NINE[i, 1])


@helper
def middle_values(slots: Array, side: int, networks: Array) -> tuple[Vector, Vector]:
    """The value below the median, and the median, of the first `side²` slots, which are reordered."""
    network = networks[side // 2]
    for i in range(network[0]):
        order(slots, network[np.uintp(2 * i + 1)], network[np.uintp(2 * i + 2)])
    middle = side * side // 2
    return load(slots, (middle - 1, 0)), load(slots, (middle, 0))


@helper
def gather_window(tile: Array, y: int, x: int, side: int, slots: Array) -> tuple[Vector, Vector]:
    """Copy the windows centred on the pixels from (y, x) into the slots. Returns their extremes."""
    least = greatest = load(tile, (y, x))
    for row in range(side):
        for column in range(side):
            values = load(tile, (y + row - side // 2, x + column - side // 2))
            store(slots, (row * side + column, 0), values)
            least, greatest = minimum(least, values), maximum(greatest, values)
    return least, greatest


@helper
def count_window(marks: Array, y: int, x: int, side: int) -> Vector:
    """The sums of the windows of zeros and ones that are centred on the pixels from (y, x)."""
    count = full(0, np.uint16)
    for row in range(y - side // 2, y + side // 2 + 1):
        in_row = full(0, np.uint8)
        for column in range(x - side // 2, x + side // 2 + 1):
            in_row += load(marks, (row, column))
        count += cast(in_row, np.uint16)
    return count


@kernel
def median_filter(tile: Array, side: int, networks: Array, out: Array) -> None:
    """The median of each window, from a tile with a margin of `side // 2`."""
    slots = scratch(side * side, LANES, tile)
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], LANES):
            gather_window(tile, y + side // 2, x + side // 2, side, slots)
            store_clipped(out, (y, x), middle_values(slots, side, networks)[1])
