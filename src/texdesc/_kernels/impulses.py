"""Evidence of impulse noise."""

from .jets import MARGIN
from .jit import kernel
from .median import count_window, gather_window, sort_nine
from .simd import LANES, Array, absolute, load, scratch, store, store_clipped, where


@kernel
def count_around(tile: Array, side: int, out: Array) -> None:
    """The sum of each window of zeros and ones, from a tile with a margin of `side // 2`."""
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], LANES):
            store_clipped(out, (y, x), count_window(tile, y + side // 2, x + side // 2, side))


@kernel
def spikes(start: int, stop: int, plane: Array, least: float, spreads: float, out: Array) -> None:
    """Each pixel's distance from its 3×3 median, if that exceeds `least` plus so many times the spread.

    The spread is that of the window's middle five values. Other pixels get 0.
    """
    slots = scratch(9, LANES, plane)
    for y in range(start, stop):
        for x in range(MARGIN, plane.shape[1] - MARGIN, LANES):
            gather_window(plane, y, x, 3, slots)
            sort_nine(slots)
            distance = absolute(load(plane, (y, x)) - load(slots, (4, 0)))
            spread = load(slots, (6, 0)) - load(slots, (2, 0))
            store(out, (y, x), where(distance > least + spreads * spread, distance, 0))
