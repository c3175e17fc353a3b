"""Distances, nearest neighbours, retrieval and its scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._engine import threads
from .._shared.labels import as_labels, label_codes
from .._shared.types import Array
from .._shared.validation import check_numbers
from .comparison import Comparison, Matches, elect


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
    comparison = Comparison(X, X if Y is None else Y, ("X", "Y"))
    with threads.limit(workers):
        out = comparison.matrix()
    if comparison.x_is_one and comparison.y_is_one:
        return float(out[0, 0])
    return out[0] if comparison.x_is_one else out[:, 0] if comparison.y_is_one else out


def retrieve(
    database: ArrayLike, queries: ArrayLike, k: int, *, metric: Any = "chi2", workers: int | None = None
) -> Matches:
    """Find the `k` vectors of a database that are nearest to each query.

    The whole distance matrix is never in memory.

    Parameters
    ----------
    database : (m, n_features) array_like
        The vectors to search.
    queries : (n, n_features) or (n_features,) array_like
        The vectors to look for.
    k : int
        The number of matches, up to `m`.
    metric : {"chi2", "hellinger", "euclidean", "seuclidean"}, optional
        The first two take histograms. Hellinger is ``√(½ Σ (√x − √y)²)``. ``"seuclidean"`` measures each feature in
        its standard deviations over the database, which suits features of unlike units. A descriptor's `metric`
        names its own.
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
    comparison = Comparison(queries, database, ("queries", "database"), metric)
    with threads.limit(workers):
        distances, indices = comparison.nearest(k)
    return Matches(distances[0], indices[0]) if comparison.x_is_one else Matches(distances, indices)


def knn_classify(
    train: ArrayLike, labels: Any, queries: ArrayLike, k: int = 1, *, metric: Any = "chi2", workers: int | None = None
) -> Any:
    """Give each query the commonest label among its `k` nearest training vectors.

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
    metric, workers : optional
        As in `retrieve`.

    Returns
    -------
    predicted : (n,) ndarray
        A label for each query. A single 1-D query gives the label itself.

    Examples
    --------
    >>> knn_classify([[1, 0], [0, 1]], ["brick", "grass"], [[0.2, 0.8]]).tolist()
    ['grass']
    """
    comparison = Comparison(queries, train, ("queries", "train"), metric)
    known = as_labels(labels, "labels", len(comparison.y))
    with threads.limit(workers):
        neighbours = comparison.nearest(k).indices
    predicted = known[elect(neighbours, label_codes(known))]
    return predicted[0] if comparison.x_is_one else predicted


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
    matches, stored = (np.atleast_2d(check_numbers(indices, "indices")), as_labels(database_labels, "database_labels"))
    if matches.ndim != 2 or matches.dtype.kind not in "iu" or matches.min() < 0 or matches.max() >= len(stored):
        raise ValueError(f"indices must be rows of integers from 0 to {len(stored) - 1}, as retrieve gives them.")
    asked = as_labels(query_labels, "query_labels", len(matches))
    codes = label_codes(np.concatenate([stored.astype(object), asked.astype(object)]))
    stored_codes, asked_codes = codes[: len(stored)], codes[len(stored) :]
    class_sizes = np.bincount(stored_codes, minlength=codes.max() + 1)[asked_codes]
    if not class_sizes.all():
        raise ValueError(f"query_labels has the class {asked[class_sizes.argmin()]}, which database_labels lacks.")
    hits = np.cumsum(stored_codes[matches] == asked_codes[:, None], axis=1)
    return hits.mean(axis=0) / np.arange(1, matches.shape[1] + 1), (hits / class_sizes[:, None]).mean(axis=0)
