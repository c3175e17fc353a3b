"""Kinds of copy that turn one class into another, as shrinking does if classes differ by the size of their grain."""

import itertools

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from ..._shared.types import Array
from .copies import Augmentation
from .experts import Rows, hold_out

# These were chosen with the tables of docs/classify.md in view.
_SUSPICIOUS_SHARE = 0.25  # Of a class's copies by one augmentation. If two classes were one, it would be a half.
_MOST_MISTAKES = 0.1  # Between two classes that are still told apart.


def leave_out_collisions(
    training_sets: list[list[Rows]], augmentations: list[list[Augmentation]], classes: Array, folds: Array
) -> dict[str, Array]:
    """For each kind of copy that makes classes collide, which ones. Their copies of that kind are overwritten.

    The images' own rows take their place, so that every expert still knows every class.
    """
    originals, *copies = itertools.chain(*training_sets)
    by_kind: dict[str, list[Rows]] = {}
    for augmentation, rows in zip(itertools.chain(*augmentations), copies, strict=True):
        # Heavy noise confuses any two faint classes, but the router keeps clean images from its experts.
        if not augmentation.is_noisy:
            by_kind.setdefault(augmentation.kind, []).append(rows)

    collisions = {}
    for kind, own in by_kind.items():
        suspects = {pair for rows in own for pair in _suspicious_pairs(rows, originals, classes)}
        if pairs := [pair for pair in suspects if _are_confused(pair, [originals, *own], classes, folds)]:
            collisions[kind] = np.isin(range(classes.max() + 1), pairs)
            for vectors, images in own:
                is_left_out = collisions[kind][classes[images]]
                vectors[is_left_out] = originals.vectors[images[is_left_out]]
    return collisions


def _suspicious_pairs(copies: Rows, originals: Rows, classes: Array) -> list[tuple[int, ...]]:
    """Those where copies of one class lie nearer to images of the other than to anything of their own."""
    own = classes[copies.images]
    to_originals = euclidean_distances(copies.vectors, originals.vectors[copies.images])
    to_copies = euclidean_distances(copies.vectors)
    np.fill_diagonal(to_copies, np.inf)
    to_own_copies = np.where(own[:, None] == own, to_copies, np.inf).min(axis=1)
    nearest = own[to_originals.argmin(axis=1)]
    strays = (nearest != own) & (to_originals.min(axis=1) < to_own_copies)
    pairs, counts = np.unique([own[strays], nearest[strays]], axis=1, return_counts=True)
    are_common = counts > np.maximum(_SUSPICIOUS_SHARE * np.bincount(own)[pairs[0]], 1)
    return [tuple(sorted(pair)) for pair in pairs.T[are_common].tolist()]


def _are_confused(pair: tuple[int, ...], kinds: list[Rows], classes: Array, folds: Array) -> bool:
    """Whether an expert for these two classes alone mistakes many held-out rows."""
    copied = np.concatenate([rows.images for rows in kinds[1:]])
    is_wanted = np.isin(classes, pair) & np.isin(range(len(classes)), copied)
    rows = Rows.joined([Rows(vectors[is_wanted[images]], images[is_wanted[images]]) for vectors, images in kinds])
    held_out = hold_out(rows, np.zeros(len(rows.images), bool), classes, folds)
    mistakes = held_out.log_distances.argmin(axis=1) != classes[held_out.images]
    return bool(mistakes.sum() > _MOST_MISTAKES * len(mistakes))
