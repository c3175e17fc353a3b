"""The order statistics and histogram bands of `restoration.levels`."""

import numpy as np

from .jit import brief_kernel, helper, kernel
from .simd import Array, scratch

# A band may be this wide. The guard beside it is half as wide again, and no less than _LEAST_GUARD.
_BAND_WIDTHS = np.array([0, 1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64])
_LEAST_GUARD = 2
_STRAY_SHARE = 0.001  # So few pixels may lie beyond a band, and belong to it.
#: A band is *isolated* if its guard holds at most this many pixels for each of its own.
ISOLATED = 0.01
_DISTINCT = 0.2
_N_LEVELS = 256
_COPIES = 4  # Counting into several copies of a histogram lets a run of one level go at full speed.


@kernel
def count(levels: Array, marks: Array | None, histogram: Array) -> None:
    """The histogram of a flat array of bytes, or of those whose mark is 1."""
    tallies = scratch(_COPIES, _N_LEVELS + 8, np.int64)  # The spare ones keep the copies apart in the cache.
    for copy in range(_COPIES):
        for level in range(len(histogram)):
            tallies[copy, level] = 0
    for start in range(0, len(levels), _COPIES):
        for copy in range(_COPIES):
            i = np.uintp(start + copy)
            if i < np.uintp(len(levels)):
                tallies[copy, levels[i]] += 1 if marks is None else marks[i]
    for level in range(len(histogram)):
        histogram[level] = 0
        for copy in range(_COPIES):
            histogram[level] += tallies[copy, level]


@brief_kernel
def quantile(histogram: Array, share: float) -> float:
    """As if each level's pixels were spread evenly over its width, so that one pixel moves it but little."""
    rank = 0.0
    for n_pixels in histogram:
        rank += n_pixels
    rank *= share
    for level in range(len(histogram)):
        if rank < histogram[level]:
            return level - 0.5 + rank / histogram[level]
        rank -= histogram[level]
    return len(histogram) - 0.5


@brief_kernel
def mean_of_ranks(histogram: Array, first: float, last: float) -> float:
    """The mean level of the pixels that lie between these two ranks."""
    rank = total = 0.0
    for level in range(len(histogram)):
        total += level * max(min(rank + histogram[level], last) - max(rank, first), 0.0)
        rank += histogram[level]
    return total / max(last - first, 1.0)


@brief_kernel
def trimmed_range(ordered: Array, tail_share: float, n_strays: int) -> tuple[float, float]:
    """The range of the distinct values less a share, and at least so many of all values, at each end.

    Nothing is trimmed from up to 4 distinct values. It packs them in place.
    """
    inner_low, inner_high = ordered[n_strays], ordered[len(ordered) - 1 - n_strays]
    n_distinct = 1
    for value in ordered:
        if value != ordered[n_distinct - 1]:
            ordered[n_distinct] = value
            n_distinct += 1
    if n_distinct <= 4:
        return np.float64(ordered[0]), np.float64(ordered[n_distinct - 1])
    tail = int(np.ceil(tail_share * n_distinct))
    low, high = ordered[tail], ordered[n_distinct - 1 - tail]
    if max(low, inner_low) < min(high, inner_high):
        low, high = max(low, inner_low), min(high, inner_high)
    return np.float64(low), np.float64(high)


@brief_kernel
def gaps(histogram: Array, tail_share: float) -> tuple[int, int]:
    """The median gap between the levels that occur, and the widest outside a share of the pixels at each end."""
    counts, total = scratch(1, len(histogram), np.intp)[0], 0.0
    for level in range(len(histogram)):
        counts[level] = 0
        total += histogram[level]
    previous, n_gaps, widest, below = -1, 0, 0, 0.0
    for level in range(len(histogram)):
        if histogram[level] > 0:
            if previous >= 0:
                counts[level - previous] += 1
                n_gaps += 1
                if tail_share * total <= below < (1 - tail_share) * total:
                    widest = max(widest, level - previous)
            previous = level
            below += histogram[level]
    n_narrower = 0
    for gap in range(len(histogram)):
        n_narrower += counts[gap]
        if n_narrower > n_gaps // 2:
            return gap, widest
    return len(histogram) - 1, widest


@helper
def _crowding(cumulative: Array, start: int, width: int, step: int) -> float:
    """The pixels in the guard beside a band, for each of its own."""
    end = min(start + width, len(cumulative) - 1)
    if width > 0 and 2 * cumulative[end] > cumulative[-1]:  # Most of an image is never noise.
        return np.inf
    # Between the levels of a photon count all is empty, which must not pass for isolation.
    guard = max(width // 2, _LEAST_GUARD + (step if end > 0 else 0))
    return (cumulative[min(end + guard, len(cumulative) - 1)] - cumulative[end] + 1) / cumulative[end]


@brief_kernel
def find_band(histogram: Array, from_top: bool, step: int) -> tuple[int, float]:
    """The width and the crowding of the narrowest isolated band, or else of the most distinct, or else of none."""
    cumulative, total = scratch(1, len(histogram), np.float64)[0], 0.0
    for depth in range(len(histogram)):
        total += histogram[len(histogram) - 1 - depth if from_top else depth]
        cumulative[depth] = total
    start = 0
    while cumulative[start] <= _STRAY_SHARE * total and start < len(histogram) - 1:
        start += 1

    best, least = 0, np.inf
    for i in range(len(_BAND_WIDTHS)):
        crowding = _crowding(cumulative, start, _BAND_WIDTHS[i], step)
        takes_in_noise = 0 < best == i - 1  # A noisy band goes on through the tail of its noise.
        if crowding < least and (least > ISOLATED or takes_in_noise):
            best, least = i, crowding
    return (min(start + _BAND_WIDTHS[best], len(histogram) - 1), least) if least < _DISTINCT else (0, np.inf)
