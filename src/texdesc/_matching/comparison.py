"""Comparing two sets of vectors a block at a time, so that memory stays bounded."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._engine.boxes import read_only, round_up
from .._engine.threads import check_for_stop, count_threads, run_all
from .._kernels import distances
from .._shared.alignment import Aligned
from .._shared.types import Array
from .._shared.validation import check_integer, check_numbers
from .metrics import make_metric

_NANOSECONDS_A_BIN = 0.06
_BLOCK_VALUES = 2**16  # Of X and of Y, so that a block of each stays in the cache.
_MAX_BLOCK_ROWS = 512  # So that their distances do too. Against few rows, a block may be longer.


class Matches(NamedTuple):
    """The result of `retrieve`."""

    distances: Array
    indices: Array


class Comparison:
    """Two checked sets of vectors, whose distances are computed a block at a time."""

    def __init__(self, x: ArrayLike, y: ArrayLike, names: tuple[str, str], metric: str | Aligned = "chi2") -> None:
        (self.x, self.x_is_one), (self.y, self.y_is_one) = map(self._check, (x, y), names)
        if self.x.shape[1] != self.y.shape[1]:
            raise ValueError(
                f"{names[0]} has {self.x.shape[1]} features, but {names[1]} has {self.y.shape[1]}. "
                "Describe both with the same descriptor and parameters."
            )
        self.aligned = metric if isinstance(metric, Aligned) else None
        self.metric = make_metric("chi2" if isinstance(metric, Aligned) else metric, self.x, self.y, names)
        self.n_bins = round_up(self.x.shape[1], distances.BINS)

    def _block_rows(self, other_side: Array) -> int:
        most_rows = _MAX_BLOCK_ROWS**2 // min(len(other_side), _MAX_BLOCK_ROWS)
        return round_up(min(_BLOCK_VALUES // self.n_bins + 1, most_rows), distances.WIDTH)

    @staticmethod
    def _check(vectors: ArrayLike, name: str) -> tuple[Array, bool]:
        array = check_numbers(vectors, name)
        if array.ndim not in (1, 2):
            raise ValueError(f"{name} must be one vector, or a row for each, but has shape {array.shape}. Reshape it.")
        return array.reshape(-1, array.shape[-1]), array.ndim == 1

    def _pack(self, rows: Array, lanes: int) -> Any:
        kernel, gains, _, least, takes_roots = self.metric
        rows = read_only(np.require(rows, np.float32 if rows.dtype == np.float32 else np.float64, ("C", "A")))
        if kernel is distances.chi2_of_few:
            return rows
        packed = np.empty((round_up(len(rows), lanes) // lanes, self.n_bins, lanes))
        distances.pack(rows, gains, least, takes_roots, packed)
        if kernel is distances.euclidean:
            return packed
        # With the bins last, the rows of X and of Y are added up in the same order, which keeps χ² symmetric.
        return packed, 1 / packed, packed.swapaxes(1, 2).copy().sum(axis=-1)

    def shares(self) -> tuple[list[slice], float]:
        """Runs of the rows of X, as even as can be among the threads, and the nanoseconds that all take."""
        n_rows = len(self.x)
        nanoseconds = _NANOSECONDS_A_BIN * n_rows * self.y.size
        # Each share packs all of Y again, so a share should be long.
        n_shares = round_up(math.ceil(n_rows / max(self._block_rows(self.y), 256)), count_threads(nanoseconds))
        step = math.ceil(n_rows / n_shares)
        return [slice(start, start + step) for start in range(0, n_rows, step)], nanoseconds

    def blocks(self, share: slice, out: Array | None = None) -> Iterator[tuple[int, Array]]:
        """Compare a share of X with each block of Y, into `out` if given. Yields its first row and the result."""
        align_queries, align_references = self.aligned or (None, None)
        queries = self.x[share]
        xs = [self._pack(each, 1) for each in (align_queries(queries) if align_queries else [queries])]
        block_rows = self._block_rows(self.x)
        for start in range(0, len(self.y), block_rows):
            check_for_stop()
            rows = self.y[start : start + block_rows]
            alignments = align_references(rows) if align_references else [rows]
            ys = [self._pack(each, distances.WIDTH) for each in alignments]
            result, first_column = (np.empty((len(queries), len(rows))), 0) if out is None else (out, start)
            (x, y), *other_pairs = itertools.product(xs, ys)
            self.metric.kernel(x, y, self.metric.factor, first_column, result)
            for x, y in other_pairs:
                other = np.empty((len(queries), len(rows)))
                self.metric.kernel(x, y, self.metric.factor, 0, other)
                least = result[:, first_column : first_column + len(rows)]
                np.minimum(least, other, out=least)
            yield start, result

    def matrix(self) -> Array:
        out = np.empty((len(self.x), len(self.y)))
        run_all(lambda share: list(self.blocks(share, out[share])), *self.shares())
        return out

    def nearest(self, k: int) -> Matches:
        k = check_integer(k, "k", 1)
        if k > len(self.y):
            raise ValueError(f"k is {k}, but there are only {len(self.y)} vectors to search. Lower k.")
        matches = _no_matches(len(self.x), k)

        def search(share: slice) -> None:
            _keep_nearest(self.blocks(share), matches.distances[share], matches.indices[share])

        run_all(search, *self.shares())
        return matches


def _no_matches(n_queries: int, k: int) -> Matches:
    return Matches(np.full((n_queries, k), np.inf), np.full((n_queries, k), np.iinfo(np.intp).max))


def _keep_nearest(blocks: Iterable[tuple[int, Array]], nearest: Array, members: Array) -> None:
    for start, candidates in blocks:
        distances.keep_nearest(candidates, start, nearest, members)
    if nearest.shape[1] > 1:
        order = np.lexsort((members, nearest))
        nearest[:], members[:] = np.take_along_axis(nearest, order, 1), np.take_along_axis(members, order, 1)


def nearest_columns(matrix: Array, k: int) -> Array:
    """The indices of the `k` least distances in each row, in order."""
    matches = _no_matches(len(matrix), k)
    _keep_nearest([(0, matrix)], *matches)
    return matches.indices


def elect(neighbours: Array, classes: Array) -> Array:
    """For each row of indices, nearest first, the nearest one of a class that has the most votes."""
    rows = np.arange(len(neighbours))
    if neighbours.shape[1] == 1:
        return neighbours[:, 0]
    ballots = classes[neighbours] + rows[:, None] * len(classes)
    _, which, votes = np.unique(ballots.ravel(), return_inverse=True, return_counts=True)
    return neighbours[rows, votes[which].reshape(ballots.shape).argmax(axis=1)]
