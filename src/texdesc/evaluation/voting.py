"""Predicting the classes of each fold's test images."""

from typing import Any

import numpy as np

from .._shared.types import Array
from ..matching.comparison import Comparison, elect, nearest_columns
from ..matching.metrics import choose_metric
from .splits import Fold

_MOST_SHARED_DISTANCES = 2**26  # Up to this size, the folds share one distance matrix.
_NAMES = ("A test image's vector", "A training image's vector")


def by_neighbours(
    references: Array, queries: Array, classes: Array, folds: list[Fold], metric: str, ks: list[int]
) -> list[Array]:
    """For each fold, a row of predictions for each k."""
    metric = choose_metric(metric, references, queries)
    # Standardising depends on a fold's own training images.
    is_shared = len(folds) > 1 and len(classes) ** 2 <= _MOST_SHARED_DISTANCES and metric != "seuclidean"
    distances = Comparison(queries, references, _NAMES, metric).matrix() if is_shared else None

    def predict(train: Array, test: Array) -> Array:
        if distances is not None:
            nearest = nearest_columns(distances.take(test, axis=0).take(train, axis=1), max(ks))
        else:
            nearest = Comparison(queries[test], references[train], _NAMES, metric).nearest(max(ks)).indices
        return np.array([classes[elect(train[nearest[:, :k]], classes)] for k in ks])

    return [predict(*fold) for fold in folds]


def fit_classifiers(classifier: Any, references: Array, classes: Array, folds: list[Fold]) -> list[Any]:
    from sklearn.base import clone

    return [clone(classifier).fit(references[train], classes[train]) for train, _ in folds]


def takes_images(classifier: Any) -> bool:
    """Whether it describes images itself, as `TextureClassifier` does, and takes no vectors."""
    return getattr(classifier, "takes_images", False)
