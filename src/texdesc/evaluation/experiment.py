"""What classification and retrieval share: what is fitted and described, under which conditions, and how often."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._engine import threads
from .._shared.labels import label_codes
from .._shared.progress import progress_bar
from .._shared.types import Array
from .._shared.validation import check_integer
from ..descriptors import Descriptor
from ..io.picture import Picture
from .collection import Collection
from .degradations import CLEAN, Condition
from .methods import Method
from .splits import Fold, Split

#: Given a descriptor, the vectors of all images and some folds, it trains on each fold. It returns a function from the
#: vectors of all images under some condition to the result of each fold.
Learner: TypeAlias = Callable[[Descriptor, Array, list[Fold]], Callable[[Array], list[Any]]]

_IMAGES_TO_TIME = 15


class _Pass(NamedTuple):
    """Describing some images under one condition."""

    condition: Condition
    repeat: int
    indices: Array


@dataclass
class Experiment:
    """Once it has `run`, it has each method's results, its length, and if it `is_timed`, its time for an image."""

    collection: Collection
    split: Split
    conditions: list[Condition]
    seed: int
    repeats: int
    is_timed: bool = False

    _results: dict[tuple[str, Condition], dict[int, list[Any]]] = field(default_factory=dict)
    _costs: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.repeats = check_integer(self.repeats, "repeats", 1)
        self.classes = label_codes(self.collection.dataset.labels)
        self.folds = [fold for trial in self.split.trials for fold in trial]
        self.n_training_images = min(len(fold.train) for fold in self.folds)
        if self.split.name == "same-image" and any(each.degradation.affects_training for each in self.conditions):
            raise ValueError(
                'With "snr", split="same-image" would compare each noisy image with itself. Use another split.'
            )

    def check_neighbours(self, k: int) -> None:
        if k > self.n_training_images:
            raise ValueError(f"k is {k}, but a split has only {self.n_training_images} training images. Lower k.")

    def run(self, methods: dict[str, Method], learner: Learner, *, progress: bool) -> None:
        # Descriptors that learn nothing share one job for all the folds. The others need one for each fold.
        alike: dict[tuple[bool, bool], dict[str, Method]] = defaultdict(dict)
        for label, method in methods.items():
            learns = method.model is not None or method.extractor.descriptor.learns
            alike[learns, method.extractor.keeps_color][label] = method
        jobs = [
            (own, folds)
            for (learns, _), own in alike.items()
            for folds in ([[fold] for fold in self.folds] if learns else [self.folds])
        ]
        n_images = sum(len(each.indices) for _, folds in jobs for each in self._passes(folds))
        with progress_bar(n_images, "image", shown=progress) as advance:
            for own, folds in jobs:
                if any(method.model is not None for method in own.values()):
                    self._test_models(own, folds[0], advance)
                else:
                    self._test_descriptors(own, learner, folds, advance)

    def results(self, label: str, condition: Condition) -> list[list[Any]]:
        """For each repeat, the result of each fold. That of a model is its predictions, in one row."""
        return list(self._results[label, CLEAN if condition.is_clean else condition].values())

    def details(self, label: str, methods: dict[str, Method]) -> dict[str, Any]:
        """The columns that end each row of a method."""
        names = dict.fromkeys(name for method in methods.values() for name in method.params)
        params, extractor, _ = methods[label]
        about = {"split": self.split.name, "family": extractor.descriptor.name}
        return about | {name: params.get(name) for name in names} | self._costs[label]

    def _keep(self, label: str, condition: Condition, repeat: int, results: list[Any]) -> None:
        self._results.setdefault((label, condition), {}).setdefault(repeat, []).extend(results)

    @property
    def _tests_clean(self) -> bool:
        return any(condition.is_clean for condition in self.conditions)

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
        return [_Pass(CLEAN, 0, both if self._tests_clean else trained), *passes]

    def _test_descriptors(
        self, methods: dict[str, Method], learner: Learner, folds: list[Fold], advance: Callable[[int], object]
    ) -> None:
        extractors = {label: method.extractor for label, method in methods.items()}
        if any(extractor.descriptor.learns for extractor in extractors.values()):
            items, labels = self.collection.items(folds[0].train), self.classes[folds[0].train]
            extractors = {label: extractor.fitted(items, labels) for label, extractor in extractors.items()}
        clean: dict[str, Callable[[Array], list[Any]]] = {}
        for condition, repeat, indices in self._passes(folds):
            features = self.collection.describe(extractors, indices, condition, (self.seed, repeat), advance)
            trained = clean
            if condition is CLEAN or condition.degradation.affects_training:
                trained = {label: learner(extractors[label].descriptor, features[label], folds) for label in methods}
            if condition is CLEAN:
                clean = trained
            if condition is not CLEAN or self._tests_clean:
                for label, test in trained.items():
                    self._keep(label, condition, repeat, test(features[label]))
        for label, extractor in extractors.items():
            self._note_costs(label, features[label].shape[1], extractor.describe_together)

    def _test_models(self, methods: dict[str, Method], fold: Fold, advance: Callable[[int], object]) -> None:
        from sklearn.base import clone

        groups = self.collection.dataset.groups
        known = self.classes[fold.train], None if groups is None else groups[fold.train]
        clean: dict[str, Any] = {}
        for condition, repeat, indices in self._passes([fold]):
            for label, method in methods.items():
                model = clean.get(label)
                if condition is CLEAN or condition.degradation.affects_training:
                    model = clone(method.model).fit(self._pictures(fold.train, condition, repeat), *known)
                    self._note_costs(label, None, model.predict)
                if condition is CLEAN:
                    clean[label] = model
                if model is not None and (condition is not CLEAN or self._tests_clean):
                    predictions = model.predict(self._pictures(fold.test, condition, repeat))
                    self._keep(label, condition, repeat, [predictions[None]])
            advance(len(indices))

    def _pictures(self, indices: Array, condition: Condition, repeat: int) -> Iterator[Picture]:
        for item in self.collection.items(indices):
            yield self.collection.degraded(item, condition, (self.seed, repeat), in_color=True)

    def _note_costs(self, label: str, n_features: int | None, process: Callable[[list[Picture]], object]) -> None:
        """Those of a method that learns are taken in the first fold."""
        if label in self._costs:
            return
        self._costs[label] = {"n_features": n_features}
        if self.is_timed:
            train, seconds = self.folds[0].train, []
            for picture in self._pictures(train[:: len(train) // _IMAGES_TO_TIME + 1], CLEAN, 0):
                with threads.limit(1):
                    start = time.perf_counter()
                    process([picture])
                    seconds.append(time.perf_counter() - start)
            self._costs[label]["ms_per_image"] = 1000 * float(np.median(seconds))
