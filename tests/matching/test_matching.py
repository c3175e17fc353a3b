import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from texdesc import chi2_distance, knn_classify, precision_recall, retrieve


def histograms(n, n_bins, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((n, n_bins)) * (rng.random((n, n_bins)) < 0.6)


@given(
    st.integers(1, 40), st.integers(1, 600), st.integers(1, 70), st.sampled_from(["f8", "f4", ">f8", "i4", "u1", "?"])
)
def test_chi2_matches_naive(n, m, n_bins, dtype):
    X, Y = (histograms(n, n_bins) * 200).astype(dtype), (histograms(m, n_bins, 1) * 200).astype(dtype)
    rtol = 1e-13 if min(n, m) < 16 else 1e-12  # The kernel for many rows subtracts, which costs a digit.
    assert_allclose(chi2_distance(X, np.asfortranarray(Y)), naive.chi2(X, Y), rtol=rtol)


def test_chi2_is_exactly_symmetric_and_zero_on_the_diagonal():
    distances = chi2_distance(histograms(700, 50), workers=3)
    assert_array_equal(distances, distances.T)
    assert_array_equal(distances, chi2_distance(histograms(700, 50), workers=1))
    assert not distances.diagonal().any()


@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e100, 1e300])
@pytest.mark.parametrize("n", [5, 50])
def test_chi2_at_extreme_scales(scale, n):
    X = histograms(n, 9)
    assert_allclose(chi2_distance(X * scale) / scale, naive.chi2(X, X), rtol=1e-13)


def test_chi2_shapes():
    X = histograms(3, 5)
    assert chi2_distance([0, 0], [0, 0]) == 0.0
    assert chi2_distance(X[0], X[1]) == chi2_distance(X)[0, 1]
    assert chi2_distance(X[0], X).shape == chi2_distance(X, X[0]).shape == (3,)


@given(st.integers(1, 1200), st.floats(0, 1))
def test_retrieve_ranks_ties_in_database_order(m, share):
    database, queries, k = histograms(7, 6)[np.arange(m) % 7], histograms(5, 6, 1), max(round(m * share), 1)
    distances, indices = retrieve(database, queries, k)
    assert_array_equal(indices, np.argsort(naive.chi2(queries, database), kind="stable")[:, :k])
    assert_array_equal(distances, np.sort(chi2_distance(queries, database))[:, :k])


@given(st.integers(1, 30), st.integers(1, 6))
def test_knn_matches_naive(k, n_classes):
    train, queries, labels = histograms(30, 8), histograms(20, 8, 1), [i % n_classes for i in range(30)]
    assert knn_classify(train, labels, queries, k).tolist() == naive.knn(train, labels, queries, k)


@pytest.mark.parametrize(
    "labels", [["a", "b"], [1, "1"], [None, 2.5], [("a", 1), ("b", 2)], [True, False], [2**63 + 1, -1], [b"x", b"y"]]
)
def test_labels_of_any_type(labels):
    assert knn_classify(np.eye(2), labels, np.eye(2)[::-1], k=2).tolist() == labels[::-1]
    assert knn_classify(np.eye(2), labels, [0, 1]) == labels[1]


def test_precision_and_recall():
    precision, recall = precision_recall([[0, 3, 1], [3, 4, 0]], list("aaabb"), ["a", "b"])
    assert_allclose(precision, [1, 3 / 4, 2 / 3])
    assert_allclose(recall, [(1 / 3 + 1 / 2) / 2, (1 / 3 + 1) / 2, (2 / 3 + 1) / 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: chi2_distance([1, -1], [1, 1]), "X has negative"),
        (lambda: chi2_distance([1, 1], [1, np.nan]), "Y contains NaN"),
        (lambda: chi2_distance([1, 1], [1, 1, 1]), "X has 2 features, but Y has 3"),
        (lambda: chi2_distance([[1, 1], [1]]), "X must be a rectangular"),
        (lambda: chi2_distance(np.ones((2, 2, 2))), "X must be one vector"),
        (lambda: retrieve(np.eye(2), np.eye(2), 3), "k is 3, but there are only 2"),
        (lambda: retrieve(np.empty((0, 2)), np.eye(2), 1), "database is empty"),
        (lambda: knn_classify(np.eye(2), [0, 1], np.eye(2), 0), "k must be"),
        (lambda: knn_classify(np.eye(2), [0], np.eye(2)), "labels must hold one label for each of the 2"),
        (lambda: precision_recall([[2]], "a b".split(), ["a"]), "indices must be"),
        (lambda: precision_recall([[0]], ["a", "b"], ["c"]), "query_labels has the class c"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("metric", ["hellinger", "euclidean", "seuclidean"])
@pytest.mark.parametrize("gain", [1, 1e200, 1e-200])
def test_other_metrics_match_scipy(metric, gain):
    rng = np.random.default_rng(0)
    database, queries = rng.random((37, 11)) * np.arange(1, 12), rng.random((5, 11))
    if metric == "hellinger":
        expected = cdist(np.sqrt(queries), np.sqrt(database)) * np.sqrt(gain / 2)
    else:
        database, queries = database - 1, queries - 1
        expected = (
            cdist(queries, database, metric, V=database.var(axis=0))
            if metric[0] == "s"
            else cdist(queries, database) * gain
        )
    distances, indices = retrieve(database * gain, queries * gain, 37, metric=metric)
    assert_allclose(distances, np.sort(expected), rtol=1e-12)
    assert_array_equal(indices, expected.argsort())


def test_many_rows_keep_their_precision_even_when_close():
    rng = np.random.default_rng(0)
    X = rng.random((70, 30)) * (rng.random((70, 30)) < 0.7)
    Y = np.vstack([X * (1 + 1e-7), rng.random((9, 30)), np.zeros(30)])
    assert_allclose(chi2_distance(X, Y), naive.chi2(X, Y), rtol=1e-12)
