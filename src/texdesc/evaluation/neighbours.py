"""Finding the nearest training images of each fold's test images."""

from collections.abc import Iterable, Iterator

from .._matching.comparison import Comparison, nearest_columns
from .._matching.metrics import choose_metric
from .._shared.types import Array
from .._shared.validation import check_integer, one_or_more
from .splits import Fold

_MOST_SHARED_DISTANCES = 2**26  # Up to this size, the folds share one distance matrix.
_NAMES = ("A test image's vector", "A training image's vector")


def check_ks(k: int | Iterable[int]) -> list[int]:
    return [check_integer(each, "k", 1) for each in one_or_more(list(k) if isinstance(k, Iterable) else k, "k")]


def nearest_in_folds(references: Array, queries: Array, folds: list[Fold], metric: str, k: int) -> Iterator[Array]:
    """For each fold, the indices in the data set of each test image's `k` nearest training images."""
    metric = choose_metric(metric, references, queries)
    # Standardising depends on a fold's own training images.
    is_shared = len(folds) > 1 and len(references) ** 2 <= _MOST_SHARED_DISTANCES and metric != "seuclidean"
    distances = Comparison(queries, references, _NAMES, metric).matrix() if is_shared else None
    for train, test in folds:
        if distances is None:
            yield train[Comparison(queries[test], references[train], _NAMES, metric).nearest(k).indices]
        else:
            yield train[nearest_columns(distances.take(test, axis=0).take(train, axis=1), k)]
