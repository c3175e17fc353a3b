"""The protocol of an experiment: what is fitted, described and scored, and how often."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._engine import threads
from .._shared.labels import label_codes
from .._shared.progress import progress_bar
from .._shared.types import Array, PathLike
from .._shared.validation import check_choice, check_flag, check_integer, one_or_more
from ..datasets import Dataset, load
from ..descriptors import as_descriptor
from ..descriptors.composite import is_pair
from ..features.extractor import Extractor
from ..io.sources import is_path
from ..matching import metrics
from .collection import Collection
from .degradations import CLEAN, Condition, make_conditions
from .splits import Fold, Split, make_split
from .voting import by_neighbours, fit_classifiers, takes_images


class _Method(NamedTuple):
    params: dict[str, Any]  # Those that the user gave.
    extractor: Extractor
    classifier: Any = None  # One that takes images, and describes them itself.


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
        Your functions never run two at once.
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
    progress : bool, optional
        Show a progress bar on stderr.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Returns
    -------
    table : list of dict
        Rows that `pandas.DataFrame` takes, with the keys ``descriptor`` (its label), ``degradation``, ``level``,
        ``k``, ``accuracy`` and ``std`` (the mean and the standard deviation over the ``runs``, in percent),
        ``runs``, ``split``, ``family`` (the descriptor's name), and any parameters that were given.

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
    if not (isinstance(dataset, Dataset) or is_path(dataset)):
        raise TypeError("dataset must be a folder's path, or texdesc.datasets.Dataset(images, labels).")
    dataset = dataset if isinstance(dataset, Dataset) else load(dataset)
    if not len(dataset):
        raise ValueError("dataset is empty.")
    color, per_class = check_flag(color, "color"), check_flag(per_class, "per_class")
    conditions, is_model = make_conditions(degradations), takes_images(classifier)
    if is_model:
        methods = _methods_of_model(classifier, descriptors)
    else:
        methods = _methods("robust" if descriptors is None else descriptors, color)
    ks = [check_integer(each, "k", 1) for each in one_or_more(list(k) if isinstance(k, Iterable) else k, "k")]
    seed, repeats = check_integer(seed, "seed", 0), check_integer(repeats, "repeats", 1)
    check_choice(metric, "metric", (None, *metrics.NAMES))
    if classifier is not None and (ks != [1] or metric is not None):
        raise ValueError("k and metric are for the nearest neighbours. Set those of a classifier on it.")

    with threads.limit(workers):
        extractors = [method.extractor for method in methods.values()]
        collection = Collection(dataset, extractors, is_model or any(each.keeps_color for each in extractors))
        n_splits = check_integer(n_splits, "n_splits", 1)
        chosen = make_split(collection.dataset, split, collection.identities, n_splits, seed, train_size)
        experiment = _Experiment(collection, chosen, conditions, ks, metric, classifier, seed, repeats)
        return collection.outcome.deliver(experiment.run(methods, per_class=per_class, progress=progress))


def _methods(descriptors: Any, color: bool) -> dict[str, _Method]:
    labels: list[str | None]
    if isinstance(descriptors, Mapping):
        labels, specs = list(map(str, descriptors)), tuple(descriptors.values())
    else:
        specs = (descriptors,) if is_pair(descriptors) else one_or_more(descriptors, "descriptors")
        labels = [None] * len(specs)
    methods = {}
    for label, spec in zip(labels, specs, strict=True):
        descriptor = as_descriptor(spec)
        params = dict(spec[1]) if is_pair(spec) else descriptor.changed_params
        spelt_out = f"({', '.join(f'{key}={value}' for key, value in params.items())})" if params else ""
        extractor = Extractor(descriptor, by_channel=color)
        methods[label or descriptor.name + spelt_out] = _Method(params, extractor)
    if not methods or len(methods) < len(specs):
        raise ValueError("descriptors must hold at least one, each with a name of its own. Label them in a dict.")
    return methods


def _methods_of_model(model: Any, descriptors: Any) -> dict[str, _Method]:
    from sklearn.base import clone

    if descriptors is None:
        return {"classifier": _Method({}, Extractor(as_descriptor(model.descriptor or model.DEFAULT)), model)}
    return {
        label: method._replace(classifier=clone(model).set_params(descriptor=method.extractor.descriptor))
        for label, method in _methods(descriptors, color=False).items()
    }


#: A method, a condition and a repeat, with the number right in each fold.
_Counts = tuple[tuple[str, Condition, int], list[Array]]


class _Pass(NamedTuple):
    """Describing some images under one condition."""

    condition: Condition
    repeat: int
    indices: Array


@dataclass
class _Experiment:
    collection: Collection
    split: Split
    conditions: list[Condition]
    ks: list[int]
    metric: str | None
    classifier: Any
    seed: int
    repeats: int

    def __post_init__(self) -> None:
        self.classes = label_codes(self.collection.dataset.labels)
        self.folds = [fold for trial in self.split.trials for fold in trial]
        if self.split.name == "same-image" and any(each.degradation.affects_training for each in self.conditions):
            raise ValueError(
                'With "snr", split="same-image" would compare each noisy image with itself. Use another split.'
            )
        if max(self.ks) > (fewest := min(len(fold.train) for fold in self.folds)):
            raise ValueError(f"k is {max(self.ks)}, but a split has only {fewest} training images. Lower k.")

    def run(self, methods: dict[str, _Method], *, per_class: bool, progress: bool) -> list[dict[str, Any]]:
        # Descriptors that learn nothing share one job for all the folds. The others need one for each fold.
        alike: dict[tuple[bool, bool], dict[str, _Method]] = defaultdict(dict)
        for label, method in methods.items():
            learns = method.classifier is not None or method.extractor.descriptor.learns
            alike[learns, method.extractor.keeps_color][label] = method
        jobs = [
            (own, folds)
            for (learns, _), own in alike.items()
            for folds in ([[fold] for fold in self.folds] if learns else [self.folds])
        ]

        # For each method, condition and repeat: the number right in each fold, with axes (k, class).
        counts: dict[tuple[str, Condition, int], list[Array]] = defaultdict(list)
        n_images = sum(len(each.indices) for _, folds in jobs for each in self._passes(folds))
        with progress_bar(n_images, "image", shown=progress) as advance:
            for own, folds in jobs:
                score = self._score_models if takes_images(self.classifier) else self._score
                for key, n_right in score(own, folds, advance):
                    counts[key] += n_right

        param_names = dict.fromkeys(name for method in methods.values() for name in method.params)
        table = []
        for (label, method), condition in itertools.product(methods.items(), self.conditions):
            tested = CLEAN if condition.is_clean else condition
            runs = [each for key, each in counts.items() if key[:2] == (label, tested)]
            for k, scores in zip(self.ks, self._summaries(runs, per_class), strict=True):
                row = {"descriptor": label, "degradation": condition.name, "level": condition.level, "k": k} | scores
                row |= {"split": self.split.name, "family": method.extractor.descriptor.name}
                table.append(row | {name: method.params.get(name) for name in param_names})
        return table

    def _passes(self, folds: list[Fold]) -> list[_Pass]:
        trained, tested = (np.unique(np.concatenate(side)) for side in zip(*folds, strict=True))
        both = np.union1d(trained, tested)
        passes = [
            _Pass(condition, repeat, both if condition.degradation.affects_training else tested)
            for condition in self.conditions
            if not condition.is_clean
            for repeat in range(self.repeats if condition.degradation.is_random else 1)
        ]
        if all(condition.degradation.affects_training for condition in self.conditions):
            return passes
        return [_Pass(CLEAN, 0, both if any(each.is_clean for each in self.conditions) else trained), *passes]

    def _score(
        self, methods: dict[str, _Method], folds: list[Fold], advance: Callable[[int], object]
    ) -> Iterator[_Counts]:
        extractors = {label: method.extractor for label, method in methods.items()}
        if any(extractor.descriptor.learns for extractor in extractors.values()):
            items, labels = self.collection.items(folds[0].train), self.classes[folds[0].train]
            extractors = {label: extractor.fitted(items, labels) for label, extractor in extractors.items()}
        clean: dict[str, Callable[[Array], list[Array]]] = {}
        for condition, repeat, indices in self._passes(folds):
            features = self.collection.describe(extractors, indices, condition, (self.seed, repeat), advance)
            if condition is CLEAN or condition.degradation.affects_training:
                trained = {label: self._train(extractors[label], features[label], folds) for label in extractors}
                clean = trained if condition is CLEAN else clean
            if condition is CLEAN and not any(each.is_clean for each in self.conditions):
                continue
            for label, predict in (trained if condition.degradation.affects_training else clean).items():
                predictions = zip(predict(features[label]), folds, strict=True)
                yield (label, condition, repeat), [self._count_right(each, fold.test) for each, fold in predictions]

    def _score_models(
        self, methods: dict[str, _Method], folds: list[Fold], advance: Callable[[int], object]
    ) -> Iterator[_Counts]:
        from sklearn.base import clone

        ((train, test),), groups = folds, self.collection.dataset.groups

        def pictures(indices: Array, condition: Condition, repeat: int) -> Iterator[Any]:
            for item in self.collection.items(indices):
                yield self.collection.degraded(item, condition, (self.seed, repeat), in_color=True)

        clean: dict[str, Any] = {}
        for condition, repeat, indices in self._passes(folds):
            for label, method in methods.items():
                if condition is CLEAN or condition.degradation.affects_training:
                    known = self.classes[train], None if groups is None else groups[train]
                    model = clone(method.classifier).fit(pictures(train, condition, repeat), *known)
                    clean |= {label: model} if condition is CLEAN else {}
                if condition is not CLEAN or any(each.is_clean for each in self.conditions):
                    trained = model if condition.degradation.affects_training else clean[label]
                    predictions = trained.predict(pictures(test, condition, repeat))
                    yield (label, condition, repeat), [self._count_right(predictions[None], test)]
            advance(len(indices))

    def _train(self, extractor: Extractor, references: Array, folds: list[Fold]) -> Callable[[Array], list[Array]]:
        """A function from all images' vectors to each fold's predictions, with axes (k, test image)."""
        if self.classifier is None:
            metric = self.metric or extractor.descriptor.metric
            return lambda queries: by_neighbours(references, queries, self.classes, folds, metric, self.ks)
        models = list(zip(fit_classifiers(self.classifier, references, self.classes, folds), folds, strict=True))
        return lambda queries: [model.predict(queries[fold.test])[None] for model, fold in models]

    def _count_right(self, predictions: Array, test: Array) -> Array:
        truth = self.classes[test]
        return np.array([np.bincount(truth[row == truth], minlength=self.classes.max() + 1) for row in predictions])

    def _summaries(self, runs: list[list[Array]], per_class: bool) -> Iterator[dict[str, Any]]:
        """For each k, the scores from the number right in each repeat and fold."""
        trial_starts = np.cumsum([0, *map(len, self.split.trials[:-1])])
        n_tested = np.array([self._count_right(self.classes[None, test], test)[0] for _, test in self.folds])
        n_tested = np.add.reduceat(n_tested, trial_starts)  # (trial, class)
        n_right = np.add.reduceat(np.array(runs), trial_starts, axis=1)  # (repeat, trial, k, class)
        labels = self.collection.dataset.labels[np.unique(self.classes, return_index=True)[1]].tolist()
        for at_k in np.moveaxis(n_right, 2, 0):
            accuracies = 100 * at_k.sum(axis=-1) / n_tested.sum(axis=-1)
            scores = {"accuracy": float(accuracies.mean()), "std": float(accuracies.std()), "runs": accuracies.size}
            totals = zip(labels, at_k.mean(axis=0).sum(axis=0), n_tested.sum(axis=0), strict=True)
            by_class = {label: float(100 * right / count) for label, right, count in totals if count}
            yield scores | ({"per_class": by_class} if per_class else {})
