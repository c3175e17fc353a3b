"""Comparing two sets of vectors a block at a time, so that memory stays bounded."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._kernels import chi2
from ._parallel import count_workers, run_all
from ._pixels import read_only
from ._tiles import round_up
from ._validation import Array, check_integer, check_numbers, finite_range

_NANOSECONDS_A_BIN = 0.06
_BLOCK_VALUES = 2**16  # Of X and of Y, so that a block of each stays in the cache.
_MAX_BLOCK_ROWS = 512


class Matches(NamedTuple):
    """The result of `retrieve`."""

    distances: Array
    indices: Array


def _check_histograms(array: Array, name: str) -> float:
    """The greatest value. None may be negative, NaN or infinite."""
    if array.dtype in (np.float32, np.float64):
        # Read as unsigned integers, all of those exceed every valid float, so one pass finds them too.
        high = array.view(f"u{array.itemsize}").max().view(array.dtype)
        if 0 < high < np.inf:
            return float(high)
    low, high = finite_range(array, name)
    if low < 0:
        raise ValueError(f"{name} has negative values, but χ² compares histograms. Do not centre the features.")
    return float(high)


class Comparison:
    """Two checked sets of vectors, whose distances are computed a block at a time."""

    def __init__(self, x: ArrayLike, y: ArrayLike, names: tuple[str, str]) -> None:
        (self.x, self.x_is_one, x_peak), (self.y, self.y_is_one, y_peak) = map(self._check, (x, y), names)
        if self.x.shape[1] != self.y.shape[1]:
            raise ValueError(
                f"{names[0]} has {self.x.shape[1]} features, but {names[1]} has {self.y.shape[1]}. "
                "Describe both with the same descriptor and parameters."
            )
        # The kernel multiplies bins together. A power of two brings them near 1 without any rounding.
        self.scale = math.ldexp(1, min(-math.frexp(max(x_peak, y_peak))[1], 1000))
        self.n_bins = round_up(self.x.shape[1], chi2.BINS)
        self.block_rows = min(round_up(_BLOCK_VALUES // self.n_bins + 1, chi2.WIDTH), _MAX_BLOCK_ROWS)

    @staticmethod
    def _check(vectors: ArrayLike, name: str) -> tuple[Array, bool, float]:
        array = check_numbers(vectors, name)
        if array.ndim not in (1, 2):
            raise ValueError(f"{name} must be one vector, or a row for each, but has shape {array.shape}. Reshape it.")
        return array.reshape(-1, array.shape[-1]), array.ndim == 1, _check_histograms(array, name)

    def _pack(self, rows: Array, lanes: int) -> Array:
        packed = np.empty((round_up(len(rows), lanes) // lanes, self.n_bins, lanes))
        dtype = np.float32 if rows.dtype == np.float32 else np.float64
        chi2.pack(read_only(np.ascontiguousarray(rows, dtype)), self.scale, packed)
        return packed

    def shares(self, workers: int | None) -> tuple[list[slice], int]:
        """Runs of the rows of X, as even as can be among the threads, and the number of threads."""
        n_rows = len(self.x)
        n_workers = count_workers(workers, _NANOSECONDS_A_BIN * n_rows * self.y.size)
        # Each share packs all of Y again, so a share should be long.
        n_shares = round_up(math.ceil(n_rows / max(self.block_rows, 256)), n_workers)
        step = math.ceil(n_rows / n_shares)
        return [slice(start, start + step) for start in range(0, n_rows, step)], n_workers

    def blocks(self, share: slice, out: Array | None = None) -> Iterator[tuple[int, Array]]:
        """Compare a share of X with each block of Y, into `out` if given. Yields its first row and the result."""
        x = self._pack(self.x[share], 1)
        for start in range(0, len(self.y), self.block_rows):
            rows = self.y[start : start + self.block_rows]
            result = np.empty((len(x), len(rows))) if out is None else out
            chi2.distances(x, self._pack(rows, chi2.WIDTH), self.scale, 0 if out is None else start, result)
            yield start, result

    def nearest(self, k: int, workers: int | None) -> Matches:
        k = check_integer(k, "k", 1)
        if k > len(self.y):
            raise ValueError(f"k is {k}, but there are only {len(self.y)} vectors to search. Lower k.")
        matches = _no_matches(len(self.x), k)

        def search(share: slice) -> None:
            _keep_nearest(self.blocks(share), matches.distances[share], matches.indices[share])

        run_all(search, *self.shares(workers))
        return matches


def _no_matches(n_queries: int, k: int) -> Matches:
    return Matches(np.full((n_queries, k), np.inf), np.full((n_queries, k), np.iinfo(np.intp).max))


def _keep_nearest(blocks: Iterable[tuple[int, Array]], nearest: Array, members: Array) -> None:
    for start, candidates in blocks:
        chi2.keep_nearest(candidates, start, nearest, members)
    if nearest.shape[1] > 1:
        order = np.lexsort((members, nearest))
        nearest[:], members[:] = np.take_along_axis(nearest, order, 1), np.take_along_axis(members, order, 1)


def nearest_columns(distances: Array, k: int) -> Array:
    """The indices of the `k` least distances in each row, in order."""
    matches = _no_matches(len(distances), k)
    _keep_nearest([(0, distances)], *matches)
    return matches.indices


def elect(neighbours: Array, classes: Array) -> Array:
    """For each row of indices, nearest first, the nearest one of a class that has the most votes."""
    rows = np.arange(len(neighbours))
    if neighbours.shape[1] == 1:
        return neighbours[:, 0]
    ballots = classes[neighbours] + rows[:, None] * len(classes)
    _, which, votes = np.unique(ballots.ravel(), return_inverse=True, return_counts=True)
    return neighbours[rows, votes[which].reshape(ballots.shape).argmax(axis=1)]
