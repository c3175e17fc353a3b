"""Comparing feature vectors: χ² distance, nearest neighbours, retrieval and its scores."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._kernels import chi2
from ._labels import as_labels, label_codes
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


class _Comparison:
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
            raise ValueError(
                f"{name} must be one vector, or a row for each, but has shape {array.shape}. Reshape it."
            )
        low, high = finite_range(array, name)
        if low < 0:
            raise ValueError(
                f"{name} has negative values, but χ² compares histograms. Do not centre the features."
            )
        return array.reshape(-1, array.shape[-1]), array.ndim == 1, float(high)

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
        distances = np.full((len(self.x), k), np.inf)
        indices = np.full((len(self.x), k), len(self.y), np.intp)

        def search(share: slice) -> None:
            nearest, members = distances[share], indices[share]
            for start, candidates in self.blocks(share):
                chi2.keep_nearest(candidates, start, nearest, members)
            if k > 1:
                order = np.lexsort((members, nearest))
                nearest[:], members[:] = (
                    np.take_along_axis(nearest, order, 1),
                    np.take_along_axis(members, order, 1),
                )

        run_all(search, *self.shares(workers))
        return Matches(distances, indices)


def chi2_distance(X: ArrayLike, Y: ArrayLike | None = None, *, workers: int | None = None) -> Any:
    """Compute χ² distances, ``½ Σ (x − y)² / (x + y)``, in which a bin that is empty in both adds 0.

    Parameters
    ----------
    X : (n, n_features) or (n_features,) array_like
        Non-negative vectors.
    Y : (m, n_features) or (n_features,) array_like, optional
        By default, `X`.
    workers : int, optional
        The most threads to use. By default, one for each core if the job is large enough to gain.

    Returns
    -------
    distances : (n, m) ndarray of float64
        A 1-D argument has no axis in the result, so two vectors give a float. Between vectors that sum to 1,
        the distance runs from 0 to 1.

    Examples
    --------
    >>> chi2_distance([1, 0], [0, 1])
    1.0
    >>> chi2_distance([[0.5, 0.5], [1, 0]]).round(3)
    array([[0.   , 0.333],
           [0.333, 0.   ]])
    """
    comparison = _Comparison(X, X if Y is None else Y, ("X", "Y"))
    out = np.empty((len(comparison.x), len(comparison.y)))
    run_all(lambda share: list(comparison.blocks(share, out[share])), *comparison.shares(workers))
    if comparison.x_is_one and comparison.y_is_one:
        return float(out[0, 0])
    return out[0] if comparison.x_is_one else out[:, 0] if comparison.y_is_one else out


def retrieve(database: ArrayLike, queries: ArrayLike, k: int, *, workers: int | None = None) -> Matches:
    """Find the `k` vectors of a database that are nearest to each query, by χ².

    The whole distance matrix is never in memory.

    Parameters
    ----------
    database : (m, n_features) array_like
        The vectors to search.
    queries : (n, n_features) or (n_features,) array_like
        The vectors to look for.
    k : int
        The number of matches, up to `m`.
    workers : int, optional
        As in `chi2_distance`.

    Returns
    -------
    distances, indices : (n, k) ndarray
        Nearest first, and in database order where equal. For a single 1-D query, the shape is (k,).

    Examples
    --------
    >>> retrieve([[1, 0], [0, 1], [0.5, 0.5]], [[0.1, 0.9]], k=2).indices
    array([[1, 2]])
    """
    comparison = _Comparison(queries, database, ("queries", "database"))
    distances, indices = comparison.nearest(k, workers)
    return Matches(distances[0], indices[0]) if comparison.x_is_one else Matches(distances, indices)


def knn_classify(
    train: ArrayLike, labels: Any, queries: ArrayLike, k: int = 1, *, workers: int | None = None
) -> Any:
    """Give each query the commonest label among its `k` nearest training vectors, by χ².

    A tie goes to the tied label that has the nearest member. The whole distance matrix is never in memory.

    Parameters
    ----------
    train : (m, n_features) array_like
        The labelled vectors.
    labels : sequence of length m
        Their labels, of any type.
    queries : (n, n_features) or (n_features,) array_like
        The vectors to classify.
    k : int, optional
        The number of neighbours that vote, up to `m`.
    workers : int, optional
        As in `chi2_distance`.

    Returns
    -------
    predicted : (n,) ndarray
        A label for each query. A single 1-D query gives the label itself.

    Examples
    --------
    >>> knn_classify([[1, 0], [0, 1]], ["brick", "grass"], [[0.2, 0.8]]).tolist()
    ['grass']
    """
    comparison = _Comparison(queries, train, ("queries", "train"))
    known = as_labels(labels, "labels", len(comparison.y))
    neighbours = comparison.nearest(k, workers).indices
    predicted = known[elect(neighbours, label_codes(known))]
    return predicted[0] if comparison.x_is_one else predicted


def elect(neighbours: Array, classes: Array) -> Array:
    """For each row of indices, nearest first, the nearest one of a class that has the most votes."""
    rows = np.arange(len(neighbours))
    if neighbours.shape[1] == 1:
        return neighbours[:, 0]
    ballots = classes[neighbours] + rows[:, None] * len(classes)
    _, which, votes = np.unique(ballots.ravel(), return_inverse=True, return_counts=True)
    return neighbours[rows, votes[which].reshape(ballots.shape).argmax(axis=1)]


def precision_recall(indices: ArrayLike, database_labels: Any, query_labels: Any) -> tuple[Array, Array]:
    """Score the result of `retrieve` at each number of matches, averaged over the queries.

    Parameters
    ----------
    indices : (n, k) array_like of int
        The matches of each query, nearest first.
    database_labels : sequence of length m
        The class of each vector in the database.
    query_labels : sequence of length n
        The class of each query. It must occur in the database.

    Returns
    -------
    precision : (k,) ndarray
        ``precision[i]`` is the share of the first ``i + 1`` matches that are of the query's class.
    recall : (k,) ndarray
        ``recall[i]`` is the share of that class's members that are among the first ``i + 1`` matches.

    Examples
    --------
    >>> precision_recall([[0, 2, 1]], ["a", "a", "b"], ["a"])
    (array([1.        , 0.5       , 0.66666667]), array([0.5, 0.5, 1. ]))
    """
    matches, stored = (
        np.atleast_2d(check_numbers(indices, "indices")),
        as_labels(database_labels, "database_labels"),
    )
    if (
        matches.ndim != 2
        or matches.dtype.kind not in "iu"
        or matches.min() < 0
        or matches.max() >= len(stored)
    ):
        raise ValueError(
            f"indices must be rows of integers from 0 to {len(stored) - 1}, as retrieve gives them."
        )
    asked = as_labels(query_labels, "query_labels", len(matches))
    codes = label_codes(np.concatenate([stored.astype(object), asked.astype(object)]))
    stored_codes, asked_codes = codes[: len(stored)], codes[len(stored) :]
    class_sizes = np.bincount(stored_codes, minlength=codes.max() + 1)[asked_codes]
    if not class_sizes.all():
        raise ValueError(
            f"query_labels has the class {asked[class_sizes.argmin()]}, which database_labels lacks."
        )
    hits = np.cumsum(stored_codes[matches] == asked_codes[:, None], axis=1)
    return hits.mean(axis=0) / np.arange(1, matches.shape[1] + 1), (hits / class_sizes[:, None]).mean(axis=0)
