"""Dividing a data set into training and test images."""

from typing import NamedTuple

import numpy as np

from ._labels import label_codes
from ._validation import Array, check_choice
from .datasets import Dataset

SPLITS = ("fixed", "same-image", "random", "leave-one-group-out")


class Fold(NamedTuple):
    train: Array
    test: Array


def default_split(dataset: Dataset) -> str:
    return "fixed" if dataset.train is not None else "random" if dataset.groups is None else "leave-one-group-out"


def make_trials(dataset: Dataset, split: str, n_splits: int, seed: int) -> list[list[Fold]]:
    """The trials, each of which gives one score, pooled over its folds."""
    classes, everything = label_codes(dataset.labels), np.arange(len(dataset))
    groups = everything if dataset.groups is None else label_codes(dataset.groups)
    if check_choice(split, "split", SPLITS) == "same-image":
        train = everything if dataset.train is None else dataset.train
        return [[Fold(train, train)]]
    if split == "random":
        generator = np.random.default_rng(seed)
        trials = [[_random_halves(classes, groups, generator)] for _ in range(n_splits)]
    elif split == "leave-one-group-out":
        if dataset.groups is None:
            raise ValueError('split="leave-one-group-out" needs a data set with groups.')
        trials = [[Fold(everything[groups != group], everything[groups == group]) for group in np.unique(groups)]]
    elif dataset.train is None or dataset.test is None:
        raise ValueError('split="fixed" needs a data set with train and test. Use split="random".')
    elif dataset.groups is not None and np.isin(groups[dataset.test], groups[dataset.train]).any():
        raise ValueError("The fixed split has images of one group in both train and test.")
    else:
        trials = [[Fold(dataset.train, dataset.test)]]

    for train, test in (fold for trial in trials for fold in trial):
        if not len(test):
            raise ValueError("Nothing is left to test. Each class needs at least two images, in different groups.")
        if len(unseen := test[~np.isin(classes[test], classes[train])]):
            raise ValueError(
                f"The class {dataset.labels[unseen[0]]} is tested but never trained on. "
                "Each class needs at least two images, in different groups."
            )
    return trials


def _random_halves(classes: Array, groups: Array, generator: np.random.Generator) -> Fold:
    """Take whole groups, in random order, until about half of each class trains. The odd image trains."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    sizes, taken = np.bincount(classes).tolist(), [0] * (classes.max() + 1)
    trains = np.zeros(len(classes), bool)
    for group in generator.permutation(len(members)):
        held = classes[members[group]].tolist()
        present = set(held)
        is_needed = any(taken[c] == 0 for c in present)
        if is_needed or sum(2 * taken[c] - sizes[c] for c in present) + len(held) <= 0:
            trains[members[group]] = True
            for c in held:
                taken[c] += 1
    return Fold(np.flatnonzero(trains), np.flatnonzero(~trains))
