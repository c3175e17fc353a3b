"""Dividing a data set into training and test images, with every group and every copy of a picture on one side."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from .._shared.labels import label_codes
from .._shared.types import Array
from .._shared.validation import check_choice, check_integer, check_number
from ..datasets import Dataset

SPLITS = ("fixed", "same-image", "random", "leave-one-group-out")


class Fold(NamedTuple):
    train: Array
    test: Array


class Split(NamedTuple):
    name: str
    trials: list[list[Fold]]  # Each trial gives one score, pooled over its folds.


def make_split(
    dataset: Dataset, split: Any, identities: Array, n_splits: int = 10, seed: int = 0, train_size: float | None = None
) -> Split:
    """`identities` has a number for each image, which identical images share."""
    check_integer(n_splits, "n_splits", 1)
    if split is None:
        split = "random" if train_size is not None else _default_split(dataset)
    name = type(split).__name__ if hasattr(split, "get_n_splits") else check_choice(split, "split", SPLITS)
    if train_size is not None and name != "random":
        raise ValueError(f'train_size is for split="random", not for {name}.')
    classes, everything = label_codes(dataset.labels), np.arange(len(dataset))
    groups = everything if dataset.groups is None else label_codes(dataset.groups)

    if name == "same-image":
        train = everything if dataset.train is None else dataset.train
        return Split(name, [[Fold(train, train)]])
    if name == "random":
        generator, targets = np.random.default_rng(seed), _training_targets(classes, train_size)
        units = join_copies(groups, identities)
        trials = [[_random_fold(classes, units, targets, generator)] for _ in range(n_splits)]
    elif name == "leave-one-group-out":
        if dataset.groups is None:
            raise ValueError('split="leave-one-group-out" needs a data set with groups.')
        trials = [[Fold(everything[groups != group], everything[groups == group]) for group in np.unique(groups)]]
    elif name != "fixed":
        folds = split.split(everything[:, None], classes, None if dataset.groups is None else groups)
        trials = [[Fold(*map(np.asarray, fold))] for fold in folds]
    elif dataset.train is None or dataset.test is None:
        raise ValueError('split="fixed" needs a data set with train and test. Use split="random".')
    elif len(dataset.test) and np.isin(identities[dataset.test], identities[dataset.train]).all():
        warnings.warn("Every test image is a copy of a training image, so the split is same-image.", stacklevel=3)
        return Split("same-image", [[Fold(dataset.train, dataset.test)]])
    else:
        trials = [[Fold(dataset.train, dataset.test)]]

    trials = _without_tested_copies(trials, identities, dataset)
    for train, test in (fold for trial in trials for fold in trial):
        if dataset.groups is not None and np.isin(groups[test], groups[train]).any():
            raise ValueError(f"The {name} split has images of one group in both train and test.")
        if len(unseen := test[~np.isin(classes[test], classes[train])]):
            raise ValueError(
                f"The class {dataset.labels[unseen[0]]} is tested but never trained on. "
                "Each class needs at least two different images, in different groups."
            )
    return Split(name, trials)


def _default_split(dataset: Dataset) -> str:
    if dataset.train is not None:
        return "fixed"
    return "random" if dataset.groups is None else "leave-one-group-out"


def join_copies(groups: Array, identities: Array) -> Array:
    """The groups, merged wherever two hold the same picture."""
    if identities.max() + 1 == len(identities):
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # A graph of groups and then pictures, with an edge for each image.
    size = 2 * len(groups)
    graph = coo_array((np.ones(len(groups)), (groups, len(groups) + identities)), (size, size))
    return label_codes(connected_components(graph, directed=False)[1][groups])


def _without_tested_copies(trials: list[list[Fold]], identities: Array, dataset: Dataset) -> list[list[Fold]]:
    """The trials, less each test image that has a copy among its training images."""
    kept, copies = [], set()
    for trial in trials:
        folds = []
        for train, test in trial:
            is_copy = np.isin(identities[test], identities[train])
            copies |= set(test[is_copy].tolist())
            folds += [] if is_copy.all() else [Fold(train, test[~is_copy])]
        kept += [folds] if folds else []
    if not kept and copies and dataset.groups is not None:
        names = ", ".join(sorted({str(group) for group in dataset.groups[sorted(copies)]})[:5])
        raise ValueError(f'The groups {names} hold copies of the same pictures. Keep one, or use split="random".')
    if not kept:
        raise ValueError(
            "Nothing is left to test. Each class needs at least two different images, in different groups."
        )
    if copies:
        warnings.warn(f"{len(copies)} images were not tested, since copies of them were trained on.", stacklevel=4)
    return kept


def _training_targets(classes: Array, train_size: float | None) -> list[float]:
    sizes = np.bincount(classes)
    if isinstance(train_size, int | np.integer):
        return [check_integer(train_size, "train_size", 1)] * len(sizes)
    return (sizes * (0.5 if train_size is None else check_number(train_size, "train_size", 0, 1))).tolist()


def _random_fold(classes: Array, groups: Array, targets: list[float], generator: np.random.Generator) -> Fold:
    """Take whole groups, in random order, while that brings the classes nearer to their targets.

    Where a target lies halfway, as for half of an odd count, the extra image goes to training.
    """
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    n_taken, trains = [0] * len(targets), np.zeros(len(classes), bool)
    for group in generator.permutation(len(members)):
        held = classes[members[group]].tolist()
        present = set(held)
        shortfall = sum(targets[c] - n_taken[c] for c in present)
        if any(n_taken[c] == 0 for c in present) or len(held) <= 2 * shortfall:
            trains[members[group]] = True
            for c in held:
                n_taken[c] += 1
    return Fold(np.flatnonzero(trains), np.flatnonzero(~trains))
