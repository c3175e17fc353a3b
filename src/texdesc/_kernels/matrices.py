"""The grey-level matrices of the Image Biomarker Standardisation Initiative, and the features of all but GLCM.

Each kernel takes a flat grid of levels from 1, with 0 outside the region and in a margin around it. `steps` are the
flat distances to half of a voxel's neighbours, in rising order. A matrix has the axes (j, level), where j is a run's
length, a zone's size or distance, or a voxel's number of like neighbours.
"""

import math

import numpy as np

from .cooccurrence import count_log_count
from .jit import helper, kernel
from .simd import LANES, Array, cast, load_clipped, scratch, store

_RUN = 128  # The voxels whose places in the matrices are computed before they are counted.

N_SHARED_FEATURES = 16
_CHUNK = 256
_COARSENESS_OF_FLAT = 1e6


@kernel
def count_pairs(levels: Array, start: int, stop: int, steps: tuple[int, ...], out: Array) -> None:
    """Add to `out[direction, first level, second level]` the pairs that begin between two places."""
    side, counts = out.shape[1], out.reshape(out.size)
    cells = scratch(len(steps), _RUN, np.uint32)
    for first_place in range(start, stop, _RUN):
        length = min(_RUN, stop - first_place)
        for direction in range(len(steps)):
            for i in range(0, length, LANES):
                first = cast(load_clipped(levels, first_place + i), cells)
                second = cast(load_clipped(levels, first_place + i + steps[direction]), cells)
                store(cells, (direction, i), (first + direction * side) * side + second)
        for i in range(length):
            if levels[np.uintp(first_place + i)]:
                # Each direction has its own matrix, so no count waits for the one before.
                for direction in range(len(steps)):
                    counts[cells[direction, i]] += 1


@helper
def add_features(matrix: Array, js: Array, n_voxels: float, out: Array) -> float:
    """Add the 16 features that four families share to `out`, and give the energy. `js` has the j of each row."""
    by_level = scratch(1, matrix.shape[1], np.float64)[0]
    for level in range(len(by_level)):
        by_level[level] = 0
    total = small = large = j_sum = j_squares = weighted_logs = squares = 0.0
    small_low = small_high = large_low = large_high = 0.0
    for row in range(len(matrix)):
        count = low = high = 0.0
        for level in range(1, matrix.shape[1]):
            entry = np.float64(matrix[row, level])
            if entry > 0:
                by_level[level] += entry
                count, low, high = count + entry, low + entry / level**2, high + entry * level**2
                weighted_logs, squares = weighted_logs + count_log_count(entry), squares + entry * entry
        if count:
            square = np.float64(js[row]) ** 2
            total, j_sum, j_squares = total + count, j_sum + count * js[row], j_squares + count * count
            small, small_low, small_high = small + count / square, small_low + low / square, small_high + high / square
            large, large_low, large_high = large + count * square, large_low + low * square, large_high + high * square
    low = high = level_sum = level_squares = 0.0
    for level in range(1, len(by_level)):
        count = by_level[level]
        low, high = low + count / level**2, high + count * level**2
        level_sum, level_squares = level_sum + count * level, level_squares + count * count
    features = (
        small,
        large,
        low,
        high,
        small_low,
        small_high,
        large_low,
        large_high,
        level_squares,
        level_squares / total,
        j_squares,
        j_squares / total,
        total * total / n_voxels,
        max(high - level_sum * level_sum / total, 0.0),
        max(large - j_sum * j_sum / total, 0.0),
        count_log_count(total) - weighted_logs,
    )
    for i in range(len(features)):
        out[i] += features[i] / total
    return squares / (total * total)


@kernel
def measure_runs(
    levels: Array, steps: Array, n_voxels: int, merge: bool, matrices: Array, js: Array, out: Array
) -> None:
    """`out` is zeroed, and so are `matrices`: one for each direction, or one for all."""
    longest = 0
    for place in range(len(levels)):
        level = levels[place]
        if not level:
            continue
        for direction in range(len(steps)):
            step = steps[direction]
            if levels[np.uintp(place - step)] == level:
                continue
            length = 1
            while levels[np.uintp(place + length * step)] == level:
                length += 1
            matrices[np.uintp(0 if merge else direction), np.uintp(length), level] += 1
            longest = max(longest, length)
    for matrix in range(len(matrices)):
        add_features(matrices[matrix, : longest + 1], js, n_voxels * len(steps) // len(matrices), out)
    for i in range(len(out)):
        out[i] /= len(matrices)


@kernel
def find_depths(depths: Array, strides: Array) -> None:
    """In place, from a large number inside a region and 0 outside, each voxel's steps along the axes to the outside."""
    for i in range(len(depths)):
        if depths[i]:
            for stride in strides:
                depths[i] = min(depths[i], depths[np.uintp(i - stride)] + 1)
    for i in range(len(depths) - 1, -1, -1):
        if depths[np.uintp(i)]:
            for stride in strides:
                depths[np.uintp(i)] = min(depths[np.uintp(i)], depths[np.uintp(i + stride)] + 1)


@kernel
def count_zones(
    unseen: Array,
    steps: Array,
    depths: Array,
    queue: Array,
    row_of_size: Array,
    sizes: Array,
    by_size: Array,
    by_depth: Array,
) -> int:
    """Count the connected zones of one level into both zeroed matrices, and give the number of rows of `by_size`.

    `unseen` is a copy of the levels, and is erased. Few sizes occur, so each gets the next free row, noted in `sizes`.
    """
    n_rows = 1
    for seed in range(len(unseen)):
        level = unseen[seed]
        if not level:
            continue
        unseen[seed], queue[0], size, n_visited, depth = 0, seed, 1, 0, depths[seed]
        while n_visited < size:
            place = np.intp(queue[np.uintp(n_visited)])
            depth = min(depth, depths[np.uintp(place)])
            n_visited += 1
            for step in steps:
                for neighbour in (np.uintp(place - step), np.uintp(place + step)):
                    if unseen[neighbour] == level:
                        unseen[neighbour], queue[np.uintp(size)] = 0, neighbour
                        size += 1
        if not row_of_size[size]:
            row_of_size[size], sizes[n_rows] = n_rows, size
            n_rows += 1
        by_size[row_of_size[size], level] += 1
        by_depth[depth, level] += 1
    return n_rows


@kernel
def count_neighbours(levels: Array, steps: Array, dependences: Array, counts: Array, differences: Array) -> None:
    """Fill the zeroed matrix of dependences, and the two sums of NGTDM.

    For each level, those are the voxels that have any neighbour, and their distances from their neighbours' mean.
    """
    sums = scratch(3, _CHUNK, np.uint16)
    n_alike, n_inside, total = sums[0], sums[1], sums[2]
    reach = steps[-1]
    for start in range(reach, len(levels) - reach, _CHUNK):
        here = levels[start : min(start + _CHUNK, len(levels) - reach)]
        for i in range(_CHUNK):
            n_alike[i] = n_inside[i] = total[i] = 0
        for step in steps:
            before, after = levels[start - step :], levels[start + step :]
            for i in range(len(here)):
                n_alike[i] += np.uint16(before[i] == here[i]) + np.uint16(after[i] == here[i])
                n_inside[i] += np.uint16(before[i] > 0) + np.uint16(after[i] > 0)
                total[i] += before[i] + after[i]
        for i in range(len(here)):
            level = here[i]
            if level:
                dependences[n_alike[i] + 1, level] += 1
                if n_inside[i]:
                    counts[level] += 1
                    differences[level] += abs(level - total[i] / n_inside[i])


@kernel
def measure_matrix(matrix: Array, js: Array, n_voxels: int, out: Array) -> float:
    return add_features(matrix, js, n_voxels, out)


@kernel
def measure_tone_differences(counts: Array, differences: Array, out: Array) -> None:
    """The five features of NGTDM. They stay 0 if no voxel has a neighbour."""
    n_voxels = n_levels = all_differences = weighted = 0.0
    for i in range(len(counts)):
        n_voxels, n_levels = n_voxels + counts[i], n_levels + (counts[i] > 0)
        all_differences, weighted = all_differences + differences[i], weighted + counts[i] * differences[i]
    if not n_voxels:
        return
    weighted /= n_voxels
    spread = imbalance = complexity = strength = 0.0
    for i in range(len(counts)):
        for j in range(i if counts[i] else 0):  # Each pair stands for both of its orders.
            if counts[j]:
                first, second = counts[i] / n_voxels, counts[j] / n_voxels
                spread += 2 * first * second * (i - j) ** 2
                imbalance += 2 * math.fabs(i * counts[i] - j * counts[j]) / n_voxels
                complexity += 2 * (i - j) * (first * differences[i] + second * differences[j]) / (first + second)
                strength += 2 * (first + second) * (i - j) ** 2
    out[0] = 1 / weighted if weighted else _COARSENESS_OF_FLAT
    out[1] = spread / (n_levels * (n_levels - 1)) * all_differences / n_voxels if n_levels > 1 else 0.0
    out[2] = weighted / imbalance if imbalance else 0.0
    out[3] = complexity / n_voxels
    out[4] = strength / all_differences if all_differences else 0.0
