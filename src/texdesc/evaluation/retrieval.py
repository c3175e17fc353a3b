"""Scoring descriptors by how well they find images of a query's class."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._engine import threads
from .._matching import metrics
from .._matching.search import precision_recall
from .._shared.types import Array, PathLike
from .._shared.validation import check_choice, check_flag, check_integer
from ..datasets import Dataset
from ..datasets.layouts import as_dataset
from ..descriptors import Descriptor
from .collection import Collection
from .degradations import make_conditions
from .experiment import Experiment
from .methods import make_methods
from .neighbours import check_ks, nearest_in_folds
from .splits import Fold, make_split

_USUAL_KS = range(1, 40, 2)  # Those of the RAMBP paper.


def evaluate_retrieval(
    dataset: Dataset | PathLike,
    descriptors: Any = "robust",
    degradations: Mapping[Any, Any] | Sequence[str] | str = "none",
    *,
    k: int | Iterable[int] | None = None,
    metric: str | None = None,
    split: Any = None,
    train_size: float | None = None,
    n_splits: int = 10,
    repeats: int = 1,
    seed: int = 0,
    color: bool = False,
    progress: bool = False,
    workers: int | None = None,
) -> list[dict[str, Any]]:
    """Measure precision against recall for each descriptor, degradation and level.

    The clean training images of each split are the database, and its degraded test images are the queries.

    Parameters
    ----------
    dataset : Dataset or path
        A data set, or a folder for `texdesc.datasets.load`.
    descriptors : descriptor, list of them, or dict of them by label, optional
        As in `texdesc.evaluate`.
    degradations : dict, optional
        As in `texdesc.evaluate`.
    k : int or iterable of int, optional
        The numbers of matches to score. By default 1, 3, … 39, as far as the database goes.
    metric : str, optional
        As in `texdesc.retrieve`. By default, each descriptor's own.
    split : str or scikit-learn splitter, optional
        As in `texdesc.evaluate`.
    train_size : int or float, optional
        The database's images of each class in a random split, or their share. By default, half.
    n_splits, repeats, seed : int, optional
        As in `texdesc.evaluate`.
    color, progress : bool, optional
        As in `texdesc.evaluate`.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Returns
    -------
    table : list of dict
        Rows as `texdesc.evaluate` gives them, with ``precision`` and ``recall`` in place of ``accuracy`` and ``std``.
        Both run from 0 to 1, as in `texdesc.precision_recall`, and are means over all queries of all runs.

    Raises
    ------
    BadImagesError
        If some images are bad. It names each, and holds the table for the others.

    Examples
    --------
    >>> from texdesc.datasets import load_demo
    >>> (row,) = evaluate_retrieval(load_demo(), "robust", {"salt_and_pepper": 0.3}, k=8)
    >>> row["precision"] > 0.9, row["recall"] <= 8 / 32
    (True, True)
    """
    dataset, conditions = as_dataset(dataset), make_conditions(degradations)
    methods, seed = make_methods(descriptors, check_flag(color, "color")), check_integer(seed, "seed", 0)
    ks = list(_USUAL_KS) if k is None else check_ks(k)
    check_choice(metric, "metric", (None, *metrics.NAMES))

    def train(descriptor: Descriptor, references: Array, folds: list[Fold]) -> Callable[[Array], list[Array]]:
        def score(queries: Array) -> list[Array]:
            found = nearest_in_folds(references, queries, folds, metric or descriptor.metric, max(ks))
            return [_curve(experiment.classes, nearest, fold) for nearest, fold in zip(found, folds, strict=True)]

        return score

    with threads.limit(workers):
        collection = Collection(dataset, [method.extractor for method in methods.values()])
        chosen = make_split(collection.dataset, split, collection.identities, n_splits, seed, train_size)
        experiment = Experiment(collection, chosen, conditions, seed, repeats)
        if k is None:
            ks = [each for each in ks if each <= experiment.n_training_images]
        experiment.check_neighbours(max(ks))
        experiment.run(methods, train, progress=progress)

    table, n_queries = [], [len(fold.test) for fold in experiment.folds]
    for label, condition in itertools.product(methods, conditions):
        repeated = experiment.results(label, condition)
        precision, recall = np.average(np.mean(repeated, axis=0), axis=0, weights=n_queries).tolist()
        for each_k in ks:
            row = {"descriptor": label, "degradation": condition.name, "level": condition.level, "k": each_k}
            row |= {"precision": precision[each_k - 1], "recall": recall[each_k - 1]}
            table.append(row | {"runs": len(repeated) * len(chosen.trials)} | experiment.details(label, methods))
    return collection.outcome.deliver(table)


def _curve(classes: Array, nearest: Array, fold: Fold) -> Array:
    """A fold's precision and recall at each number of matches."""
    database = np.sort(fold.train)
    return np.array(precision_recall(np.searchsorted(database, nearest), classes[database], classes[fold.test]))
