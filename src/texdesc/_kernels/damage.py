"""Evidence of damage. *Levels* are an image quantised to uint8, and *marks* are uint8 maps of 0 and 1."""

import numpy as np

from .jit import kernel
from .median import gather_window, sort_nine
from .simd import (
    LANES,
    Array,
    absolute,
    any_lane,
    cast,
    first_lanes,
    full,
    load,
    load_clipped,
    maximum,
    minimum,
    scratch,
    store,
    store_clipped,
    total,
    where,
)

#: How far `echoes` looks in each direction.
ECHO_REACH = 7
_ECHO_LANES = 16


@kernel
def quantise(image: Array, low: float, gain: float, levels: Array) -> None:
    """`(image - low) * gain`, rounded and clipped to uint8."""
    for y in range(image.shape[0]):
        for x in range(0, image.shape[1], LANES):
            scaled = (load_clipped(image, (y, x)) - low) * gain
            store_clipped(levels, (y, x), cast(minimum(maximum(scaled, 0), 255) + 0.5, np.int32))


@kernel
def mark_flat(levels: Array, height: int, width: int, marks: Array) -> None:
    """Mark every window of this size that holds a single level."""
    n_columns = levels.shape[1] - width + 1
    for y in range(levels.shape[0] - height + 1):
        for x in range(0, n_columns, LANES):
            corner = load_clipped(levels, (y, x))
            is_flat = first_lanes(n_columns - x)
            row, column = height - 1, width - 1  # The far corner is the likeliest to differ.
            while row >= 0 and any_lane(is_flat):
                is_flat &= load_clipped(levels, (y + row, x + column)) == corner
                row, column = (row, column - 1) if column > 0 else (row - 1, width - 1)
            if any_lane(is_flat):
                for column in range(x, x + width):
                    for row in range(y, y + height):
                        store_clipped(marks, (row, column), where(is_flat, 1, load_clipped(marks, (row, column))))


@kernel
def measure_outlines(levels: Array, marks: Array, areas: Array, edges: Array, steps: Array) -> None:
    """For each level, count its marked pixels, and their edges with pixels of another level.

    Each edge adds to `steps` how far the two pixels beyond it lie from that level, on average.
    """
    height, width = levels.shape
    for y in range(height):
        for x in range(width):
            if not marks[np.uintp(y), np.uintp(x)]:
                continue
            level = levels[np.uintp(y), np.uintp(x)]
            areas[level] += 1
            for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                if 0 <= y + 2 * dy < height and 0 <= x + 2 * dx < width:
                    near = levels[np.uintp(y + dy), np.uintp(x + dx)]
                    if near != level:
                        far = levels[np.uintp(y + 2 * dy), np.uintp(x + 2 * dx)]
                        edges[level] += 1
                        steps[level] += (abs(np.float64(near) - level) + abs(np.float64(far) - level)) / 2


@kernel
def mean_step(levels: Array, first: Array, second: Array) -> float:
    """The mean difference from a pixel marked in `first` to its east or south neighbour, if marked in `second`."""
    height, width = levels.shape
    n_pairs = sum_of_steps = 0.0
    for y in range(height - 1):
        pairs = steps = full(0, np.uint32)
        for x in range(0, width - 1, LANES):
            here = load_clipped(levels, (y, x))
            is_first = (load_clipped(first, (y, x)) != 0) & first_lanes(width - 1 - x)
            for at in ((y, x + 1), (y + 1, x)):
                there = load_clipped(levels, at)
                is_pair = is_first & (load_clipped(second, at) != 0)
                steps += cast(where(is_pair, maximum(here, there) - minimum(here, there), 0), steps)
                pairs += cast(is_pair, pairs)
        n_pairs += total(cast(pairs, np.float64))
        sum_of_steps += total(cast(steps, np.float64))
    return sum_of_steps / max(n_pairs, 1)


@kernel
def echoes(padded: Array, rows: Array, columns: Array, signs: Array, sums: Array) -> None:
    """Add up the signed windows around some pixels, from an image with a halo of ECHO_REACH + 1."""
    for i in range(len(signs)):
        for row in range(2 * ECHO_REACH + 1):
            window_row = cast(load(padded, (rows[i] + 1 + row, columns[i] + 1), _ECHO_LANES), sums)
            store(sums, (row, 0), load(sums, (row, 0), _ECHO_LANES) + window_row * signs[i])


@kernel
def mark_spikes(padded: Array, least: int, n_spreads: int, marks: Array) -> float:
    """Mark the levels that lie further from their 3×3 median than `least` plus so many spreads.

    The spread is that of the window's middle five values. Returns the sum of the spikes' squared distances.
    """
    slots = scratch(9, LANES, padded)
    energy = 0.0
    for y in range(marks.shape[0]):
        for x in range(0, marks.shape[1], LANES):
            gather_window(padded, y + 1, x + 1, 3, slots)
            sort_nine(slots)
            distance = absolute(cast(load(padded, (y + 1, x + 1)), np.int16) - cast(load(slots, (4, 0)), np.int16))
            spread = cast(load(slots, (6, 0)) - load(slots, (2, 0)), np.int16)
            is_spike = (distance > least + n_spreads * spread) & first_lanes(marks.shape[1] - x)
            store_clipped(marks, (y, x), is_spike)
            if any_lane(is_spike):
                size = cast(where(is_spike, distance, 0), np.float32)
                energy += total(size * size)  # Exact, since it stays below 2²⁴.
    return energy
