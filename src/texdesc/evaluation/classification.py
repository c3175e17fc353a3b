"""Scoring descriptors by how well they classify."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._engine import threads
from .._matching import metrics
from .._matching.comparison import elect
from .._shared.types import Array, PathLike
from .._shared.validation import check_choice, check_flag, check_integer
from ..datasets import Dataset
from ..datasets.layouts import as_dataset
from ..descriptors import Descriptor
from .collection import Collection
from .degradations import make_conditions
from .experiment import Experiment
from .methods import make_methods, methods_of_model
from .neighbours import check_ks, nearest_in_folds
from .splits import Fold, make_split


def evaluate(
    dataset: Dataset | PathLike,
    descriptors: Any = None,
    degradations: Mapping[Any, Any] | Sequence[str] | str = "none",
    *,
    k: int | Iterable[int] = 1,
    metric: str | None = None,
    classifier: Any = None,
    split: Any = None,
    train_size: float | None = None,
    n_splits: int = 10,
    repeats: int = 1,
    seed: int = 0,
    color: bool = False,
    per_class: bool = False,
    predictions: bool = False,
    timed: bool = False,
    progress: bool = False,
    workers: int | None = None,
) -> list[dict[str, Any]]:
    """Measure the accuracy for each descriptor, degradation, level and `k`.

    Each image is degraded and described once for each condition and repeat, whatever the splits and `k`. A
    descriptor that learns is fitted afresh for each fold, on that fold's clean training images alone.

    Parameters
    ----------
    dataset : Dataset or path
        A data set, or a folder for `texdesc.datasets.load`.
    descriptors : descriptor, list of them, or dict of them by label, optional
        Each is whatever `describe` takes, or a ``(name, params)`` pair. By default, ``"robust"``.
        Your functions never run two at once, and get the images in their own dtype under every degradation.
    degradations : dict, optional
        The levels of each degradation, as in ``{"salt_and_pepper": [0, 0.3], "gaussian_blur": 1}``. :doc:`/compare`
        lists them. A key may also be a function ``(image, level, rng)``. Names without levels get typical ones.
    k : int or iterable of int, optional
        The numbers of neighbours that vote.
    metric : str, optional
        As in `retrieve`. By default, each descriptor's own.
    classifier : scikit-learn classifier, optional
        In place of the nearest neighbours. A copy is fitted to each fold's training vectors. A `TextureClassifier` is
        fitted to the images, with its own descriptor unless `descriptors` are given.
    split : {"fixed", "random", "leave-one-group-out", "same-image"} or scikit-learn splitter, optional
        By default, the data set's fixed split if it has one, else leave-one-group-out if it has groups, else
        random. No group, and no copy of a picture, lies on both sides. ``"same-image"`` alone tests degraded copies of
        the training images themselves, which is far easier: never quote it alone.
    train_size : int or float, optional
        The training images of each class in a random split, or their share. By default, half.
    n_splits : int, optional
        The number of random splits.
    repeats : int, optional
        The number of noise draws.
    seed : int, optional
        The seed of the splits and the noise. A row never depends on which other rows are asked for.
    color : bool, optional
        Describe each channel, as `channel_axis` does in `describe`.
    per_class : bool, optional
        Give each row the key ``per_class``: a dict of the accuracy on each class.
    predictions : bool, optional
        Give each row the key ``predictions``, for a confusion matrix or a paired test. It is a dict of arrays with an
        entry for each test of an image: ``run``, ``image`` (its index in the data set), ``true`` and ``predicted``.
    timed : bool, optional
        Give each row the key ``ms_per_image``: the median time of a few clean images, one at a time on one thread.
    progress : bool, optional
        Show a progress bar on stderr.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Returns
    -------
    table : list of dict
        Rows that `pandas.DataFrame` takes, with the keys ``descriptor`` (its label), ``degradation``, ``level``,
        ``k``, ``accuracy`` and ``std`` (the mean and the standard deviation over the ``runs``, in percent),
        ``runs``, ``split``, ``family`` (the descriptor's name), any parameters that were given, and
        ``n_features``.

    Raises
    ------
    BadImagesError
        If some images are bad. It names each, and holds the table for the others.

    Examples
    --------
    >>> from texdesc.datasets import load_demo
    >>> (row,) = evaluate(load_demo(), "rambp", {"salt_and_pepper": 0.3})
    >>> row["descriptor"], row["level"], row["accuracy"] > 80
    ('rambp', 0.3, True)
    """
    dataset, conditions = as_dataset(dataset), make_conditions(degradations)
    for name, flag in {"color": color, "per_class": per_class, "predictions": predictions, "timed": timed}.items():
        check_flag(flag, name)
    takes_images = getattr(classifier, "takes_images", False)
    if takes_images:
        methods = methods_of_model(classifier, descriptors)
    else:
        methods = make_methods("robust" if descriptors is None else descriptors, color)
    ks, seed = check_ks(k), check_integer(seed, "seed", 0)
    check_choice(metric, "metric", (None, *metrics.NAMES))
    if classifier is not None and (ks != [1] or metric is not None):
        raise ValueError("k and metric are for the nearest neighbours. Set those of a classifier on it.")

    with threads.limit(workers):
        collection = Collection(dataset, [method.extractor for method in methods.values()], in_color=takes_images)
        chosen = make_split(collection.dataset, split, collection.identities, n_splits, seed, train_size)
        experiment = Experiment(collection, chosen, conditions, seed, repeats, timed)
        experiment.check_neighbours(max(ks))
        # A prediction is kept for every test of every image, so the classes are made narrow.
        classes = experiment.classes.astype(np.min_scalar_type(experiment.classes.max()))
        if classifier is None:
            learner = functools.partial(_train_neighbours, classes, metric, ks)
        else:
            learner = functools.partial(_train_classifiers, classes, classifier)
        experiment.run(methods, learner, progress=progress)

    table = []
    for label, condition in itertools.product(methods, conditions):
        # With axes (k, repeat, test), where the tests of each fold follow those of the last.
        predicted = np.stack([np.hstack(folds) for folds in experiment.results(label, condition)], axis=1)
        for each_k, scores in zip(ks, _scores(experiment, predicted, per_class, predictions), strict=True):
            row = {"descriptor": label, "degradation": condition.name, "level": condition.level, "k": each_k}
            table.append(row | scores | experiment.details(label, methods))
    return collection.outcome.deliver(table)


def _train_neighbours(
    classes: Array, metric: str | None, ks: list[int], descriptor: Descriptor, references: Array, folds: list[Fold]
) -> Callable[[Array], list[Array]]:
    """A function from all images' vectors to each fold's predictions, with axes (k, test image)."""

    def predict(queries: Array) -> list[Array]:
        found = nearest_in_folds(references, queries, folds, metric or descriptor.metric, max(ks))
        return [np.array([classes[elect(nearest[:, :k], classes)] for k in ks]) for nearest in found]

    return predict


def _train_classifiers(
    classes: Array, classifier: Any, _descriptor: Descriptor, references: Array, folds: list[Fold]
) -> Callable[[Array], list[Array]]:
    from sklearn.base import clone

    models = [clone(classifier).fit(references[train], classes[train].astype(int)) for train, _ in folds]
    return lambda queries: [model.predict(queries[fold.test])[None] for model, fold in zip(models, folds, strict=True)]


def _scores(experiment: Experiment, predicted: Array, per_class: bool, predictions: bool) -> Iterator[dict[str, Any]]:
    """For each k, the scores of predictions with axes (k, repeat, test)."""
    tested = np.concatenate([fold.test for fold in experiment.folds])
    trial_sizes = np.array([sum(len(fold.test) for fold in trial) for trial in experiment.split.trials])
    truth = experiment.classes[tested]
    labels = experiment.collection.dataset.labels[np.unique(experiment.classes, return_index=True)[1]]
    for at_k in predicted:
        is_right = at_k == truth
        n_right = np.add.reduceat(is_right, trial_sizes.cumsum() - trial_sizes, axis=1, dtype=int)
        accuracies = 100 * n_right / trial_sizes
        scores: dict[str, Any] = {
            "accuracy": float(accuracies.mean()),
            "std": float(accuracies.std()),
            "runs": accuracies.size,
        }
        if per_class:
            counts = zip(labels.tolist(), np.bincount(truth, is_right.mean(axis=0)), np.bincount(truth), strict=False)
            scores["per_class"] = {label: float(100 * right / count) for label, right, count in counts if count}
        if predictions:
            scores["predictions"] = {
                "run": np.repeat(np.arange(accuracies.size), np.tile(trial_sizes, len(at_k))),
                "image": np.tile(experiment.collection.positions[tested], len(at_k)),
                "true": np.tile(labels[truth], len(at_k)),
                "predicted": labels[at_k.ravel()],
            }
        yield scores
