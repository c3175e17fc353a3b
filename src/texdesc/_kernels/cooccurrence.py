"""Grey levels for co-occurrence matrices, and Haralick's features of them."""

import math
from typing import NamedTuple

import numpy as np

from .jit import helper, kernel
from .simd import Array, cast, load_clipped, maximum, minimum, scratch, store_clipped

#: The features, by their tags in the reference tables of the Image Biomarker Standardisation Initiative.
FEATURES = (
    "joint_max joint_avg joint_var joint_entr diff_avg diff_var diff_entr sum_avg sum_var sum_entr energy contrast "
    "dissimilarity inv_diff inv_diff_norm inv_diff_mom inv_diff_mom_norm inv_var corr auto_corr clust_tend clust_shade "
    "clust_prom info_corr1 info_corr2"
).split()

_LANES = 16
_COUNTS = np.arange(2048.0)
_COUNT_LOG_COUNT = _COUNTS * np.log2(np.maximum(_COUNTS, 1))


@kernel
def quantise(stack: Array, lows: Array, highs: Array, n_levels: Array, bin_width: float, out: Array) -> None:
    """Each pixel's level from 0, in steps of `bin_width`, or if that is 0, in `n_levels` steps from low to high."""
    for n in range(len(stack)):
        # Halved against overflow. Multiplying first keeps a value that lies on a boundary exactly on it.
        low, span = lows[n] / 2, highs[n] / 2 - lows[n] / 2
        gain, step = (1.0, bin_width / 2) if bin_width else (n_levels[n] / 256, span / 256 if span else 1.0)
        for y in range(stack.shape[1]):
            for x in range(0, stack.shape[2], _LANES):
                level = (cast(load_clipped(stack, (n, y, x), _LANES), np.float64) * 0.5 - low) * gain / step
                store_clipped(out, (n, y, x), cast(minimum(maximum(level, 0), n_levels[n] - 1), np.int32))


@helper
def count_log_count(count: float) -> float:
    return _COUNT_LOG_COUNT[np.uintp(count)] if count < len(_COUNT_LOG_COUNT) else count * math.log2(count)


@helper
def _entropy(counts: Array, total: float) -> float:
    """In bits."""
    weighted = 0.0
    for count in counts:
        weighted += count_log_count(count)
    return (count_log_count(total) - weighted) / total


@helper
def _moments(counts: Array, total: float) -> tuple[float, float, float, float]:
    """The mean of the indices, and their second, third and fourth moments about it."""
    mean = second = third = fourth = 0.0
    for i in range(len(counts)):
        mean += i * counts[i]
    mean /= total
    for i in range(len(counts)):
        square = (i - mean) * (i - mean) * counts[i]
        second, third, fourth = second + square, third + square * (i - mean), fourth + square * (i - mean) * (i - mean)
    return mean, second / total, third / total, fourth / total


@helper
def add_features(
    levels: Array, gaps: Array, sums: Array, joint: tuple[float, float, float, float], n_levels: int, out: Array
) -> None:
    """Add the features of a symmetric matrix to `out`, from its counts by level, by |i − j| and by i + j.

    `joint` is the total of its entries, the greatest, the sum of their squares, and that of `count_log_count`.
    """
    total, greatest, squares, weighted_logs = joint
    mean, variance, _, _ = _moments(levels, total)
    gap_mean, gap_variance, _, _ = _moments(gaps, total)
    _, tendency, shade, prominence = _moments(sums, total)
    mean += 1  # Levels are numbered from 1.
    contrast = gap_variance + gap_mean * gap_mean
    covariance = (tendency - contrast) / 4
    entropy, level_entropy = (count_log_count(total) - weighted_logs) / total, _entropy(levels, total)
    # HXY1 and HXY2 both equal twice the entropy of the levels, since the matrix is symmetric.
    information = max(2 * level_entropy - entropy, 0.0)

    inverse = inverse_norm = moment = moment_norm = inverse_variance = 0.0
    for gap in range(len(gaps)):
        if gaps[gap]:
            inverse += gaps[gap] / (1 + gap)
            inverse_norm += gaps[gap] / (1 + gap / n_levels)
            moment += gaps[gap] / (1 + gap * gap)
            moment_norm += gaps[gap] / (1 + gap * gap / (n_levels * n_levels))
            inverse_variance += gaps[gap] / (gap * gap) if gap else 0.0

    features = (
        greatest / total,
        mean,
        variance,
        entropy,
        gap_mean,
        gap_variance,
        _entropy(gaps, total),
        2 * mean,
        tendency,
        _entropy(sums, total),
        squares / (total * total),
        contrast,
        gap_mean,
        inverse / total,
        inverse_norm / total,
        moment / total,
        moment_norm / total,
        inverse_variance / total,
        covariance / variance if variance else 1.0,
        covariance + mean * mean,
        tendency,
        shade,
        prominence,
        -information / level_entropy if variance else 0.0,
        math.sqrt(1 - math.exp(-2 * information)) if variance else 0.0,
    )
    for i in range(len(features)):
        out[i] += features[i]


@helper
def _tally(matrix: Array, levels: Array, gaps: Array, sums: Array) -> tuple[float, float, float, float]:
    """Fill in the counts that `add_features` takes, for a matrix plus its transpose, and return its `joint`."""
    for counts in (levels, gaps, sums):
        for i in range(len(counts)):
            counts[i] = 0
    total, greatest, squares, weighted_logs = 0.0, 0.0, 0.0, 0.0
    for first in range(len(matrix)):
        for second in range(len(matrix)):
            count = matrix[first, second] + matrix[second, first]
            if count > 0:
                levels[first] += count
                gaps[abs(first - second)] += count
                sums[first + second] += count
                total += count
                greatest = max(greatest, count)
                squares += count * count
                weighted_logs += count_log_count(count)
    return total, greatest, squares, weighted_logs


@kernel
def haralick(counts: Array, n_levels: Array, out: Array) -> None:
    """Write to a zeroed `out[image, cell]` the mean features of `counts[image, cell, direction]`, one way round."""
    side = counts.shape[-1]
    levels, gaps = scratch(1, side, np.float64)[0], scratch(1, side, np.float64)[0]
    sums = scratch(1, 2 * side, np.float64)[0]
    for n in range(counts.shape[0]):
        for cell in range(counts.shape[1]):
            n_directions = 0
            for direction in range(counts.shape[2]):
                joint = _tally(counts[n, cell, direction], levels, gaps, sums)
                if joint[0] > 0:
                    add_features(levels, gaps, sums, joint, n_levels[n], out[n, cell])
                    n_directions += 1
            for i in range(out.shape[2]):
                out[n, cell, i] /= max(n_directions, 1)


class Tallies(NamedTuple):
    """The pairs in a window, for each matrix: all that `add_features` takes, kept up to date pair by pair."""

    pairs: Array  # By the lesser level and the greater.
    n_entries: Array  # How many of those hold each count, which tells the greatest.
    levels: Array
    gaps: Array
    sums: Array
    joint: Array

    @classmethod
    def empty(cls, n_matrices: int, n_levels: int, most_pairs: int) -> "Tallies":
        counts = (np.zeros((n_matrices, size), np.int64) for size in (n_levels**2, 2 * most_pairs + 1))
        return cls(*counts, *(np.zeros((n_matrices, size)) for size in (n_levels, n_levels, 2 * n_levels, 4)))


@helper
def _change_pairs(
    image: Array, box: tuple[int, int, int, int], offset: Array, sign: int, tallies: Tallies, k: int
) -> None:
    """Add to matrix `k`, or take from it, the pairs that begin in a box. Negative levels are not counted."""
    (top, bottom, left, right), down, across = box, offset[0], offset[1]
    pairs, n_entries, levels = tallies.pairs[k], tallies.n_entries[k], tallies.levels[k]
    gaps, sums, joint = tallies.gaps[k], tallies.sums[k], tallies.joint[k]
    total, greatest, squares, weighted_logs = joint[0], int(joint[1]), joint[2], joint[3]
    for y in range(max(top, 0), min(bottom, len(image) - down)):
        for x in range(max(left, -across, 0), min(right, image.shape[1] - max(across, 0))):
            first, second = image[np.uintp(y), np.uintp(x)], image[np.uintp(y + down), np.uintp(x + across)]
            if min(first, second) < 0:
                continue
            low, high = np.uintp(min(first, second)), np.uintp(max(first, second))
            # A pair counts both ways round: twice in one entry on the diagonal, or once in each of two.
            n_changed = 1 if low == high else 2
            entry = low * np.uintp(len(levels)) + high
            old = pairs[entry]
            new = pairs[entry] = old + sign * (3 - n_changed)
            n_entries[np.uintp(old)] -= 1
            n_entries[np.uintp(new)] += 1
            greatest = max(greatest, new)
            total += 2 * sign
            squares += n_changed * (new * new - old * old)
            weighted_logs += n_changed * (count_log_count(new) - count_log_count(old))
            levels[low] += sign
            levels[high] += sign
            gaps[high - low] += 2 * sign
            sums[high + low] += 2 * sign
    while greatest > 0 and n_entries[greatest] == 0:
        greatest -= 1
    joint[0], joint[1], joint[2], joint[3] = total, greatest, squares, weighted_logs


@kernel
def slide_haralick(
    image: Array, corner: tuple[int, int], side: int, step: int, offsets: Array, tallies: Tallies, out: Array
) -> None:
    """Write to a zeroed `out` the mean features of windows, the first of which is at this corner of an image of levels.

    With a single matrix in `tallies`, the directions are merged.
    """
    n_matrices, n_levels = tallies.levels.shape
    for row in range(out.shape[0]):
        top = corner[0] + row * step
        # The window comes in empty, and after the last column it leaves empty.
        for column in range(out.shape[1] + 1):
            for direction in range(len(offsets)):
                offset, k = offsets[direction], direction % n_matrices
                bottom, width = top + side - offset[0], max(side - abs(offset[1]), 0)
                left = corner[1] + column * step + max(-offset[1], 0)
                if column > 0:
                    n_leaving = min(step, width) if column < out.shape[1] else width
                    _change_pairs(image, (top, bottom, left - step, left - step + n_leaving), offset, -1, tallies, k)
                if column < out.shape[1]:
                    n_staying = max(width - step, 0) if column > 0 else 0
                    _change_pairs(image, (top, bottom, left + n_staying, left + width), offset, 1, tallies, k)
            n_used = 0
            for k in range(n_matrices):
                if tallies.joint[k, 0] > 0:
                    joint = (tallies.joint[k, 0], tallies.joint[k, 1], tallies.joint[k, 2], tallies.joint[k, 3])
                    add_features(tallies.levels[k], tallies.gaps[k], tallies.sums[k], joint, n_levels, out[row, column])
                    n_used += 1
            for i in range(out.shape[2] if n_used > 1 else 0):
                out[row, column, i] /= n_used
